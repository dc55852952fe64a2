"""What the gathered fits and meshes say of each face, in the terms of 300-W's points and AFLW2000's pose."""

from pathlib import Path
from typing import Any

import numpy as np

from facefit.arrays import Floats, Points, to_pairs, to_points
from facefit.training.regression import solve_ridge
from recipes import solid
from recipes.faces import BLENDSHAPES, mirrored
from recipes.sets import kept_back

# One set's columns. Shapes are in the coordinates of each face's `frame`.
Table = dict[str, Any]

_MESH_LIDS = (
    (33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246),
    (263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466),
)
_MESH_INNER_LIPS = (78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 415, 310, 311, 312, 13, 82, 81, 80, 191)


def read_table(runs: Path, name: str) -> Table:
    table = dict(np.load(runs / "faces" / f"{name}.npz"))
    turn, shift = table["frame"].T[..., None]
    for column in ("points", "fit"):
        table[column] = ((table[column] - shift) / turn).astype(np.complex64)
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


def learn_mesh_map(table: Table) -> Floats:
    """(478, 68): each point as a weighted mean of the mesh's.

    The lids and the inner lips follow only the mesh's own outlines of them, so that they close when those do.
    """
    mesh, truth = to_points(table["mesh"][..., :2]), both_ways(table["points"])
    nearest = np.nanmedian(np.abs(mesh[::8, 0, :468, None] - truth[::8, 0, None]), axis=0)
    used = table["trains"][:, None] & (np.abs(mesh[..., nearest.argmin(axis=0)] - truth).mean(axis=2) < 0.05)
    mesh, truth, weights = mesh[used], truth[used], np.zeros((478, 68), np.float32)
    outlines = dict.fromkeys(range(36, 42), _MESH_LIDS[0]) | dict.fromkeys(range(42, 48), _MESH_LIDS[1])
    outlines |= dict.fromkeys(range(60, 68), _MESH_INNER_LIPS)
    for point in range(68):
        near = np.array(sorted(outlines.get(point, range(468)), key=lambda i: nearest[i, point]))
        near = near[: 4 if point in outlines else 60]
        inputs, target = mesh[:, near] - mesh[:, near[:1]], truth[:, point] - mesh[:, near[0]]
        weights[near, point] = solve_ridge(
            (inputs.conj().T @ inputs).real, (inputs.conj().T @ target).real, 1e-3
        )
        weights[near[0], point] += 1 - weights[:, point].sum()
    return weights


def mesh_points(table: Table, weights: Floats) -> Points:
    """(n, N_POINTS): the mean of what the plain and the mirrored mesh say."""
    mesh = to_points(table["mesh"][..., :2])
    rims = mesh[..., 468:].reshape(-1, 2, 2, 5)
    radii = np.abs(rims[..., 1] - rims[..., 3]) / 2
    irises = rims.mean(axis=3)[..., None] + radii[..., None] * np.array([-1, 1], np.float32)
    points = np.concatenate([mesh @ weights, irises.reshape(-1, 2, 4)], axis=2)
    return (points[:, 0] + mirrored(points[:, 1])) / 2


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
