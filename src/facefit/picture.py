"""A photo or frame in memory, and the small grey cuts that the rest of facefit works on."""

from dataclasses import dataclass
from typing import Any

import cv2

from facefit.arrays import Pixels
from facefit.shape.similarity import Similarity

# Bilinear sampling skips pixels once it steps further than this, so a cut is then made at twice the size
# and halved. That bounds its cost, however large the picture is.
_WIDEST_STEP = 2.0
# Converting the pixels under a cut, and then warping one channel, is faster up to this far from its centre.
_FURTHEST_CONVERTED = 200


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

    def crop(self, frame: Similarity, side: int, face: float) -> Pixels:
        """Cut a grey square of `side` pixels around `frame`'s origin, with its unit `face` pixels long.

        The picture's edge is repeated where the square leaves it.
        """
        fine = 2 if frame.size > _WIDEST_STEP * face else 1
        step = frame.turn / (face * fine)
        corner = frame.shift - step * (1 + 1j) * (side * fine - 1) / 2
        pixels, origin = self._under(frame.shift, frame.turn * side / face)
        cut = self._grey(
            cv2.warpAffine(
                pixels,
                Similarity(step, corner - origin).matrix(),
                (side * fine, side * fine),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        )
        return halve(cut) if fine == 2 else cut

    def resize(self, width: int, height: int) -> Pixels:
        """The whole picture in grey, at another size."""
        if self.width > _WIDEST_STEP * width:
            return halve(self._grey(cv2.resize(self.pixels, (2 * width, 2 * height))))
        return self._grey(cv2.resize(self.pixels, (width, height)))

    def _under(self, centre: complex, edge: complex) -> tuple[Pixels, complex]:
        """The pixels under a square with one side `edge`, in grey if they are few, and where they start."""
        reach = (abs(edge.real) + abs(edge.imag)) / 2 + 2
        inside = 0 <= centre.real < self.width and 0 <= centre.imag < self.height
        if self.pixels.ndim == 2 or not (inside and reach < _FURTHEST_CONVERTED):
            return self.pixels, 0
        left, top = max(int(centre.real - reach), 0), max(int(centre.imag - reach), 0)
        region = self.pixels[top : int(centre.imag + reach), left : int(centre.real + reach)]
        return self._grey(region), complex(left, top)

    def _grey(self, pixels: Any) -> Any:
        if pixels.ndim == 2:
            return pixels
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY if self.bgr else cv2.COLOR_RGB2GRAY)


def halve(grey: Pixels) -> Any:
    """Average each 2x2 block. An odd last row or column is dropped."""
    height, width = grey.shape[0] // 2, grey.shape[1] // 2
    return cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
