"""The mesh's flat map and its triangles, worked out from a mean face whose eyes and mouth are open."""

import numpy as np
from scipy.spatial import Delaunay

from facefit.arrays import Floats, Integers
from facefit.geometry.mesh import N_SURFACE
from recipes.mesh_contours import CONTOURS, HOLES

_MARGIN = 0.02  # Of the map, on each side.
# In face sizes, from the mesh's centre. From nearer, the forehead sags, and slivers would span it.
_BEHIND = 1.6


def flat_map(mesh: Floats) -> Floats:
    """(478, 3) -> (478, 2), from 0 to 1: the stereographic map of each vertex's direction from behind."""
    rays = mesh - mesh.mean(axis=0) - (0, 0, _BEHIND)
    flat = rays[:, :2] / (np.linalg.norm(rays, axis=1) - rays[:, 2])[:, None]
    low, high = flat.min(axis=0), flat.max(axis=0)
    return 0.5 + (flat - (low + high) / 2) * (1 - 2 * _MARGIN) / (high - low).max()


def triangulate(uv: Floats) -> Integers:
    """(n_triangles, 3): Delaunay's, less those in the eyes and the mouth, anticlockwise in a picture."""
    triangles = Delaunay(uv[:N_SURFACE]).simplices[:, ::-1]  # SciPy's are anticlockwise when y is up.
    inside = [np.isin(triangles, hole.loop).all(axis=1) for hole in HOLES]
    triangles = triangles[~np.any(inside, axis=0)]
    sides = {frozenset(side) for side in edges_of(triangles).tolist()}
    for contour in CONTOURS:
        loop = contour.loop
        if not all({a, b} in sides for a, b in zip(loop, loop[1:] + loop[:1], strict=True)):
            raise ValueError(f"a triangle crosses the contour that starts at vertex {loop[0]}")
    return triangles


def edges_of(triangles: Integers) -> Integers:
    """(n_edges, 2): each side of a triangle, once."""
    return np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
