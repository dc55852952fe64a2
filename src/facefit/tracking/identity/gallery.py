"""The embeddings of one face, and how alike two faces are.

An embedding is what the encoder gives for a crop: a direction, which stands for the person, and then one
more number. That offset is high for a crop that is like many people's, such as a blurred one.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.records import concatenate, take


class Gallery(NamedTuple):
    """A record of one face's embeddings, the oldest first.

    directions: (n, size), unit vectors. offsets: (n,). times: (n,), in seconds.
    """

    directions: Floats
    offsets: Floats
    times: Floats

    @classmethod
    def of(cls, embedding: Floats, time: float) -> Gallery:
        return cls(_unit(embedding[None, :-1]), embedding[-1:], np.array([time]))

    def joined(self, later: Gallery) -> Gallery:
        """Both. Past `limits.MAX_EMBEDDINGS`, those that are most like an earlier one are dropped."""
        both = concatenate([self, later])
        if len(both.times) <= limits.MAX_EMBEDDINGS:
            return both
        redundancy = np.tril(both.directions.dot(both.directions.T), -1).max(axis=1)
        return take(both, np.sort(redundancy.argsort(kind="stable")[: limits.MAX_EMBEDDINGS]))

    def until(self, time: float) -> Gallery:
        """The embeddings up to `time`, and at least the first."""
        return take(self, self.times <= max(time, self.times[0]))


def similarities(ones: Sequence[Gallery], others: Sequence[Gallery]) -> Floats:
    """(len(ones), len(others)): halfway between that of two galleries' means, and that of their best pair.

    The mean cancels what is accidental in a crop. The best pair finds a rare view, such as a profile.
    """
    of_means = _pairwise(_means(ones), _means(others))
    of_pairs = _pairwise(concatenate(ones), concatenate(others))
    best = np.maximum.reduceat(np.maximum.reduceat(of_pairs, _starts(ones), axis=0), _starts(others), axis=1)
    return np.asarray((of_means + best) / 2)


def _pairwise(one: Gallery, other: Gallery) -> Any:
    """For each pair of embeddings: the cosine of their directions, less their mean offset."""
    return one.directions.dot(other.directions.T) - (one.offsets[:, None] + other.offsets) / 2


def _means(galleries: Sequence[Gallery]) -> Gallery:
    """One embedding for each."""
    directions = np.array([gallery.directions.sum(axis=0) for gallery in galleries])
    offsets = np.array([gallery.offsets.sum() / len(gallery.offsets) for gallery in galleries])
    return Gallery(_unit(directions), offsets, np.zeros(len(galleries)))


def _starts(galleries: Sequence[Gallery]) -> list[int]:
    return [0, *accumulate(len(gallery.times) for gallery in galleries[:-1])]


def _unit(vectors: Floats) -> Any:
    """Along the last axis. Zero stays zero."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + np.finfo(np.float32).tiny)[..., None]
