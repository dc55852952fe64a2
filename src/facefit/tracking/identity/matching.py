"""How alike two faces must be to count as one person, and the pairing of many faces."""

import numpy as np
from numpy.typing import ArrayLike

from facefit.arrays import Floats

# The similarity that one pair of strangers in a hundred reaches, within one group and sex.
_ONE_IN_A_HUNDRED = 0.03
_TEN_TIMES_RARER = 0.1  # Each such step further is reached ten times less often.
_USUAL_STRANGER = -0.3  # A face's mean similarity to strangers is seldom higher.
_PRIOR_STRANGERS = 2  # A few people say little, so they count beside this many usual ones.


def threshold(n_candidates: ArrayLike) -> Floats:
    """The similarity that a stranger seldom reaches with any of this many people."""
    return _ONE_IN_A_HUNDRED + _TEN_TIMES_RARER * np.log10(np.maximum(n_candidates, 1))


def shared_likeness(similarities: Floats) -> Floats:
    """(n_faces, n_people) -> (n_faces, 1): how much more like the video's strangers each face is than usual.

    One camera, light and backdrop make everybody alike. All but the most alike are taken to be strangers.
    """
    excess = similarities - _USUAL_STRANGER
    total = excess.sum(axis=1, keepdims=True) - excess.max(axis=1, keepdims=True)
    return np.maximum(total / (excess.shape[1] - 1 + _PRIOR_STRANGERS), 0)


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
