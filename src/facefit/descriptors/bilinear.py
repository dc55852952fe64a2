"""`base.sample_maps` for compiled code, which cannot call OpenCV."""

import numpy as np

from facefit.arrays import Floats, Points

LANES = 8  # A map's channels are read this many at a time, so their number must be a multiple of it.


def sample_shape(dense: Floats, shape: Floats, scale: float, grid: Points) -> Floats:
    """One map's features around each point of a shape, x0, y0, x1, ... See `base.scale_and_grid`.

    A place outside the map, or NaN, reads its edge. Unsigned indices spare the test for negative ones.
    """
    n_channels = dense.shape[2]
    last = len(dense) - 1.001
    features = np.empty(len(shape) // 2 * len(grid) * n_channels, np.float32)
    for point in range(len(shape) // 2):
        for site in range(len(grid)):
            x = shape[2 * point] * scale + grid[site].real
            y = shape[2 * point + 1] * scale + grid[site].imag
            x = (x if x < last else last) if x > 0 else 0.0
            y = (y if y < last else last) if y > 0 else 0.0
            right, down = np.float32(x - int(x)), np.float32(y - int(y))
            left, beside = np.uintp(int(x)), np.uintp(int(x) + 1)
            top, bottom = np.uintp(int(y)), np.uintp(int(y) + 1)
            first = (point * len(grid) + site) * n_channels
            for block in range(n_channels // LANES):
                for lane in range(LANES):
                    c = np.uintp(block * LANES + lane)
                    above = dense[top, left, c] + right * (dense[top, beside, c] - dense[top, left, c])
                    below = dense[bottom, left, c] + right * (
                        dense[bottom, beside, c] - dense[bottom, left, c]
                    )
                    features[np.uintp(first) + c] = above + down * (below - above)
    return features
