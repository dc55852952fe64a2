"""The person's own model: PIEFA's personalised subspace (its section 3.5), made of their pixels."""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.crop import AREA, PATCH, Crop
from facefit.tracking.kernels import mean_of
from facefit.tracking.looks import Looks, Match
from facefit.tracking.parts import Parts

# A blur is a mix of shifted copies. These lie on two hexagons, half a patch and a quarter away; the second
# six mirror the first. In half patches.
_SHIFTS = (np.resize([0.5, 1], 12) * np.exp(1j * np.pi / 6 * np.arange(12))).astype(np.complex64)
_N_BLURS = len(_SHIFTS) // 2
_SQUARED_SHIFTS = np.abs(_SHIFTS[:_N_BLURS]) ** 2


class Person:
    """looks: key looks, each a mean of similar frames, and then the ways that blur changes their mean.
    shape: (n_points,), their mean shape in face coordinates.
    quality: the mean trust in the frames that they were learned from.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts, self._settings, self.quality = parts, parts.settings, 0.0
        n_parts, n_keys = parts.settings.n_parts, parts.settings.n_keys
        self.looks = Looks(np.zeros((n_parts, n_keys + _N_BLURS, AREA), np.float32), parts.settings)
        self._weights, self._sharpness = np.zeros(n_keys), 0.0
        self._usual = self._settled = np.full(n_parts, parts.settings.floor, np.float32)
        self._n_matches, self.shape = 0, np.zeros(len(parts.refined), np.complex64)

    def learn(self, crop: Crop, shape: Points, seen: Floats, trust: float, elapsed: float) -> None:
        """Make a key of the patches at `shape`, `elapsed` seconds after the last.

        seen: (n_parts,). What is not seen of a part is taken from the earlier keys' mean.
        """
        vectors, n_keys, sites = self.looks.vectors, len(self._weights), self._parts.sites(shape)
        self._weights *= math.exp(-elapsed / self._settings.memory)
        patches = known = crop.patches(sites)
        if self._weights.any():
            known = np.float32(self._weights / self._weights.sum()) @ vectors[:, :n_keys]
        key = self._free_key()
        self._weights[key], vectors[:, key] = trust, known + seen[:, None] * (patches - known)
        rate = trust / sum(self._weights.tolist())
        self.quality += rate * (trust - self.quality)
        self._sharpness += rate * (_sharpness(patches) - self._sharpness)
        self.shape = self.shape + rate * (self._parts.frame(shape).inverse()(shape) - self.shape)
        places = sites[:, None] + _SHIFTS * (PATCH / 2 / crop.face)
        copies = crop.patches(places.ravel()).reshape(len(sites), 2, _N_BLURS, AREA)
        changes = (copies[:, 0] + copies[:, 1]) / 2 - patches[:, None]
        vectors[:, n_keys:] += rate * (changes - vectors[:, n_keys:])
        self.looks = Looks(vectors, self._settings)

    def expect(self, match: Match, usual: bool) -> None:
        """Note the errors of a frame that the cascade has fitted. usual: it was a clear one."""
        if usual:
            self._n_matches += 1
            rate = 1 / min(self._n_matches, self._settings.n_keys)
            self._usual = self._usual + rate * (match.errors - self._usual)
        self._settled = np.sqrt(np.maximum(match.errors, self._usual) * self._usual)

    def excess(self, match: Match) -> Floats:
        """Each part's error, as a multiple of its usual one."""
        return match.errors / self._usual

    def is_surprised(self, match: Match) -> bool:
        """Whether the errors are well above the usual ones, and those of the cascade's last frame."""
        return mean_of(match.errors / self._settled) > self._settings.surprising

    def blur(self, match: Match) -> float:
        """The variance of the blur that the codes amount to, in squared half patches."""
        n_keys = len(self._weights)
        # Keys that explain little of the frame say little of its blur.
        gain = max(sum(match.codes[:n_keys].tolist()), 1)
        blur = float(match.codes[n_keys:].dot(_SQUARED_SHIFTS)) / gain
        if 2 * blur > self._settings.blur:  # A look that is merely new is best matched by a blurred one too.
            blur = min(blur, 1 - _sharpness(match.patches) / self._sharpness)
        return max(blur, 0)

    def _free_key(self) -> int:
        """If none is free, merge the two whose mean loses least (Ward's criterion)."""
        weights, vectors, n_keys = self._weights, self.looks.vectors, len(self._weights)
        if not weights.all():
            return int(weights.argmin())
        products = self.looks.grams.sum(axis=0)[:n_keys, :n_keys]
        distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
        losses = distances * (weights * weights[:, None] / (weights + weights[:, None]))
        np.fill_diagonal(losses, np.inf)
        kept, freed = divmod(int(losses.argmin()), n_keys)
        weights[kept] += weights[freed]
        vectors[:, kept] += float(weights[freed] / weights[kept]) * (vectors[:, freed] - vectors[:, kept])
        return freed


def _sharpness(patches: Floats) -> float:
    """The energy of the gradients, as a share of the patches' own."""
    grids = patches.reshape(-1, PATCH, PATCH)
    down, across = grids[:, 1:] - grids[:, :-1], grids[..., 1:] - grids[..., :-1]
    return float(np.vdot(down, down) + np.vdot(across, across) + 1) / float(np.vdot(patches, patches) + 1)
