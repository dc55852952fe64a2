"""One look at a face, in terms by which it can be compared with others."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facefit import limits
from facefit.arrays import Floats, Pixels
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture, halve
from facefit.tracking.embedding import HEAD_FACE, Embedding, cut_head, unit
from facefit.tracking.search import changes, least_change
from facefit.tracking.settings import Settings

_INNER = (slice(HEAD_FACE // 4, -HEAD_FACE // 4),) * 2  # Of a head: the face, and a quarter more all round.


class Glimpse(NamedTuple):
    """The pixels of a head, which show cheaply when it changes. patch: the face's, with a mean of 0."""

    frame: Similarity
    time: float
    head: Pixels
    patch: Floats

    @classmethod
    def of(cls, picture: Picture, frame: Similarity, time: float = 0.0) -> Glimpse:
        head = cut_head(picture, frame)
        inner = halve(head[_INNER])
        mean, spread = cv2.meanStdDev(inner)
        gain = 1 / (len(inner) * spread.item() or math.inf)
        patch = cv2.addWeighted(inner, gain, inner, 0, -gain * mean.item(), dtype=cv2.CV_32F)
        return cls(frame, time, head, patch.ravel())

    def correlation(self, other: Glimpse) -> float:
        return float(self.patch.dot(other.patch))

    def changed_share(self, picture: Picture, settings: Settings) -> float:
        """How much of the place where this head was looks different in `picture`."""
        changed = changes(self.head, cut_head(picture, self.frame), least_change(self.head, settings))
        return cv2.countNonZero(changed) / self.head.size


class Sighting(NamedTuple):
    """A glimpse, and the vector that says who it shows."""

    glimpse: Glimpse
    vector: Floats

    @classmethod
    def of(cls, embedding: Embedding, picture: Picture, glimpse: Glimpse) -> Sighting:
        return cls(glimpse, embedding(picture, glimpse.frame, glimpse.head))

    @classmethod
    def at(cls, embedding: Embedding, picture: Picture, frame: Similarity, time: float) -> Sighting:
        return cls.of(embedding, picture, Glimpse.of(picture, frame, time))

    @property
    def frame(self) -> Similarity:
        return self.glimpse.frame

    @property
    def time(self) -> float:
        return self.glimpse.time


def vectors_of(sightings: Sequence[Sighting]) -> Floats:
    return np.array([sighting.vector for sighting in sightings])


def likeness(ones: Floats, others: Floats) -> float:
    """That of the nearest pair from two faces' vectors, (n, size) each.

    Each vector is first pulled halfway to the mean of its face's, which cancels what is accidental.
    """
    ones, others = (unit(vectors + unit(vectors.sum(axis=0))) for vectors in map(unit, (ones, others)))
    return float(ones.dot(others.T).max())


def most_varied(vectors: Floats, spared: int = 0) -> list[int]:
    """The indices of those to keep: the last `spared`, and those that are least like an earlier one."""
    redundancy = np.tril(vectors.dot(vectors.T), -1).max(axis=1)
    redundancy[len(vectors) - spared :] = 0
    return sorted(redundancy.argsort(kind="stable")[: limits.MAX_SIGHTINGS].tolist())
