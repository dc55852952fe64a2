"""Arrays of any depth and layout, turned into the 8-bit pixels that a viewer would show."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facefit import limits
from facefit.arrays import Pixels
from facefit.errors import FacefitError

# Sensors give these depths, and cameras store them in 16 bits without scaling them up.
_DEPTHS = (8, 10, 12, 14, 16, 32)
_MAX_STANDARDISED = 10  # Pixels that were scaled to a standard deviation of 1 stay under this.


class Orientation(NamedTuple):
    """One of the eight ways to show stored pixels: swap the axes, then reverse x, then reverse y."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def __call__(self, pixels: Any) -> Pixels:
        if self.transpose:
            pixels = cv2.transpose(pixels)
        if self.flip_x or self.flip_y:
            pixels = cv2.flip(pixels, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return pixels


def check_size(width: int, height: int) -> None:
    if width * height > limits.MAX_PIXELS:
        raise FacefitError(f"{width} x {height} is more than the limit of {limits.MAX_PIXELS:,} pixels")


def to_pixels(array: NDArray[Any]) -> Pixels:
    """(height, width[, 1, 3 or 4]) of any real type -> (height, width[, 3]) uint8; no copy if it is that."""
    if not array.size or array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)):
        hint = "; put the channels last" if array.ndim == 3 and array.shape[0] in (1, 3, 4) else ""
        raise FacefitError(
            f"an image must have shape (height, width) or (height, width, 3), not {array.shape}{hint}"
        )
    if array.dtype.kind not in "buif":
        raise FacefitError(f"an image must hold integers or floats, not {array.dtype}")
    check_size(array.shape[1], array.shape[0])
    if array.shape[2:] == (4,):
        return _over_white(array)
    return _to_bytes(array[..., 0] if array.shape[2:] == (1,) else array)


def _to_bytes(array: NDArray[Any]) -> Pixels:
    if array.dtype == np.uint8:
        return array
    low, high = float(array.min()), float(array.max())
    if not np.isfinite(low + high):
        raise FacefitError("an image must not hold NaN or infinity")
    white = _white(high, array.dtype.kind)
    standardised = low < -0.25 and high < _MAX_STANDARDISED  # It would pass for a black picture in 0..255.
    if standardised or low < -white / 4 or high > 2 * white:
        raise FacefitError(f"an image's values must be in 0..1 or 0..255, not {low:g}..{high:g}")
    scaled = np.multiply(array, 255 / white, dtype=np.float32)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _white(high: float, kind: str) -> int:
    """The value of white, given the highest one. Resampled floats overshoot their range a little."""
    if kind == "b" or (kind == "f" and high <= 1.5):
        return 1
    reach = high / 1.25 if kind == "f" else high
    return next((2**bits - 1 for bits in _DEPTHS if reach < 2**bits), 255)


def _over_white(array: NDArray[Any]) -> Pixels:
    """Blend by the fourth channel. If that is the same everywhere it is padding, as in screen captures."""
    alpha = array[..., 3]
    colour: Any = cv2.cvtColor(array, cv2.COLOR_RGBA2RGB) if array.dtype == np.uint8 else array[..., :3]
    colour = _to_bytes(colour)
    if (alpha == alpha[0, 0]).all():
        return colour
    cover = cv2.cvtColor(_to_bytes(alpha), cv2.COLOR_GRAY2RGB)
    return ~np.asarray(cv2.multiply(~colour, cover, scale=1 / 255), np.uint8)
