"""Which faces are followed when there are more than `max_faces`."""

import numpy as np

from facefit.arrays import Bools, Floats

_LEAD = 1.25  # A face takes another's place only if it is this much larger, so that equals do not alternate.


def best_placed(reliable: Bools, sizes: Floats, n_holders: int, n_places: int) -> Bools:
    """Whether each face gets a place: the reliable ones, and then the largest.

    The first `n_holders` faces have a place now.
    """
    claims = np.where(np.arange(len(sizes)) < n_holders, _LEAD * sizes, sizes)
    placed = np.zeros(len(sizes), bool)
    placed[np.lexsort((-claims, np.logical_not(reliable)))[:n_places]] = True
    return placed


def smallest_rival(sizes: Floats) -> float:
    """The size from which a face can take the place of one of these."""
    return _LEAD * float(sizes.min())
