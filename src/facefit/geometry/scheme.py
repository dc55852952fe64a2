"""What a model's points mean."""

from dataclasses import dataclass, field

import numpy as np

from facefit.arrays import Floats, to_points
from facefit.errors import FacefitError

Indices = tuple[int, ...]

N_VERTICES = 478  # Of the dense mesh, which is worked out from 300-W's points.


@dataclass(frozen=True)
class Scheme:
    """A set of landmarks.

    mirror: for each point, the one that it becomes in a mirror; empty if the scheme is not symmetric.
    regions: named groups of points. Left and right are the person's own.
    lines: chains of points that a drawing joins; a closed one ends with its first point.
    openings: the outlines of what opens and closes. Each starts at one corner, and is at the other halfway.
    """

    name: str
    n_points: int
    mirror: Indices = ()
    regions: dict[str, Indices] = field(default_factory=dict)
    lines: tuple[Indices, ...] = ()
    openings: dict[str, Indices] = field(default_factory=dict)

    def __post_init__(self) -> None:
        groups = (self.mirror, *self.regions.values(), *self.lines, *self.openings.values())
        if not all(isinstance(i, int) and 0 <= i < self.n_points for group in groups for i in group):
            raise FacefitError(f"the scheme names a point outside 0 to {self.n_points - 1}")
        if any(len(outline) < 4 or len(outline) % 2 for outline in self.openings.values()):
            raise FacefitError("the outline of an opening needs an even number of points, from 4 up")

    def measure_openings(self, points: Floats) -> Floats:
        """(..., n_points, 2) -> (..., n_openings): the mean gap between facing points, over the width.

        For an eye of six points, this is Soukupová and Čech's eye aspect ratio.
        """
        shapes = to_points(points)
        ratios = np.empty((*shapes.shape[:-1], len(self.openings)), np.float32)
        for column, indices in enumerate(self.openings.values()):
            outline, half = shapes[..., list(indices)], len(indices) // 2
            gap = np.abs(outline[..., 1:half] - outline[..., :half:-1]).sum(axis=-1) / (half - 1)
            ratios[..., column] = gap / np.maximum(np.abs(outline[..., half] - outline[..., 0]), 1e-6)
        return ratios


def _run(first: int, last: int) -> Indices:
    return tuple(range(first, last + 1) if first <= last else range(first, last - 1, -1))


def _loop(first: int, last: int) -> Indices:
    return (*_run(first, last), first)


IBUG_68 = Scheme(
    name="ibug68",
    n_points=68,
    mirror=(
        *(*_run(16, 0), *_run(26, 17), *_run(27, 30), *_run(35, 31)),
        *(*_run(45, 42), 47, 46, *_run(39, 36), 41, 40),
        *(*_run(54, 48), *_run(59, 55), *_run(64, 60), *_run(67, 65)),
    ),
    regions={
        "jaw": _run(0, 16),
        "right_brow": _run(17, 21),
        "left_brow": _run(22, 26),
        "nose": _run(27, 35),
        "right_eye": _run(36, 41),
        "left_eye": _run(42, 47),
        "mouth": _run(48, 67),
        "outer_lips": _run(48, 59),
        "inner_lips": _run(60, 67),
    },
    lines=(
        *(_run(0, 16), _run(17, 21), _run(22, 26), _run(27, 30), _run(31, 35)),
        *(_loop(36, 41), _loop(42, 47), _loop(48, 59), _loop(60, 67)),
    ),
    openings={
        "right_eye_opening": _run(36, 41),
        "left_eye_opening": _run(42, 47),
        "mouth_opening": _run(60, 67),
    },
)
