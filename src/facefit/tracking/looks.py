"""A part-based subspace of pixels: PIEFA's decomposition over it, and PO-CR's steps with it projected out."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.crop import AREA, PATCH
from facefit.tracking.kernels import kernel, sweep
from facefit.tracking.parts import Parts
from facefit.tracking.settings import Settings

# Central differences along a patch's rows, which leave out its first and last column.
_ACROSS = np.tile(np.array([0, *[0.5] * (PATCH - 2), 0], np.float32), PATCH)


class Match(NamedTuple):
    """One shape's patches as X = UC + E. All but C, `codes`, have a row for each part.

    errors: the mean square of each part of E. energies: that of X.
    weights: how much each part counted.
    """

    patches: Floats
    codes: Floats
    errors: Floats
    weights: Floats
    energies: Floats

    @property
    def explained(self) -> float:
        """The share of a part that UC accounts for, on average."""
        return 1 - sum(np.minimum(self.errors / (self.energies + 1e-6), 1).tolist()) / len(self.errors)


class Looks:
    """vectors: (n_parts, n_looks, AREA), U. ridge: (n_looks,), what each code's square costs."""

    def __init__(self, vectors: Floats, settings: Settings) -> None:
        self.vectors, self._settings = vectors, settings
        self._ridge = np.full(
            vectors.shape[1], settings.ridge if vectors.shape[1] > 1 else settings.fridge, np.float32
        )
        self._ridge[settings.n_keys :] *= settings.bridge
        n_parts, n_looks, _ = vectors.shape
        # Each part's inner products. The last row and column are those of the patch being decomposed.
        self.grams = np.empty((n_parts, n_looks + 1, n_looks + 1), np.float32)
        self.grams[:, :-1, :-1] = vectors @ vectors.transpose(0, 2, 1)

    def decompose(self, patches: Floats, seen: Floats) -> Match:
        """PIEFA's Eq. 9. seen: (n_parts,), the weight that each part starts with."""
        settings, size = self._settings, self.grams.shape[1]
        system, (errors, weights) = np.empty((size, size), np.float32), np.empty((2, len(seen)), np.float32)
        _decompose(
            patches,
            self.vectors,
            self.grams,
            self._ridge,
            seen,
            settings.floor,
            settings.outlier,
            np.empty(size * size, np.float32),
            system,
            errors,
            weights,
        )
        return Match(patches, system[:-1, -1].copy(), errors, weights, self.grams[:, -1, -1] / AREA)

    def project_out(self, match: Match, parts: Parts) -> Floats:
        """[H | g] of the step over the shape's modes (PO-CR, Eqs. 7 and 8): (n_modes, n_modes + 1)."""
        n_looks = len(self._ridge)
        size = n_looks + len(parts.modes)
        system, work = np.zeros((size, size + 1), np.float32), np.zeros((4, AREA), np.float32)
        _normal_equations(
            *match[:2],
            match.weights,
            self.vectors,
            self.grams,
            self._ridge,
            parts.site_modes,
            self._settings.face,
            work,
            system,
        )
        sweep(system, n_looks)
        return system[n_looks:, n_looks:]


@kernel
def _decompose(
    patches: Floats,
    vectors: Floats,
    grams: Floats,
    ridge: Floats,
    seen: Floats,
    floor: float,
    outlier: float,
    work: Floats,
    system: Floats,
    errors: Floats,
    weights: Floats,
) -> None:
    """Two rounds of reweighted least squares, which leave C in the last column of `system`."""
    n_parts, n_looks, _ = vectors.shape
    for part in range(n_parts):
        weights[part] = seen[part]
        for look in range(n_looks + 1):
            vector, total = vectors[part, look] if look < n_looks else patches[part], np.float32(0)
            for i in range(AREA):
                total += vector[i] * patches[part, i]
            grams[part, look, n_looks] = grams[part, n_looks, look] = total
    # Long loops over whole matrices are the quickest.
    flat, rows, outer = system.reshape(-1), grams.reshape(n_parts, -1), work
    for _ in range(2):
        for i in range(len(flat)):
            flat[i] = 0
        for part in range(n_parts):
            for i in range(len(flat)):
                flat[i] += weights[part] * rows[part, i]
        for look in range(n_looks):
            system[look, look] += AREA * ridge[look]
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
            errors[part] = abs(total) / AREA
            precision, count = precision + seen[part] / (errors[part] + floor), count + seen[part]
        for part in range(n_parts):
            error = errors[part] + floor
            excess = error * precision / (count * outlier)
            weights[part] = seen[part] / (error * (1 + excess * excess))


@kernel
def _normal_equations(
    patches: Floats,
    codes: Floats,
    weights: Floats,
    vectors: Floats,
    grams: Floats,
    ridge: Floats,
    modes: Floats,
    face: int,
    work: Floats,
    system: Floats,
) -> None:
    """Gauss-Newton's, for a change of the codes and then of the shape, with the gradients of UC."""
    n_looks, n_modes, last = len(codes), modes.shape[2], len(system)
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
        system[look, look] += ridge[look]
        system[look, last] -= ridge[look] * codes[look]
        for other in range(n_looks, last):
            system[other, look] = system[look, other]
