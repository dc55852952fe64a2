"""What covers a face, and how far a fit of it is then to be trusted."""

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.kernels import mean_of
from facefit.tracking.parts import Parts


def stand_out(excess: Floats, parts: Parts) -> Floats:
    """How many times the others' the group-sparse errors around each point are: (n_parts,) -> (n_points,).

    excess: the errors as multiples of the person's usual ones. Noise and blur raise all of them alike.
    """
    return np.exp(parts.to_points.dot(np.log(excess))) * min(mean_of(1 / excess), 1)


def revise_visibility(visibility: Floats, errors: Floats) -> Floats:
    """Divide the odds that each point is visible by how far its `errors` stand out."""
    return visibility / (visibility + (1 - visibility) * np.maximum(errors, 1))


class Occlusion:
    """cover: (n_points,), from 0 to 1. seen: (n_parts,), the weight that this leaves to each patch.
    share_seen: the mean of that.

    visibility: (n_points,), by the cascade, which takes a fringe or a beard for a cover too.
    errors: (n_points,), how far the person's stand out, as they do in a new expression too. A point is
        covered where both say so. With no errors to ask, the cascade must say so twice.
    """

    def __init__(self, visibility: Floats, errors: Floats | None, parts: Parts) -> None:
        self._settings, hidden = parts.settings, 1 - visibility
        self.cover = hidden * (
            hidden if errors is None else 1 / (1 + np.square(parts.settings.outlier / errors))
        )
        self.seen = np.square(1 - parts.to_parts.dot(self.cover)) + np.float32(1e-3)
        self.share_seen = min(mean_of(self.seen), 1)
        self._variances = np.square(self.cover) / parts.settings.cover**3
        # An aligner moves all points together, so what covers some drags on the others too.
        self._drag = (mean_of(self.cover) / parts.settings.cover) ** 2

    def trust(self, blur: float, contrast: float, confidence: float) -> tuple[float, Floats]:
        """The share of a clear fit's precision that this frame's has, as a whole and at each point."""
        faults = (
            self._drag + (blur / self._settings.blur) ** 2 + (self._settings.dim / (contrast + 1e-6)) ** 2
        )
        variance = (1 + faults) / (confidence + 1e-6)
        return 1 / variance, 1 / (variance + self._variances)

    def fill_in(self, fitted: Points, trust: Floats, usual: Points) -> tuple[Points, Floats]:
        """Blend a fit with the person's `usual` shape where it is covered. All are (n_points,)."""
        extra = self._settings.cover * np.square(self.cover)
        return fitted + extra / (trust + extra) * (usual - fitted), trust + extra
