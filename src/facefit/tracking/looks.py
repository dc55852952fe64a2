"""A part-based subspace of pixels: PIEFA's decomposition over it, and PO-CR's steps with it projected out."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.crop import AREA, PATCH
from facefit.tracking.kernels import kernel, mean_of, sweep
from facefit.tracking.parts import Parts
from facefit.tracking.settings import Settings

# Central differences along a patch's rows, which leave out its first and last column.
_ACROSS = np.tile(np.array([0, *[0.5] * (PATCH - 2), 0], np.float32), PATCH)


class Match(NamedTuple):
    """One shape's `patches` as X = UC + E.

    codes: (n_looks,), C.
    errors: (n_parts,), the mean square of each part of E, plus `Settings.floor`.
    weights: (n_parts,), how much each part counts.
    """

    patches: Floats
    codes: Floats
    errors: Floats
    weights: Floats

    @property
    def explained(self) -> float:
        """The share of a part that UC accounts for, on average."""
        energies = np.vecdot(self.patches, self.patches) / AREA
        return 1 - mean_of(self.errors / np.maximum(energies, self.errors))


class Looks:
    """vectors: (n_parts, n_looks, AREA), U."""

    def __init__(self, vectors: Floats, settings: Settings) -> None:
        self.vectors, self._settings = vectors, settings
        n_parts, n_looks, _ = vectors.shape
        # Each part's inner products. The last row and column are those of the patch being decomposed.
        self.grams = np.zeros((n_parts, n_looks + 1, n_looks + 1), np.float32)
        self.grams[:, :-1, :-1] = vectors @ vectors.transpose(0, 2, 1)

    def decompose(self, patches: Floats, seen: Floats) -> Match:
        """Find C such that few parts have any error to speak of (PIEFA, Eq. 9).

        seen: (n_parts,), the weight that each part has beforehand.
        """
        settings, errors, weights = self._settings, np.empty_like(seen), seen.copy()
        model = self.vectors, self.grams, settings.ridge, settings.floor, settings.outlier
        return Match(patches, _decompose(patches, seen, *model, errors, weights), errors, weights)

    def step(
        self, match: Match, parts: Parts, precision: Floats, parameters: Floats
    ) -> tuple[Floats, Floats]:
        """A step of the shape with the looks projected out (PO-CR, Eqs. 7 and 8), and its covariance.

        precision: (n_modes, n_modes), of a prior on the shape. parameters: how far from that it already is.
        """
        n_looks, size = len(match.codes), len(match.codes) + len(parameters)
        system, settings = np.zeros((size, size + 1), np.float32), self._settings
        model = self.vectors, self.grams, settings.ridge, parts.site_modes, settings.face
        _add_pixels(match.patches, match.codes, match.weights, *model, system)
        _solve_with_prior(precision, parameters, system)
        return system[n_looks:, -1], system[n_looks:, n_looks:-1]


@kernel
def _decompose(
    patches: Floats,
    seen: Floats,
    vectors: Floats,
    grams: Floats,
    ridge: float,
    floor: float,
    outlier: float,
    errors: Floats,
    weights: Floats,
) -> Floats:
    """Two rounds of reweighted least squares. Returns C, and leaves the last `errors` and `weights`."""
    n_parts, n_looks, _ = vectors.shape
    for part in range(n_parts):
        for look in range(n_looks + 1):
            vector, total = vectors[part, look] if look < n_looks else patches[part], np.float32(0)
            for i in range(AREA):
                total += vector[i] * patches[part, i]
            grams[part, look, n_looks] = grams[part, n_looks, look] = total
    # Long loops over whole matrices are the quickest.
    rows, outer = grams.reshape(n_parts, -1), np.empty(grams[0].size, np.float32)
    flat = np.empty(len(outer), np.float32)
    system = flat.reshape(n_looks + 1, -1)
    for _ in range(2):
        for i in range(len(flat)):
            flat[i] = 0
        for part in range(n_parts):
            for i in range(len(flat)):
                flat[i] += weights[part] * rows[part, i]
        for look in range(n_looks):
            system[look, look] += AREA * ridge
        sweep(system, n_looks)
        # The last row is now -C, so with a 1 after it, it takes a part's inner products to its error.
        system[n_looks, n_looks], precision, count = 1, 0.0, 0.0
        for row in range(n_looks + 1):
            for column in range(n_looks + 1):
                outer[np.uintp(row * (n_looks + 1) + column)] = system[n_looks, row] * system[n_looks, column]
        for part in range(n_parts):
            total = np.float32(0)
            for i in range(len(flat)):
                total += outer[i] * rows[part, i]
            errors[part] = abs(total) / AREA + floor
            precision, count = precision + seen[part] / errors[part], count + seen[part]
        for part in range(n_parts):
            excess = errors[part] * precision / (count * outlier)
            weights[part] = seen[part] / (errors[part] * (1 + excess * excess))
    for look in range(n_looks):
        outer[look] = system[look, n_looks]
    return outer[:n_looks]


@kernel
def _add_pixels(
    patches: Floats,
    codes: Floats,
    weights: Floats,
    vectors: Floats,
    grams: Floats,
    ridge: float,
    modes: Floats,
    face: int,
    system: Floats,
) -> None:
    """Gauss-Newton's equations, for a change of the codes and then of the shape, with the gradients of UC."""
    n_looks, n_modes, last = len(codes), modes.shape[2], len(system)
    work = np.zeros((4, AREA), np.float32)  # UC, its two gradients, and E.
    for part in range(len(patches)):
        for i in range(AREA):
            work[0, i] = 0
        for look in range(n_looks):
            for i in range(AREA):
                work[0, i] += codes[look] * vectors[part, look, i]
        for i in range(AREA - 2):
            work[1, i + 1] = (work[0, i + 2] - work[0, i]) * _ACROSS[i + 1] * np.float32(face)
        for i in range(AREA - 2 * PATCH):
            work[2, i + PATCH] = (work[0, i + 2 * PATCH] - work[0, i]) * np.float32(face / 2)
        weight = weights[part] / np.float32(AREA)
        xx = xy = yy = xe = ye = np.float32(0)
        for i in range(AREA):
            x, y, e = work[1, i], work[2, i], patches[part, i] - work[0, i]
            xx, xy, yy, xe, ye, work[3, i] = xx + x * x, xy + x * y, yy + y * y, xe + x * e, ye + y * e, e
        for look in range(n_looks):
            x = y = e = np.float32(0)
            for i in range(AREA):
                value = weight * vectors[part, look, i]
                x, y, e = x + value * work[1, i], y + value * work[2, i], e + value * work[3, i]
            for other in range(n_looks):
                system[look, other] += weight * grams[part, look, other]
            for mode in range(n_modes):
                system[look, np.uintp(n_looks + mode)] -= x * modes[part, 0, mode] + y * modes[part, 1, mode]
            system[look, last] += e
        for mode in range(n_modes):
            x, y, row = weight * modes[part, 0, mode], weight * modes[part, 1, mode], np.uintp(n_looks + mode)
            system[row, last] -= xe * x + ye * y
            x, y = xx * x + xy * y, xy * x + yy * y
            for other in range(n_modes):
                system[row, np.uintp(n_looks + other)] += (
                    x * modes[part, 0, other] + y * modes[part, 1, other]
                )
    for look in range(n_looks):
        system[look, look] += ridge
        system[look, last] -= ridge * codes[look]
        for other in range(n_looks, last):
            system[other, look] = system[look, other]


@kernel
def _solve_with_prior(precision: Floats, parameters: Floats, system: Floats) -> None:
    """Eliminating the codes, which come first, is what projects them out."""
    last = len(system)
    first = last - len(parameters)
    for mode in range(len(parameters)):
        for other in range(len(parameters)):
            system[first + mode, first + other] += precision[mode, other]
            system[first + mode, last] -= precision[mode, other] * parameters[other]
    sweep(system, last)
