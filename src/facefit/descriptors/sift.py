"""Dense SIFT: a map of gradient histograms, whose samples on a grid make one landmark's descriptor."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numba.extending import register_jitable

from facefit.arrays import Floats, Pixels, Points, to_pairs
from facefit.compiling import compiled
from facefit.descriptors.base import Descriptor, no_summaries, scale_and_grid
from facefit.descriptors.bilinear import sample_shape

N_BINS = 8
# Added to each bin's share of a descriptor's sum, so that noise in a flat patch is not blown up.
_FLOOR = 0.1

register_jitable(sample_shape)


@dataclass(frozen=True, eq=False)
class Sift(Descriptor):
    """A cell of the map covers 2x2 pixels. Descriptors are root-normalised, as in RootSIFT."""

    def describe(self, crops: Pixels) -> tuple[Floats, Floats]:
        cells = crops.shape[1] // 2
        maps = np.empty((len(crops), cells, cells * N_BINS), np.float32)
        for index in range(len(crops)):
            _histograms(crops[index], maps[index])
        return maps.reshape(len(crops), cells, cells, N_BINS), no_summaries(len(crops))

    def sample(self, maps: Floats, shapes: Points) -> Floats:
        scale, grid = scale_and_grid(self, maps.shape[1])
        rows = to_pairs(shapes).reshape(-1, 2 * shapes.shape[-1])
        features = np.empty((shapes.size, len(grid) * N_BINS), np.float32)
        _root_sift(maps, rows, scale, grid, features)
        return features


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _histograms(crop: Pixels, dense: Floats) -> None:
    """Fill `dense`, (height // 2, width // 2 * N_BINS), with binned, pooled and smoothed gradients."""
    rows, columns = crop.shape[0] // 2, crop.shape[1] // 2
    width = columns * N_BINS
    across = np.zeros((rows + 2, width), np.float32)
    dx, dy = np.zeros((2, 2 * columns), np.float32), np.zeros((2, 2 * columns), np.float32)
    line = np.zeros(width + 2 * N_BINS, np.float32)
    for row in range(rows):
        for half in range(2):
            _gradients(crop, 2 * row + half, dx[half], dy[half])
        _pool(dx[0], dy[0], dx[1], dy[1], line[N_BINS : N_BINS + width])
        _smooth(line, line[N_BINS:], line[2 * N_BINS :], across[row + 1])
    for row in range(rows):
        _smooth(across[row], across[row + 1], across[row + 2], dense[row])


@njit(inline="always")
def _gradients(crop: Pixels, y: int, dx: Floats, dy: Floats) -> None:
    """Central differences along row `y`. Its first and last pixels are left at 0."""
    above, here, below = crop[max(y - 1, 0)], crop[y], crop[min(y + 1, len(crop) - 1)]
    for x in range(len(dx) - 2):
        dx[x + 1] = np.float32(here[x + 2]) - np.float32(here[x])
        dy[x + 1] = np.float32(below[x + 1]) - np.float32(above[x + 1])


@njit(inline="always")
def _pool(dx0: Floats, dy0: Floats, dx1: Floats, dy1: Floats, cells: Floats) -> None:
    """Sum the bins of each 2x2 block of two rows' gradients."""
    for x in range(len(cells) // N_BINS):
        a, b = _bins(dx0[2 * x], dy0[2 * x]), _bins(dx0[2 * x + 1], dy0[2 * x + 1])
        c, d = _bins(dx1[2 * x], dy1[2 * x]), _bins(dx1[2 * x + 1], dy1[2 * x + 1])
        for k in range(N_BINS):
            cells[N_BINS * x + k] = a[k] + b[k] + c[k] + d[k]


@njit(inline="always")
def _bins(x: np.float32, y: np.float32) -> tuple[np.float32, ...]:
    """A gradient as a sum of the two nearest of eight directions, clockwise from +x."""
    zero, root = np.float32(0), np.float32(2**0.5)
    return (
        max(x - abs(y), zero),
        max(min(x, y), zero) * root,
        max(y - abs(x), zero),
        max(min(-x, y), zero) * root,
        max(-x - abs(y), zero),
        max(min(-x, -y), zero) * root,
        max(-y - abs(x), zero),
        max(min(x, -y), zero) * root,
    )


@njit(inline="always")
def _smooth(before: Floats, here: Floats, after: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = np.float32(0.25) * (before[i] + after[i]) + np.float32(0.5) * here[i]


@compiled(fastmath={"reassoc", "contract", "arcp", "afn"}, nogil=True, error_model="numpy")
def _root_sift(maps: Floats, shapes: Floats, scale: float, grid: Points, features: Floats) -> None:
    """Fill a row of `features` for each point: the square roots of its histograms' shares of their sum."""
    n_points, size = shapes.shape[1] // 2, features.shape[1]
    for row in range(len(shapes)):
        samples = sample_shape(maps[row * len(maps) // len(shapes)], shapes[row], scale, grid)
        for point in range(n_points):
            histograms = samples[point * size : (point + 1) * size]
            total = np.float32(_FLOOR * size)
            for i in range(size):
                total += histograms[i]
            inverse = np.float32(1) / total
            for i in range(size):
                features[row * n_points + point, i] = np.sqrt(abs(histograms[i] * inverse))
