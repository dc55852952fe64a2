"""Smooth curves through landmarks, to draw and to fill as masks."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from facefit.arrays import Integers, Points
from facefit.geometry.scheme import Indices

_STEPS = 8  # From one landmark to the next. Drawing may take every second or fourth.
_T = np.arange(_STEPS) / _STEPS
# (4, _STEPS): from a cubic Bézier curve's control points to places along it.
_BEZIER = np.stack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3]).astype(np.complex128)
# A convex hull is found as the furthest point in each of these directions.
_DIRECTIONS = np.exp(2j * np.pi * np.arange(180) / 180)


def outline(points: Points, region: Indices, lines: Sequence[Indices]) -> Points:
    """(..., n_points) -> (..., m): a closed curve around a region.

    That is its longest closed line; or else the one line through all its points, closed by a straight edge;
    or else the convex hull of its lines and points.
    """
    inside = [line for line in lines if len(line) > 1 and set(line) <= set(region)]
    whole = [line for line in inside if _has_corners(line) or set(line) == set(region)]
    if whole:
        return curves(points, [max(whole, key=len)])[0]
    places = np.concatenate([points[..., list(region)], *curves(points, inside)], axis=-1)
    reach = (places[..., None] * _DIRECTIONS.conj()).real
    return np.take_along_axis(places, reach.argmax(axis=-2), axis=-1)


def curves(points: Points, lines: Sequence[Indices]) -> list[Points]:
    """(..., n_points) -> (..., m) for each line, which has two points or more: a smooth curve through them.

    A closed line, such as an eye, is two arcs that do not cross, with corners at its start and halfway.
    """
    if not lines:
        return []
    # Each step is a cubic whose handles are a third of its own length, so that unevenly spaced points cause
    # no loops or overshoot, as they do with a spline that is linear in the points.
    before, start, end, after = steps = _steps(tuple(lines))
    around = points[..., steps].astype(np.complex128)
    first, last = around[..., 1, :], around[..., 2, :]
    along, leaving, arriving = (
        _unit(around[..., j, :] - around[..., i, :]) for i, j in ((1, 2), (0, 2), (1, 3))
    )
    # At the end of an arc, the tangent mirrors that at the step's other end, as on a circle.
    leaving = np.where(before == start, along**2 * arriving.conj(), leaving)
    arriving = np.where(after == end, along**2 * leaving.conj(), arriving)
    handle = np.abs(last - first) / 3
    controls = np.stack([first, first + handle * leaving, last - handle * arriving, last], axis=-1)
    places = (controls @ _BEZIER).reshape(*points.shape[:-1], len(start) * _STEPS)
    bounds = pairwise(accumulate(((len(line) - 1) * _STEPS for line in lines), initial=0))
    result = []
    for line, (low, high) in zip(lines, bounds, strict=True):
        curve = np.concatenate([places[..., low:high], points[..., line[-1], None]], axis=-1)
        if _has_corners(line):
            for loop in curve.reshape(-1, curve.shape[-1]):
                _uncross(loop)
        result.append(curve)
    return result


def _has_corners(line: Indices) -> bool:
    """Whether a line is closed, with as many points on either side."""
    return len(line) >= 5 and len(line) % 2 == 1 and line[0] == line[-1]


@lru_cache(maxsize=64)
def _steps(lines: tuple[Indices, ...]) -> Integers:
    """(4, n_steps): each step's start and end, between their neighbours. An arc repeats its ends."""
    steps = []
    for line in lines:
        half = len(line) // 2
        for arc in (line[: half + 1], line[half:]) if _has_corners(line) else (line,):
            padded = arc[:1] + arc + arc[-1:]
            steps += [padded[i : i + 4] for i in range(len(arc) - 1)]
    return np.array(steps, int).reshape(-1, 4).T


def _unit(vectors: Points) -> Points:
    return vectors * (1 / np.maximum(np.abs(vectors), 1e-12))


def _uncross(loop: Points) -> None:
    """Where the two arcs of a closed curve have changed sides, move both to midway between them."""
    half, origin = len(loop) // 2, loop[0]
    axis = loop[half] - origin
    if not abs(axis) > 0:
        return
    arcs = (np.array([loop[: half + 1], loop[: half - 1 : -1]]) - origin) / axis
    if arcs.imag[0, 1:-1].max() < 0 < arcs.imag[1, 1:-1].min():  # On either side of the corners' line.
        return
    # Each arc as a height over the line between the corners, and the gap at every place that either has.
    along = np.maximum.accumulate(arcs.real, axis=1)
    gaps = np.interp(along, along[1], arcs[1].imag) - np.interp(along, along[0], arcs[0].imag)
    if not min(gaps.max(), -gaps.min()) > 1e-9:
        return
    common = along.mean(axis=0)
    heights = np.array([np.interp(common, x, arc.imag) for x, arc in zip(along, arcs, strict=True)])
    crossed = (heights[1] - heights[0]) * np.copysign(1, gaps.sum()) < 0
    upper, lower = (common + 1j * np.where(crossed, heights.mean(axis=0), heights)) * axis + origin
    loop[1:half], loop[-2:half:-1] = upper[1:-1], lower[1:-1]
