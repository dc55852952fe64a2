"""A photo or frame in memory, and the small grey cuts that the rest of facefit works on."""

from dataclasses import dataclass
from typing import Any

import cv2

from facefit.arrays import Pixels
from facefit.geometry.similarity import Similarity

# Bilinear sampling skips pixels once it steps further than this. Up to twice as far, the pixels under a cut
# are halved first. Beyond, it is made at twice the size and halved, at a cost that no picture's size raises.
_WIDEST_STEP = 2.0
# From this step up, the nearest pixel is near enough, and a large picture's rows are slow to fetch.
_NEAREST_STEP = 3.0
# Converting the pixels under a cut, and then warping one channel, is faster up to this far from its centre.
_FURTHEST_CONVERTED = 350
_MOST_CONVERTED = 1_000_000  # Pixels.


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels as a viewer shows them: (height, width) grey, or (height, width, 3) colour.

    Only what is cut is turned to grey, so that a large frame is never converted whole.
    """

    pixels: Pixels
    bgr: bool = False

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    def for_many_cuts(self) -> "Picture":
        """A small picture that is searched and cut again and again is best turned to grey once."""
        return Picture(self._grey(self.pixels)) if self.width * self.height <= _MOST_CONVERTED else self

    def crop(self, frame: Similarity, side: int, face: float) -> Pixels:
        """Cut a grey square of `side` pixels around `frame`'s origin, with its unit `face` pixels long.

        The picture's edge is repeated where the square leaves it.
        """
        pixels, (step, centre) = self._under(Similarity(frame.turn / face, frame.shift), side)
        fine = 2 if abs(step) > _WIDEST_STEP else 1
        step, side = step / fine, side * fine
        cut = cv2.warpAffine(
            pixels,
            Similarity(step, centre - step * (1 + 1j) * (side - 1) / 2).matrix(),
            (side, side),
            flags=_sampling(abs(step)) | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return halve(self._grey(cut)) if fine == 2 else self._grey(cut)

    def resize(self, width: int, height: int) -> Pixels:
        """The whole picture in grey, at another size."""
        if self.width <= _WIDEST_STEP * width:
            return self._grey(cv2.resize(self.pixels, (width, height)))
        coarse = _sampling(self.width / width / 2) == cv2.INTER_NEAREST
        sampling = cv2.INTER_NEAREST_EXACT if coarse else cv2.INTER_LINEAR
        return halve(self._grey(cv2.resize(self.pixels, (2 * width, 2 * height), interpolation=sampling)))

    def _under(self, cut: Similarity, side: int) -> tuple[Pixels, Similarity]:
        """The pixels to cut from, grey and halved where that saves time, and `cut` in terms of them.

        cut: from a square's pixels, counted from its centre, to the picture's.
        """
        step, centre = cut
        halved = _WIDEST_STEP < abs(step) <= 2 * _WIDEST_STEP
        reach = (abs(step.real) + abs(step.imag)) * side / 2 + 4
        inside = 2 <= centre.real < self.width - 2 and 2 <= centre.imag < self.height - 2
        if not (inside and reach < _FURTHEST_CONVERTED):
            return self.pixels, cut
        # Even corners keep the halved pixels the same wherever the cut lies, and so a tracker steady.
        left, top = max(int(centre.real - reach), 0) & ~1, max(int(centre.imag - reach), 0) & ~1
        grey = self._grey(self.pixels[top : int(centre.imag + reach), left : int(centre.real + reach)])
        centre -= complex(left, top)
        if halved:
            return halve(grey), Similarity(step / 2, centre / 2 - (0.25 + 0.25j))
        return grey, Similarity(step, centre)

    def _grey(self, pixels: Any) -> Any:
        if pixels.ndim == 2:
            return pixels
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY if self.bgr else cv2.COLOR_RGB2GRAY)


def _sampling(step: float) -> int:
    return cv2.INTER_NEAREST if step >= _NEAREST_STEP else cv2.INTER_LINEAR


def halve(grey: Pixels) -> Any:
    """Average each 2x2 block. An odd last row or column is dropped."""
    height, width = grey.shape[0] // 2, grey.shape[1] // 2
    return cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
