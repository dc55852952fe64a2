"""Small band-passed crops of faces, and the patches that are read from them."""

import math
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.geometry.transforms import Transforms
from facefit.picture import Picture
from facefit.tracking.following.kernels import kernel

FACE = 60  # A face's size in its crop, in pixels.
PATCH = 8  # A patch's side in pixels. One row fills a vector register.
AREA = PATCH * PATCH
SIDE = FACE + 4 * PATCH

_SHADING_RADIUS = 8  # The mean of the pixels up to this far away is shading, and is taken out.
_SHADING_SIDE = 2 * _SHADING_RADIUS + 1
_ROUNDING = 12**-0.5  # The noise of whole grey levels.


class Crops(NamedTuple):
    """n faces, without their noise and their shading.

    transforms: (n, 2), from each crop's face coordinates to the picture's pixels.
    pixels: (n, SIDE, SIDE), with a contrast of 1. contrasts: (n,), what that was in grey levels.
    """

    transforms: Transforms
    pixels: Floats
    contrasts: Floats

    @classmethod
    def cut(cls, picture: Picture, transforms: Transforms) -> Crops:
        greys = picture.crops(transforms, SIDE, FACE)
        pixels = np.empty(greys.shape, np.float32)
        contrasts = np.empty(len(greys), np.float32)
        work = np.empty((2, SIDE + 2 * _SHADING_RADIUS), np.float32)
        for row in range(len(greys)):
            contrasts[row] = _band_pass(greys[row], pixels[row], work)
        return cls(transforms, pixels, contrasts)

    def patches(self, row: int, sites: Points) -> Floats:
        """One face's patches: (n_sites,) in face coordinates -> (n_sites, AREA)."""
        patches = np.empty((len(sites), AREA), np.float32)
        sample_patches(self.pixels[row], sites, patches)
        return patches


@kernel
def _band_pass(grey: Pixels, pixels: Floats, work: Floats) -> float:
    """Fill `pixels` with a blur by 1, 2, 1, less the shading, over the contrast that is returned.

    The contrast is that of the middle half. The crop's edge is taken to repeat.
    """
    radius, last = _SHADING_RADIUS, SIDE - 1
    near, wide = work[0], work[1]  # Sums down each column, which begin `radius` places in.
    for x in range(SIDE):
        wide[x + radius] = 0
    for y in range(-radius - 1, radius):
        for x in range(SIDE):
            wide[x + radius] += np.float32(grey[max(y, 0), x])
    for y in range(SIDE):
        above, here, below = grey[max(y - 1, 0)], grey[y], grey[min(y + 1, last)]
        entering, leaving = grey[min(y + radius, last)], grey[max(y - radius - 1, 0)]
        for x in range(SIDE):
            near[x + radius] = (
                np.float32(above[x]) + np.float32(2) * np.float32(here[x]) + np.float32(below[x])
            )
            wide[x + radius] += np.float32(entering[x]) - np.float32(leaving[x])
        for x in range(radius):
            near[x], wide[x] = near[radius], wide[radius]
            near[x + radius + SIDE], wide[x + radius + SIDE] = near[radius + last], wide[radius + last]
        for x in range(SIDE):
            shading = np.float32(0)
            for offset in range(_SHADING_SIDE):
                shading += wide[x + offset]
            blurred = near[x + radius - 1] + np.float32(2) * near[x + radius] + near[x + radius + 1]
            pixels[y, x] = blurred * np.float32(1 / 16) - shading * np.float32(1 / _SHADING_SIDE**2)

    total = squares = np.float32(0)
    margin = SIDE // 4
    for y in range(margin, SIDE - margin):
        for x in range(margin, SIDE - margin):
            total += pixels[y, x]
            squares += pixels[y, x] * pixels[y, x]
    count = (SIDE - 2 * margin) * (SIDE - 2 * margin)
    contrast = math.sqrt(abs(squares - total * total / count) / count)
    gain = np.float32(1 / (contrast + _ROUNDING))
    for y in range(SIDE):
        for x in range(SIDE):
            pixels[y, x] *= gain
    return contrast


@kernel
def sample_patches(pixels: Floats, sites: Points, patches: Floats) -> None:
    """Read a patch around each site, bilinearly. A site outside the crop, or NaN, reads its edge.

    Unsigned indices spare the test for negative ones, which would keep the loops from being vectorised.
    """
    last = SIDE - PATCH - 1.0
    for n in range(len(sites)):
        x = sites[n].real * FACE + (SIDE - PATCH) / 2
        y = sites[n].imag * FACE + (SIDE - PATCH) / 2
        x = (x if x < last else last) if x > 0 else 0.0
        y = (y if y < last else last) if y > 0 else 0.0
        right, down = np.float32(x - int(x)), np.float32(y - int(y))
        for row in range(PATCH):
            top, bottom = np.uintp(int(y) + row), np.uintp(int(y) + row + 1)
            for column in range(PATCH):
                here, beside = np.uintp(int(x) + column), np.uintp(int(x) + column + 1)
                above = pixels[top, here] + right * (pixels[top, beside] - pixels[top, here])
                below = pixels[bottom, here] + right * (pixels[bottom, beside] - pixels[bottom, here])
                patches[n, np.uintp(row * PATCH + column)] = above + down * (below - above)
