"""The mesh's lids and lips, and how they are put onto the 68 points' own."""

from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import CubicSpline

from facefit.arrays import Floats, Integers, Points, to_points

# How hard the skin around a contour stays where FaceLandmarker has it. Softer skin folded no less.
_STIFFNESS = 30.0
_FADE = 6  # A corner's sideways move fades along its contour, by this power of the distance.


class Contour(NamedTuple):
    """Two arcs between the same corners, the upper one first.

    vertices: of the mesh. points: of the 68.
    same: pairs of a place in an arc's vertices and a place in its points, that are one spot on the face.
    """

    vertices: tuple[list[int], list[int]]
    points: tuple[list[int], list[int]]
    same: dict[int, int]

    @property
    def loop(self) -> list[int]:
        """Its vertices, once around."""
        upper, lower = self.vertices
        return upper + lower[-2:0:-1]


RIGHT_EYE = Contour(
    ([33, 246, 161, 160, 159, 158, 157, 173, 133], [33, 7, 163, 144, 145, 153, 154, 155, 133]),
    ([36, 37, 38, 39], [36, 41, 40, 39]),
    {0: 0, 3: 1, 5: 2, 8: 3},
)
LEFT_EYE = Contour(
    ([263, 466, 388, 387, 386, 385, 384, 398, 362], [263, 249, 390, 373, 374, 380, 381, 382, 362]),
    ([45, 44, 43, 42], [45, 46, 47, 42]),
    RIGHT_EYE.same,
)
OUTER_LIPS = Contour(
    ([61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291], [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291]),
    ([48, 49, 50, 51, 52, 53, 54], [48, 59, 58, 57, 56, 55, 54]),
    {0: 0, 4: 2, 5: 3, 6: 4, 10: 6},
)
INNER_LIPS = Contour(
    ([78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308], [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]),
    ([60, 61, 62, 63, 64], [60, 67, 66, 65, 64]),
    {0: 0, 4: 1, 5: 2, 6: 3, 10: 4},
)
CONTOURS = RIGHT_EYE, LEFT_EYE, OUTER_LIPS, INNER_LIPS
HOLES = RIGHT_EYE, LEFT_EYE, INNER_LIPS


class Snap(NamedTuple):
    """A linear map that moves the contours onto the points' curves, and the skin near them along.

    A contour's corners go onto the points' corners. Its other vertices go to their curve's height, and keep
    FaceLandmarker's spacing along it.
    vertices: (k,), those of the contours. curves: (k, 68), from the points to where those belong.
    sideways: (k, k), from the vertices' offsets in x to their moves in x, which only the corners decide.
    spread: (478, k), from their moves to every vertex's.
    """

    vertices: Integers
    curves: Floats
    sideways: Floats
    spread: Floats

    @classmethod
    def of(cls, mesh: Floats, shape: Points, edges: Integers) -> Self:
        """mesh: (478, 3) and shape: (68,), of the mean face. edges: (n_edges, 2), of its surface."""
        curves: dict[int, Floats] = {}
        sideways, flat = np.zeros((len(mesh), len(mesh))), to_points(mesh[:, :2])
        for contour in CONTOURS:
            curves |= _curves(contour, flat, shape)
            shares = _along(flat[np.array(contour.vertices)])
            for arc in contour.vertices:
                sideways[arc, arc[0]] = (1 - shares) ** _FADE
                sideways[arc, arc[-1]] = shares**_FADE
        vertices = np.array(list(curves))
        sideways = sideways[np.ix_(vertices, vertices)]
        return cls(vertices, np.array(list(curves.values())), sideways, _spread(mesh, edges, vertices))

    def __call__(self, meshes: Floats, points: Floats) -> Floats:
        """(n, 478, 3) and (n, 68, 2) -> (n, 478, 3). Depths do not change."""
        moves = self.curves @ points - meshes[:, self.vertices, :2]
        moves[..., 0] = moves[..., 0] @ self.sideways.T
        snapped = meshes.copy()
        snapped[..., :2] += self.spread @ moves
        return snapped


def _curves(contour: Contour, mesh: Points, shape: Points) -> dict[int, Floats]:
    """For each vertex, the weights of the 68 points that place it.

    The arcs lie on either side of a middle line, which is a spline. The gap between them is a multiple of
    the points' gaps, so they meet all along when their points do.
    """
    arcs, points = mesh[np.array(contour.vertices)], np.array(contour.points)
    knots, places = _along(shape[points]), _along(arcs)
    places = np.interp(places, places[list(contour.same)], knots[list(contour.same.values())])
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(places)
    upper, lower = np.eye(len(shape))[points]
    middle, gaps = spline @ (upper + lower) / 2, spline @ (lower - upper)
    # A spline would make an open mouth a diamond, so each gap is widened to the mean mesh's own roundness.
    own_gaps = np.abs(arcs[1] - arcs[0])
    gaps[1:-1] *= (own_gaps[1:-1] / (spline[1:-1] @ np.interp(knots, places, own_gaps)))[:, None]
    upper_vertices, lower_vertices = contour.vertices
    return dict(
        zip(upper_vertices + lower_vertices, np.r_[middle - gaps / 2, middle + gaps / 2], strict=True)
    )


def _along(arcs: Points) -> Floats:
    """(2, k) -> (k,): how far each pair of facing places lies from one corner to the other, from 0 to 1."""
    middle = arcs.mean(axis=0)
    return ((middle - middle[0]) / (middle[-1] - middle[0])).real


def _spread(mesh: Floats, edges: Integers, moved: Integers) -> Floats:
    """Each other vertex is pulled by its neighbours, the nearer the harder, and held by `_STIFFNESS`."""
    first, second = edges.T
    lengths = np.linalg.norm(mesh[first] - mesh[second], axis=1)
    pulls = np.zeros((len(mesh), len(mesh)))
    pulls[first, second] = pulls[second, first] = (np.median(lengths) / lengths) ** 2
    system = np.diag(pulls.sum(axis=1) + _STIFFNESS) - pulls
    system[moved] = np.eye(len(mesh))[moved]
    return np.linalg.solve(system, np.eye(len(mesh))[:, moved])
