"""Shut eyes and screams, made by warping. People seldom keep the photos that show them."""

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.descriptors.base import sample_map

# For each eye: its corners, its upper lid, and the lower lid's points beneath those.
EYES = (((36, 39), [37, 38], [41, 40]), ((42, 45), [43, 44], [47, 46]))

# In eye widths above the lid's edge: the lashes, which move with it, and the skin, which stretches.
_LASHES, _SKIN = 0.06, 0.36
_TEETH = 0.3  # Of the gap between the lips, at its top and at its bottom. They keep their size.


def close_eyes(photo: Pixels, points: Points, amounts: tuple[float, float]) -> tuple[Pixels, Points]:
    """Close each eye by its amount, from 0 to 1."""
    rows, columns = np.indices(photo.shape, np.float32)
    places, points = columns + 1j * rows, points.copy()
    for ((first, last), upper, lower), amount in zip(EYES, amounts, strict=True):
        corner, axis = points[first], points[last] - points[first]
        near = np.abs(places - corner - axis / 2) < abs(axis)
        local = (places[near] - corner) / axis
        arch = np.clip(4 * local.real * (1 - local.real), 0, 1) ** 0.7 / (8 / 9) ** 0.7
        top, bottom = (((points[lid] - corner) / axis).imag.mean() * arch for lid in (upper, lower))
        drop = amount * np.maximum(bottom - top, 0)
        above = (local.imag - top + _SKIN) / (_SKIN - _LASHES + drop)
        below = (bottom + 0.02 - local.imag) / (np.maximum(bottom - top, 0) - drop + 0.02)
        places[near] -= 1j * axis * drop * np.clip(np.minimum(above, below), 0, 1)
        points[upper] += 0.93 * amount * (points[lower] - points[upper])
    return cv2.remap(photo, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR), points


def drop_jaw(photo: Pixels, points: Points, amount: float) -> tuple[Pixels, Points]:
    """Lower the jaw of an open mouth by `amount` times the gap between its lips."""
    centre, down = (points[62] + points[66]) / 2, points[66] - points[62]
    across = -1j * down / abs(down)
    width = abs(points[64] - points[60])

    def band(local: Points) -> Floats:
        """Half the height of what stretches: the middle of the mouth, and ever more of the cheeks."""
        return abs(down) * (0.5 - _TEETH) + width * np.minimum((local.real / width) ** 2, 0.7)

    drop = amount * abs(down)
    rows, columns = np.indices((len(photo) + round(drop), photo.shape[1]), np.float32)
    places = columns + 1j * rows
    local = (places - centre) / across
    places -= amount * down * np.clip((local.imag + band(local)) / (2 * band(local) + drop), 0, 1)
    local = (points - centre) / across
    points = points + amount * down * np.clip((local.imag + band(local)) / (2 * band(local)), 0, 1)
    return sample_map(photo, places), points
