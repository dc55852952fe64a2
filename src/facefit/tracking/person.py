"""The person's own model: PIEFA's personalised subspace (its section 3.5), made of their pixels."""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.crop import AREA, Crop
from facefit.tracking.looks import Looks, Match
from facefit.tracking.parts import Parts


class Person:
    """`looks` holds key looks, each a mean of similar frames, and then the ways that blur changes them."""

    def __init__(self, parts: Parts) -> None:
        self._parts, settings = parts, parts.settings
        self._settings = settings
        nd = settings.nd
        self._streaks = np.concatenate(
            [r * np.exp(1j * np.pi * (np.arange(nd) + h) / nd) for r, h in ((2, 0.5), (4, 0))]
        ).astype(np.complex64)
        self._reach = np.abs(self._streaks) ** 2 / 16
        self._vectors = np.zeros((settings.n_parts, settings.n_keys + 2 * nd, AREA), np.float32)
        self._counts = np.zeros(settings.n_keys)
        self._usual = self._settled = np.full(settings.n_parts, settings.floor, np.float32)
        self._n = 0

    def learn(self, crop: Crop, shape: Points, match: Match | None, weight: float, elapsed: float) -> None:
        settings, vectors, n_keys = self._settings, self._vectors, len(self._counts)
        sites = self._parts.sites(shape)
        self._counts *= math.exp(-elapsed / settings.memory)
        key = self._free_key()
        self._counts[key] = weight
        rate = np.float32(weight / self._counts.sum())
        vectors[:, key] = patches = crop.patches(sites)
        offsets = self._streaks / crop.face
        ahead, behind = (crop.patches((sites[:, None] + o).ravel()) for o in (offsets, -offsets))
        changes = (ahead + behind).reshape(len(sites), -1, AREA) / 2 - patches[:, None]
        vectors[:, n_keys:] += rate * (changes - vectors[:, n_keys:])
        self.looks = Looks(vectors, settings)
        if match is not None:
            self._n += 1
            self._usual += max(1 / self._n, settings.usual * weight) * (
                match.errors + settings.floor - self._usual
            )

    def excess(self, match: Match) -> Floats:
        """Each part's error, as a multiple of its usual one."""
        return (match.errors + self._settings.floor) / self._usual

    def surprise(self, match: Match) -> float:
        return _mean(self.excess(match))

    def change(self, match: Match) -> float:
        """The same, against the last errors that the cascade accounted for."""
        return _mean((match.errors + self._settings.floor) / self._settled)

    def settle(self, match: Match) -> None:
        self._settled = np.maximum((match.errors + self._settings.floor) * self._settings.settle, self._usual)

    def blur(self, match: Match) -> float:
        """The variance of the blur that the codes amount to, in squared half patches."""
        n_keys = len(self._counts)
        gain = max(sum(match.codes[:n_keys].tolist()), 0.05)
        return max(float(match.codes[n_keys:].dot(self._reach)) / gain, 0)

    def _free_key(self) -> int:
        """If none is free, merge the two whose mean loses least (Ward's criterion)."""
        counts, n_keys = self._counts, len(self._counts)
        if not counts.all():
            return int(counts.argmin())
        gram = self.looks.grams.sum(axis=0)[:n_keys, :n_keys]
        squares = gram.diagonal()
        losses = (squares + squares[:, None] - 2 * gram) * (
            counts * counts[:, None] / (counts + counts[:, None])
        )
        np.fill_diagonal(losses, np.inf)
        kept, freed = divmod(int(losses.argmin()), n_keys)
        counts[kept] += counts[freed]
        self._vectors[:, kept] += float(counts[freed] / counts[kept]) * (
            self._vectors[:, freed] - self._vectors[:, kept]
        )
        return freed


def _mean(values: Floats) -> float:
    return sum(values.tolist()) / len(values)  # For so few, Python is quicker than NumPy.
