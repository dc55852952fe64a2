"""Which parts of an image are worth a scan, by a network that costs a fifteenth of the detector's time."""

import cv2
import numpy as np

from facefit.arrays import Bools, Pixels
from facefit.detection.pyramid import GRID
from facefit.network import Network
from facefit.picture import halve

_BAND_PIXELS = 1_000_000  # A large image goes through the gate in bands of this size, which stay in cache.
_FEWEST_BAND_ROWS = 32  # In cells. Thinner bands would be mostly overlap.
_OVERLAP = 2  # Between bands, in cells.
# For `normalise`: the sides of the squares over which the mean and the spread are taken.
_MEAN_SIDE, _SPREAD_SIDE = 11, 15
_SPREAD, _SPREAD_FLOOR = 32, 2


def passing_cells(image: Pixels, gate: Network, threads: int = 1) -> Bools:
    """For each square of `GRID` pixels: whether it may hold the centre of a face.

    gate: sees the image at half size, and is positive for the cells that may.
    """
    n_rows, n_columns = image.shape[0] // GRID, image.shape[1] // GRID
    band_rows = max(_BAND_PIXELS // (n_columns * GRID**2), _FEWEST_BAND_ROWS)
    passing = np.empty((n_rows, n_columns), bool)
    for top in range(0, n_rows, band_rows):
        first = max(top - _OVERLAP, 0)
        band = image[GRID * first : GRID * (top + band_rows + _OVERLAP)]
        odds = gate(normalise(halve(band)), threads)["cells"][..., 0]
        passing[top : top + band_rows] = odds[top - first :][:band_rows] > 0
    return passing


def normalise(grey: Pixels) -> Pixels:
    """Bring each neighbourhood to one brightness and contrast, so that a dark face passes as others do."""
    mean = cv2.blur(grey, (_MEAN_SIDE,) * 2)
    spread = cv2.blur(cv2.absdiff(grey, mean), (_SPREAD_SIDE,) * 2)
    contrast = cv2.subtract(grey, mean, dtype=cv2.CV_16S)
    signed = cv2.divide(contrast, spread.astype(np.int16) + _SPREAD_FLOOR, scale=_SPREAD)
    return np.asarray(cv2.add(signed, np.array([128.0]), dtype=cv2.CV_8U))
