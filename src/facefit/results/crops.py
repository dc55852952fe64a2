"""Aligned colour crops of faces, for people and other models to look at.

A *cut* is the similarity from a crop's pixels, counted from its centre, to the picture's.
"""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Floats, Pixels, Points, to_points
from facefit.errors import FacefitError
from facefit.geometry.scheme import Scheme
from facefit.geometry.similarity import Similarity
from facefit.io.images.pixels import check_size
from facefit.results.templates import Template, TemplateLike, choose_template

Size = int | Sequence[int]  # A square's side, or a width and a height.

PADDINGS = {
    "black": cv2.BORDER_CONSTANT,
    "edge": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "blur": cv2.BORDER_REFLECT_101,
}
_MARGIN = 0.15  # Around the mean shape.
# A crop is cut finely enough to step at most this far in the picture, and then averaged down. If that would
# take more than so many samples along one of its pixels, the picture is shrunk first.
_WIDEST_STEP, _MOST_SAMPLES = 1.15, 4
_BLUR = 0.02  # Of padding, as a share of the crop's width, as in FFHQ.


class Cropper:
    """One way to crop faces. See `Faces.crops`. mean: the model's mean shape, if it is known."""

    def __init__(
        self,
        scheme: Scheme,
        mean: Points | None,
        template: TemplateLike | None = None,
        size: Size | None = None,
        margin: float | None = None,
        padding: str | None = None,
    ) -> None:
        self._mean = mean
        chosen = Template(None) if template is None else choose_template(template, scheme)
        self.size = _check_size(chosen.size if size is None else size)
        if (template is None or isinstance(template, str)) and self.size[0] != self.size[1]:
            raise FacefitError("size must be one number, unless the template is your own points")
        margin = _MARGIN * (template is None) if margin is None else margin
        if not -0.5 < margin <= 10:
            raise FacefitError(f"margin must be above -0.5 and at most 10, not {margin}")
        self._cut, self._zoom, self._padding = chosen.cut, 1 + 2 * margin, padding or chosen.padding
        if self._padding not in PADDINGS:
            raise FacefitError(f"padding must be one of {', '.join(PADDINGS)}, not {padding!r}")

    def cuts(self, points: Floats, boxes: Floats) -> list[Similarity]:
        """points: (n, n_points, 2). boxes: (n, 4)."""
        size = complex(*self.size)
        if self._cut is not None:
            cuts = [self._cut(shape, size) for shape in to_points(points)]
        elif self._mean is not None:
            cuts = [_fill(Similarity.between(self._mean, shape), size) for shape in to_points(points)]
        else:
            cuts = [_fill(Similarity.of_box(box), size) for box in boxes.tolist()]
        return [Similarity(turn * self._zoom, shift) for turn, shift in cuts]

    def crop(self, pixels: Pixels, cut: Similarity) -> Pixels:
        return cut_crop(pixels, cut, *self.size, self._padding)

    def transform(self, cut: Similarity) -> Floats:
        """(2, 3): from the picture's pixels to the crop's."""
        return crop_to_picture(cut, *self.size).inverse().matrix()


def cut_crop(pixels: Any, cut: Similarity, width: int, height: int, padding: str = "black") -> Pixels:
    """(height, width, 3). Each of its pixels averages those that it covers."""
    if not (cut.size > 0 and cut.size + abs(cut.shift) < 100 * limits.MAX_COORDINATE):
        return np.zeros((height, width, 3), np.uint8)
    if cut.size > _WIDEST_STEP * _MOST_SAMPLES:
        pixels, cut = _shrunk(pixels, cut, math.hypot(width, height) / 2)
    fine = min(math.ceil(cut.size / _WIDEST_STEP), _MOST_SAMPLES)
    sides, flags = (width * fine, height * fine), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = crop_to_picture(Similarity(cut.turn / fine, cut.shift), *sides).matrix()
    crop: Any = cv2.warpAffine(pixels, matrix, sides, flags=flags, borderMode=PADDINGS[padding])
    if fine > 1:
        crop = cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA)
    return _blur_outside(crop, cut, *pixels.shape[1::-1]) if padding == "blur" else np.asarray(crop)


def _shrunk(pixels: Any, cut: Similarity, radius: float) -> tuple[Pixels, Similarity]:
    """The pixels within `radius` of a crop's centre, at about twice its resolution, and `cut` for them."""
    (height, width), centre = pixels.shape[:2], cut.shift
    factor, reach = min(int(cut.size / 2), height, width), (radius + 2) * cut.size
    if 0 <= centre.real < width and 0 <= centre.imag < height:  # Or else padding may show any part.
        # Corners on the whole picture's grid keep a video's crops steady.
        left, top = (max(int(middle - reach), 0) // factor * factor for middle in (centre.real, centre.imag))
        pixels = pixels[top : int(centre.imag + reach), left : int(centre.real + reach)]
        cut = Similarity(cut.turn, centre - complex(left, top))
    shrink = 1 / factor
    pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return pixels, Similarity(shrink, (shrink - 1) * (0.5 + 0.5j)).after(cut)


def _blur_outside(crop: Pixels, cut: Similarity, width: int, height: int) -> Pixels:
    """Blur what lies off a picture of that size, so that a reflection shows no second face."""
    rows, columns = crop.shape[:2]
    (xx, xy, x0), (yx, yy, y0) = crop_to_picture(cut, columns, rows).matrix().astype(np.float32)

    def beyond(u: Floats, v: Floats) -> Any:
        x, y = xx * u + (xy * v + x0)[:, None], yx * u + (yy * v + y0)[:, None]
        return np.maximum(np.abs(x - (width - 1) / 2) - width / 2, np.abs(y - (height - 1) / 2) - height / 2)

    u, v = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)
    if beyond(u[[0, -1]], v[[0, -1]]).max() <= 0:
        return crop
    share = (beyond(u, v) / (_BLUR * columns * cut.size)).clip(0, 1).astype(np.float32)
    side = int(2.45 * _BLUR * columns) | 1  # Two box blurs of this side spread as a Gaussian of `_BLUR` does.
    blurred = cv2.blur(cv2.blur(crop, (side, side)), (side, side))
    return np.asarray(cv2.blendLinear(blurred, crop, share, 1 - share))


def _fill(frame: Similarity, size: complex) -> Similarity:
    """The cut that a face's box fills."""
    return Similarity(frame.turn / size.real, frame.shift)


def crop_to_picture(cut: Similarity, width: int, height: int) -> Similarity:
    """`cut`, for a crop's pixels as they are usually counted: from its corner."""
    return cut.after(Similarity(1, -complex(width - 1, height - 1) / 2))


def _check_size(size: Size) -> tuple[int, int]:
    sides = tuple(size) if isinstance(size, Sequence) else (size, size)
    if len(sides) != 2 or not all(isinstance(side, int | np.integer) and side >= 1 for side in sides):
        raise FacefitError(f"size must be a whole number of pixels, not {size}")
    check_size(*map(int, sides))
    return int(sides[0]), int(sides[1])
