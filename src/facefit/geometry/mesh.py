"""The dense mesh: MediaPipe's 478 vertices, regressed from 300-W's 68 points.

`recipes/dense_mesh.py` makes its data file. The file is read on first use.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np

from facefit.arrays import Bools, Floats, Integers, Points, to_pairs, to_points
from facefit.geometry.scheme import N_VERTICES
from facefit.geometry.similarity import similarity_solver
from facefit.geometry.transforms import Transforms, apply, unapply

N_SURFACE = 468  # The first vertices. The others are the irises: the person's right one, then their left.
# An iris's five vertices, in radii from its centre along the face's own axes.
_IRIS = np.array([0, 1, -1j, -1, 1j], np.complex64)


@dataclass(frozen=True, eq=False)
class ShapeTerms:
    """What the mesh is regressed on: a shape's offsets from the mean, and the products of its main modes.

    mean: (68,), in face coordinates. modes: (n_modes, 136).
    """

    mean: Points
    modes: Floats

    def __call__(self, points: Points) -> tuple[Transforms, Floats]:
        """(n, 68) -> each face's transform, and its terms, (n, 136 + n_modes * (n_modes + 1) / 2)."""
        # Products are taken face by face, so that a face's mesh does not depend on which others come with it.
        transforms = np.matvec(self._solver.T, points)
        offsets = to_pairs(unapply(transforms, points) - self.mean).reshape(-1, 2 * len(self.mean))
        along = np.matvec(self.modes, offsets)
        first, second = self._pairs
        return transforms, np.concatenate([offsets, along[:, first] * along[:, second]], axis=1)

    @cached_property
    def _solver(self) -> Points:
        return similarity_solver(self.mean)

    @cached_property
    def _pairs(self) -> tuple[Integers, ...]:
        return np.triu_indices(len(self.modes))


@dataclass(frozen=True, eq=False)
class MeshModel:
    """A regression from the points to the mesh, and the mesh's surface.

    base: (478, 3), the mesh of the mean shape, in face coordinates.
    weights: (n_terms, 3 * 478), from `terms` to the mesh, less `base`.
    triangles: (n_triangles, 3), numbers of vertices. uv: (478, 2), each vertex's place in a flat map.
    """

    terms: ShapeTerms
    base: Floats
    weights: Floats
    triangles: Integers
    uv: Floats

    def __call__(self, points: Floats, irises: Floats) -> Floats:
        """(n, 68, 2) and (n, 2, 3) -> (n, 478, 3), all in pixels. An iris that is NaN is regressed too."""
        with np.errstate(all="ignore"):  # Points that all coincide give NaN.
            transforms, terms = self.terms(to_points(points))
        mesh = self.base + np.vecmat(terms, self.weights).reshape(-1, N_VERTICES, 3)
        places = apply(transforms, to_points(mesh[..., :2]))
        _place_irises(places, irises, np.sign(transforms[:, 0]))
        mesh[..., :2] = to_pairs(places)
        mesh[..., 2] *= np.abs(transforms[:, :1])
        return mesh


def _place_irises(places: Points, irises: Floats, rolls: Points) -> None:
    """Move the last ten of `places`, (n, 478), onto the circles that are known. rolls: (n,), of length 1."""
    radii = irises[..., 2] * rolls[:, None]
    circles = to_points(irises[..., :2])[..., None] + radii[..., None] * _IRIS
    circles = circles.reshape(len(places), N_VERTICES - N_SURFACE)
    np.copyto(places[:, N_SURFACE:], circles, where=np.isfinite(circles))


def run_anticlockwise(places: Points, triangles: Integers) -> Bools:
    """Whether each triangle does so in a picture, where y is down. The mesh's do if they face the camera."""
    first, second, third = places[triangles.T]
    return ((second - first).conj() * (third - first)).imag < 0


@cache
def mesh_model() -> MeshModel:
    """The bundled one. Its surface is read-only, as every caller shares it."""
    with (resources.files("facefit") / "models" / "mesh.npz").open("rb") as file:
        arrays = dict(np.load(file))
    triangles, uv = arrays["triangles"], arrays["uv"]
    triangles.flags.writeable = False
    uv.flags.writeable = False
    terms = ShapeTerms(arrays["mean"], arrays["modes"])
    return MeshModel(terms, arrays["base"], arrays["weights"].astype(np.float32), triangles, uv)


def __getattr__(name: str) -> Any:
    """The surface, under its public names."""
    if name == "MESH_TRIANGLES":
        return mesh_model().triangles
    if name == "MESH_UV":
        return mesh_model().uv
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
