"""What covers a face, and how far a fit of it is then to be trusted."""

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.kernels import mean_of
from facefit.tracking.parts import Parts


class Occlusion:
    """cover: (n_points,), from 0 to 1. seen: (n_parts,), the weight that this leaves to each patch.

    visibility: (n_points,), by the cascade, which takes a fringe or a beard for a cover too.
    excess: (n_parts,), the group-sparse errors as multiples of the person's usual ones, which a new
        expression raises too. A point is covered where both say so. With no errors to ask, the cascade
        must say so twice.
    """

    def __init__(self, visibility: Floats, excess: Floats | None, parts: Parts) -> None:
        self._settings, cover = parts.settings, 1 - visibility
        if excess is None:
            cover *= cover
        else:
            common = max(1 / mean_of(1 / excess), 1)  # Noise and blur raise all errors alike.
            around = np.exp(parts.to_points.dot(np.log(excess)))
            cover /= 1 + np.square(self._settings.outlier * common / around)
        self.visibility = visibility if excess is None else visibility * (1 - cover)
        self.cover, self.seen = cover, np.square(1 - parts.to_parts.dot(cover)) + np.float32(1e-3)
        self._variances = np.square(cover) / self._settings.cover**3
        # An aligner moves all points together, so what covers some drags on the others too.
        self._drag = (mean_of(cover) / self._settings.cover) ** 2

    def trust(self, blur: float, contrast: float, confidence: float) -> tuple[float, Floats]:
        """The share of a clear fit's precision that this frame's has, as a whole and at each point."""
        settings = self._settings
        variance = (
            1 + self._drag + (blur / settings.blur) ** 2 + (settings.dim / (contrast + 1e-6)) ** 2
        ) / (confidence + 1e-6)
        return 1 / variance, 1 / (variance + self._variances)

    def fill_in(self, fitted: Points, trust: Floats, usual: Points) -> tuple[Points, Floats]:
        """Blend a fit with the person's `usual` shape where it is covered. All are (n_points,)."""
        extra = self._settings.cover * np.square(self.cover)
        return fitted + extra / (trust + extra) * (usual - fitted), trust + extra
