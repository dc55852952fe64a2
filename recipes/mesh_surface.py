"""The mesh's flat map and its triangles, worked out from a mean face whose eyes and mouth are open."""

from itertools import pairwise

import numpy as np
from scipy.spatial import Delaunay

from facefit.arrays import Floats, Integers, to_points
from facefit.geometry.mesh import N_SURFACE, run_anticlockwise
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
    """(n_triangles, 3): Delaunay's, made to follow the contours, less those in the eyes and the mouth."""
    triangles = set(map(frozenset, Delaunay(uv[:N_SURFACE]).simplices.tolist()))
    for contour in CONTOURS:
        for start, end in pairwise([*contour.loop, contour.loop[0]]):
            _join(triangles, start, end)
    kept = [corners for corners in triangles if not any(corners <= set(hole.loop) for hole in HOLES)]
    ordered = np.array(sorted(map(sorted, kept)))
    return np.where(run_anticlockwise(to_points(uv), ordered)[:, None], ordered, ordered[:, ::-1])


def _join(triangles: set[frozenset[int]], start: int, end: int) -> None:
    """Make two vertices the ends of a side, by flipping the one side that lies between them."""
    if any({start, end} <= corners for corners in triangles):
        return
    facing_start = [corners - {start} for corners in triangles if start in corners]
    between = [side for side in facing_start if side | {end} in triangles]
    if len(between) != 1:
        raise ValueError(f"no single flip joins the vertices {start} and {end}")
    triangles -= {between[0] | {start}, between[0] | {end}}
    triangles |= {frozenset({start, end, other}) for other in between[0]}


def edges_of(triangles: Integers) -> Integers:
    """(n_edges, 2): each side of a triangle, once."""
    return np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
