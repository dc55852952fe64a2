"""Each iris as a circle."""

import math
from dataclasses import dataclass
from typing import ClassVar

from facefit.cascade.regions import FittedFace, middle
from facefit.heads.base import ALWAYS, Subject

_UNKNOWN = (math.nan,) * 3


@dataclass(frozen=True, eq=False)
class IrisHead:
    """eyes: the regions of the person's right eye and left, whose own points are the iris's edges."""

    eyes: tuple[str, ...]
    measure: ClassVar[str] = ALWAYS

    def __call__(self, subject: Subject) -> dict[str, list[tuple[float, ...]]]:
        return {"irises": [_circle(subject.face, name) for name in self.eyes]}


def _circle(face: FittedFace, name: str) -> tuple[float, ...]:
    """The centre's x and y, and the radius; unknown if the eye is shut, hidden or too small."""
    eye = face.regions.get(name)
    if (
        eye is None
        or sum(eye.visibility.tolist()) < 1
        or sum(face.visibility[eye.indices].tolist()) < len(eye.indices) / 2
    ):
        return _UNKNOWN
    one, other = eye.extra.tolist()
    centre = middle(face.points[eye.indices]) + (one + other) / 2
    return centre.real, centre.imag, abs(other - one) / 2
