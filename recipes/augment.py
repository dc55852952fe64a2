"""Random changes to one crop: other proportions, covers, glasses, poor light, blur, noise and compression."""

import cmath
import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from facefit.arrays import Floats, Pixels, Points, to_pairs
from facefit.descriptors.base import sample_map
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture, halve

_GRAIN = np.random.default_rng(0).standard_normal((512, 512), np.float32)


def lattice(side: int) -> Points:
    """The pixels of a square, measured from its centre: (side, side)."""
    line = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return line + 1j * line[:, None]


def smooth_noise(cells: int, side: int, rng: Generator, channels: int = 1) -> Floats:
    coarse = rng.standard_normal((cells, cells, channels), np.float32)
    return cv2.resize(cv2.resize(coarse, (12, 12), interpolation=cv2.INTER_CUBIC), (side, side))


def warped_crop(
    pixels: Pixels, cut: Similarity, side: int, points: Points, bend: float, rng: Generator
) -> tuple[Pixels, Points]:
    """A square of `pixels`, smoothly bent by about `bend` of its side, and stretched likewise.

    cut: from the square's pixels, counted from its centre, to `pixels`.
    points: in the square's pixels, likewise. They come back where the warp has put them.
    """
    while cut.size > 2:  # As `Picture.crop` does.
        pixels, cut = halve(pixels), Similarity(cut.turn / 2, cut.shift / 2 - 0.25 - 0.25j)
    grid, stretch = lattice(side), complex(*rng.normal(0, 4 * bend, 2))
    field = smooth_noise(5, side, rng, 2).view(np.complex64)[..., 0] * (bend * side) + stretch * grid.conj()
    moved = points
    for _ in range(3):
        moved = (
            points
            - sample_map(to_pairs(field), np.nan_to_num(moved)[:, None] - grid[0, 0]).view(np.complex64)[:, 0]
        )
    return sample_map(pixels, cut(grid + field)), moved


def scenery(photos: Sequence[Pixels], side: int, rng: Generator) -> Pixels:
    """A random piece of one of `photos`."""
    photo = photos[rng.integers(len(photos))]
    centre = complex(*photo.shape[::-1] * rng.uniform(0.25, 0.75, 2))
    return Picture(photo).crop(
        Similarity(cmath.rect(math.exp(rng.uniform(-1.8, 0.4)), rng.uniform(0, 6.3)), centre), side, 1
    )


def cover(crop: Floats, patch: Pixels, centre: complex, radii: Floats, rng: Generator) -> Floats:
    """Paste a box or a blob of `patch`, and return the mask. centre: in pixels from the crop's."""
    local = (lattice(len(crop)) - centre) * cmath.rect(1, rng.uniform(0, 6.3) * (rng.random() < 0.7))
    u, v = np.abs(local.real) / float(radii[0]), np.abs(local.imag) / float(radii[1])
    distance = (
        np.maximum(u, v)
        if rng.random() < 0.45
        else np.hypot(u, v) + smooth_noise(8, len(crop), rng) * rng.uniform(0, 0.25)
    )
    mask = ((1 - distance) * float(min(radii) * rng.uniform(0.3, 1.2)) + 0.5).clip(0, 1)
    values = patch.astype(np.float32)
    if rng.random() < 0.4:  # Hands are smooth, and about as bright as the face.
        values = crop.mean() * rng.uniform(0.6, 1.4) + (values - values.mean()) * rng.uniform(0, 0.7)
    crop += mask * (values - crop)
    return mask


def dark_glasses(crop: Floats, reflection: Pixels, eyes: Points, face: float, rng: Generator) -> Floats:
    """Put lenses over `eyes`, (2,) in pixels from the crop's centre, and return the mask. face: its size."""
    side, apart = len(crop), complex(eyes[1] - eyes[0])
    width, height = abs(apart) * rng.uniform(0.37, 0.47) + 0.02 * face, face * rng.uniform(0.08, 0.15)
    along, squareness, drop = apart / (abs(apart) + 1e-6), rng.uniform(2, 4), 0.2j * height
    local = [(lattice(side) - complex(eye)) / along - drop for eye in eyes]
    distance = np.minimum(
        *(np.abs(z.real / width) ** squareness + np.abs(z.imag / height) ** squareness for z in local)
    )
    mask = ((1 - distance) * height / 2 + 0.5).clip(0, 1)
    tint = (
        rng.uniform(0, 35) + reflection * np.float32(rng.uniform(0, 0.8) ** 3) + crop * rng.uniform(0, 0.08)
    )
    crop += mask * (tint - crop)
    rim = (np.abs(distance - 1) < rng.uniform(0, 0.4)) | (
        (np.abs(local[0].imag + height / 2) < face * 0.012)
        & (np.abs(local[0].real - abs(apart) / 2) < 1.15 * abs(apart))
        & (distance > 1)
    )
    crop[rim] = 255 * rng.random() ** 4
    return mask


def degrade(crop: Floats, shrink: float, blur: float, rng: Generator) -> Pixels:
    """Light it anew, blur it by up to `blur` pixels, and record it `shrink` times smaller."""
    side = len(crop)
    crop = cv2.pow(crop.clip(0.3, 255) / 255, math.exp(rng.normal(0, 0.25)))
    if rng.random() < 0.5:
        shading = smooth_noise(4, side, rng)
        crop *= np.exp((np.tanh(8 * shading) if rng.random() < 0.2 else shading) * rng.uniform(0, 0.35))
    dim = math.exp(rng.uniform(-2.3, 0)) if rng.random() < 0.2 else 1
    crop = np.minimum(crop * math.exp(rng.normal(0, 0.15)), 1) * (255 * dim) + 150 * (1 - dim) * max(
        rng.uniform(-1, 1), 0
    )
    if rng.random() < 0.3:  # Round for bad focus, and long for motion.
        long = 0.3 + rng.uniform(0, blur)
        local = lattice(2 * math.ceil(1.6 * long) + 1) * cmath.rect(1, rng.uniform(0, 6.3))
        kernel = np.exp(
            -((local.real / long) ** 2 + (local.imag / (0.3 + (long - 0.3) * rng.uniform(0, 0.8))) ** 2) / 2
        )
        crop = cv2.filter2D(crop, -1, kernel / kernel.sum(), borderType=cv2.BORDER_REPLICATE)
    small = round(side / shrink)
    if small < side:
        crop = cv2.resize(crop, (small, small), interpolation=cv2.INTER_AREA)
    x, y = rng.integers(512 - side, size=2)
    grain = max(rng.uniform(-1, 1), 0) ** 2 * 12 * math.sqrt(dim)
    pixels = cv2.addWeighted(crop, 1, _GRAIN[y : y + len(crop), x : x + len(crop)], grain, 0, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        pixels = cv2.imdecode(
            cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 85))])[1], 0
        )
    return cv2.resize(pixels, (side, side))
