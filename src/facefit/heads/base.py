"""What every head is."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike

from facefit.cascade.regions import FittedFace
from facefit.geometry.pose import Camera


@runtime_checkable
class Head(Protocol):
    def __call__(self, face: FittedFace, camera: Camera) -> Mapping[str, ArrayLike]:
        """One face's values, under the names of `Faces`' fields. What cannot be known is NaN."""
