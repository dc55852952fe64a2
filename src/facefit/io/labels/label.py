"""One labelled face, made from what a reader has found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefit import limits
from facefit.arrays import Floats
from facefit.errors import FacefitError

Box = tuple[float, float, float, float]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Label:
    """The landmarks of one face in a photo, or in one frame of a clip.

    points: (n_points, 2) as x, y, with the top-left pixel's centre at (0, 0); NaN where unlabelled.
    visible: (n_points,); False where hidden or unlabelled.
    box: x0, y0, x1, y1, if the file gives one.
    frame: counts from 1; None for a photo.
    origin: the label's file and its place there, for messages.
    """

    source: Path
    points: Floats
    visible: Mask
    box: Box | None = None
    frame: int | None = None
    origin: str = ""

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.points[:, 0])

    def without(self, points: Mask) -> Label:
        """The same face with those points unlabelled."""
        return replace(
            self, points=np.where(points[:, None], np.nan, self.points), visible=self.visible & ~points
        )


def check_count(n_points: int) -> None:
    if n_points > limits.MAX_POINTS:
        raise FacefitError(f"{n_points:,} points are more than the limit of {limits.MAX_POINTS:,}")


def make_label(
    source: Path,
    points: Floats,
    origin: str,
    *,
    hidden: ArrayLike = False,
    box: Sequence[float] | None = None,
    frame: int | None = None,
    first_pixel: int = 0,
) -> Label:
    """Check what a reader found. points: (n_points, 2), as written, counted from `first_pixel`."""
    check_count(len(points))
    labelled = ~np.isnan(points).any(axis=1) & ~plain_placeholders(points, first_pixel)
    if not (np.abs(points[labelled]) <= limits.MAX_COORDINATE).all():
        raise FacefitError(f"points must be finite, and within {limits.MAX_COORDINATE:,.0f} pixels")
    if frame is not None and frame < 1:
        raise FacefitError(f"frames count from 1, so there is no frame {frame}")
    return Label(
        source=source,
        points=np.where(labelled[:, None], points - first_pixel, np.nan).astype(np.float32),
        visible=labelled & ~np.asarray(hidden, bool),
        box=None if box is None else _checked_box(box),
        frame=frame,
        origin=origin,
    )


def possible_placeholders(points: Floats, first_pixel: int = 0) -> Mask:
    """The points written as tools write a missing one: the first pixel, 0,0, -1,-1, -999,-999 and so on."""
    x, y = points.T
    return (x == y) & (x <= first_pixel) & (x == np.floor(x)) & np.isfinite(x)


def plain_placeholders(points: Floats, first_pixel: int = 0) -> Mask:
    """Those that need no look at the face's shape: -1,-1, and any that two points share."""
    possible, x = possible_placeholders(points, first_pixel), points[:, 0]
    if not possible.any():
        return possible
    return possible & ((x == -1) | ((x[:, None] == x[possible]).sum(axis=1) > 1))


def _checked_box(box: Sequence[float]) -> Box | None:
    """None for an empty box, which is what tools write when they have none."""
    x0, y0, x1, y1 = map(float, box)
    if any(abs(value) > limits.MAX_COORDINATE for value in box):
        raise FacefitError(f"the box must be finite, and within {limits.MAX_COORDINATE:,.0f} pixels")
    return (x0, y0, x1, y1) if x1 - x0 >= 1 and y1 - y0 >= 1 else None
