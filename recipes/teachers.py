"""What the fits and the teachers say of each face, in the terms of 300-W's points and AFLW2000's pose."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Points, to_pairs, to_points
from facefit.training.regression import solve_ridge
from recipes import solid
from recipes.faces import BLENDSHAPES
from recipes.sets import kept_back

# One set's columns. Shapes are in the coordinates of each face's `frame`.
Table = dict[str, Any]

# The corners of the eyes and of the mouth, among the mesh's points and among the 68.
_MESH_CORNERS, _CORNERS = [33, 133, 362, 263, 61, 291], [36, 39, 42, 45, 48, 54]
_WORST_DISAGREEMENT = 0.035  # At those, in face sizes.
_FAILED = 0.05  # A teacher's fit with this error, in face sizes, teaches nothing of its conventions.
_N_NEIGHBOURS = 6  # Of GhostOne's points, for a point of the eyes or lips.


def read_table(runs: Path, name: str) -> Table:
    """`fit` has 68 points, and `fit_irises` the other four. A set that has no mesh gets NaN."""
    table = dict(np.load(runs / "faces" / f"{name}.npz"))
    turn, shift = table["frame"].T[..., None]
    for column in ("points", "fit"):
        table[column] = ((table[column] - shift) / turn).astype(np.complex64)
    table["fit"], table["fit_irises"] = np.split(table["fit"], [68], axis=1)
    table["ghost"] = np.load(runs / "ghost" / f"{name}.npz")["ghost"]
    path = runs / "mesh" / f"{name}.npz"
    for column, shape in (("mesh", (478, 3)), ("blendshapes", (len(BLENDSHAPES),))):
        table[column] = (
            np.load(path)[column] if path.exists() else np.full((len(turn), 2, *shape), np.nan, "f4")
        )
    table["trains"] = np.array([not kept_back(Path(photo)) for photo in table["photo"]])
    return table


def both_ways(shapes: Points) -> Points:
    """(n, 68) -> (n, 2, 68): as they are, and mirrored."""
    return np.stack([shapes, -shapes[:, solid.MIRROR].conj()], axis=1)


def learn_ghost_map(table: Table) -> Floats:
    """(98, 68): each of 300-W's points as a weighted mean of GhostOne's.

    The eyes and lips follow only their nearest points, so that they close when those do.
    """
    ghost, truth = table["ghost"], both_ways(table["points"])
    distances = np.median(np.abs(ghost[::8, 0, :, None] - truth[::8, 0, None]), axis=0)
    errors = np.abs(ghost[..., distances.argmin(axis=0)] - truth).mean(axis=2)
    used = table["trains"][:, None] & (errors < _FAILED)
    ghost, truth, weights = ghost[used], truth[used], np.zeros(distances.shape, np.float32)
    for point in range(68):
        near = distances[:, point].argsort()[: _N_NEIGHBOURS if point >= 36 else None]
        inputs, target = ghost[:, near] - ghost[:, near[:1]], truth[:, point] - ghost[:, near[0]]
        gram, moments = (inputs.conj().T @ inputs).real, (inputs.conj().T @ target).real
        weights[near, point] = solve_ridge(gram, moments, 1e-3)
        weights[near[0], point] += 1 - weights[:, point].sum()
    return weights


def ghost_points(table: Table, weights: Floats) -> Points:
    """(n, 68): the mean of what GhostOne says of each face and of its mirror image."""
    plain, in_mirror = (table["ghost"] @ weights).swapaxes(0, 1)
    return (plain + both_ways(in_mirror)[:, 1]) / 2


def mesh_irises(table: Table) -> Points:
    """(n, 4): the edges of the irises, as the mean of what the plain and the mirrored mesh say."""
    rims = to_points(table["mesh"][:, :, 468:, :2]).reshape(-1, 2, 2, 5)
    radii = np.abs(rims[..., 1] - rims[..., 3]) / 2
    edges = (rims.mean(axis=3)[..., None] + radii[..., None] * np.array([-1, 1], np.float32)).reshape(
        -1, 2, 4
    )
    return (edges[:, 0] - edges[:, 1, ::-1].conj()) / 2


def mesh_agrees(table: Table) -> NDArray[np.bool_]:
    """(n,): whether both of a face's meshes lie where its fit does."""
    gaps = to_points(table["mesh"][:, :, _MESH_CORNERS, :2]) - both_ways(table["fit"])[..., _CORNERS]
    return np.abs(gaps).mean(axis=(1, 2)) < _WORST_DISAGREEMENT


class PoseRegression:
    """From a fit, and from the mesh too where there is one, to a head's `solid.placement`."""

    def __init__(self, table: Table, places: Points) -> None:
        (turn, shift), both_inputs = _pose_inputs(table)
        wanted = solid.relative(np.stack([places, solid.mirrored_placement(places)], axis=1), turn, shift)
        wanted, self._maps = to_pairs(wanted).reshape(len(places), 2, -1), []
        for inputs in both_inputs:
            used = table["trains"][:, None] & np.isfinite(inputs).all(axis=2) & (np.abs(shift[..., 0]) < 0.4)
            centre, usual = inputs[used].mean(axis=0), wanted[used].mean(axis=0)
            design = inputs[used] - centre
            self._maps.append((centre, solve_ridge(design.T @ design, design.T @ wanted[used], 0.03), usual))

    def __call__(self, table: Table) -> list[Points]:
        """Two of (n, 4): from the fit alone, and with the mesh."""
        ((turn, shift), both_inputs), answers = _pose_inputs(table), []
        for inputs, (centre, weights, usual) in zip(both_inputs, self._maps, strict=True):
            places = to_points(((inputs - centre) @ weights + usual).reshape(-1, 2, 4, 2))
            places = solid.relative(places, 1 / turn, -shift / turn)
            answers.append((places[:, 0] + solid.mirrored_placement(places[:, 1])) / 2)
        return answers


def _pose_inputs(table: Table) -> tuple[tuple[Points, Points], tuple[Floats, Floats]]:
    """The turn and shift that put each fit upright; and there, the fit, and the fit with the mesh."""
    fits, mesh = both_ways(table["fit"]), table["mesh"][:, :, :468:3]
    shift = fits.mean(axis=2, keepdims=True)
    down = (fits[..., [7, 8, 9, 51, 57]].mean(axis=2) - fits[..., 17:28].mean(axis=2))[..., None]
    turn = down / np.abs(down) * -1j * (fits - shift).std(axis=2, keepdims=True)
    shapes = fits, to_points(mesh[..., :2])
    own, other = (to_pairs((points - shift) / turn).reshape(len(fits), 2, -1) for points in shapes)
    return (turn, shift), (own, np.concatenate([own, other, mesh[..., 2] / np.abs(turn)], axis=2))
