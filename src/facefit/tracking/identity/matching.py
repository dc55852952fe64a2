"""How alike two faces must be to count as one person, and the pairing of many faces."""

import numpy as np
from numpy.typing import ArrayLike

from facefit.arrays import Floats

_ONE_IN_A_HUNDRED = 0.1
_TEN_TIMES_RARER = 0.1


def threshold(n_candidates: ArrayLike) -> Floats:
    """The similarity that a stranger seldom reaches with any of this many people."""
    return _ONE_IN_A_HUNDRED + _TEN_TIMES_RARER * np.log10(np.maximum(n_candidates, 1))


def match(margins: Floats) -> dict[int, int]:
    """Pair rows with columns, each at most once, the highest margin first. A negative one is no pair."""
    rows, columns = np.nonzero(margins >= 0)
    order = np.argsort(-margins[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
