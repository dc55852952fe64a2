"""What covers a face, and how far a fit of it is then to be trusted."""

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.parts import Parts


class Occlusion:
    """cover: (n_points,), from 0 to 1. seen: (n_parts,), the weight that this leaves to each patch.

    visibility: (n_points,), by the model, which takes a fringe or a beard for a cover too.
    excess: (n_parts,), the group-sparse errors as multiples of the person's usual ones, which a new
        expression raises too. A point is covered where both say so.
    """

    def __init__(self, visibility: Floats, excess: Floats | None, parts: Parts) -> None:
        self._settings = settings = parts.settings
        cover = np.maximum(1 - visibility / settings.vis, 0)
        if excess is not None:
            common = max(
                np.sort(excess)[int(len(excess) * settings.q)], 1
            )  # Noise and blur raise all errors alike.
            cover /= 1 + (settings.cb * common / np.exp(parts.to_points.dot(np.log(excess)))) ** 2
        self.cover, self.seen = cover, (1 - parts.to_parts.dot(cover)) ** settings.covp + 1e-3
        self.share = sum(cover.tolist()) / len(cover)

    def trust(self, blur: float, confidence: float) -> tuple[float, Floats]:
        """The share of its usual precision that a fit keeps, as a whole and at each point.

        An aligner moves all points together, so what covers some drags on the others too.
        """
        settings = self._settings
        doubt = 1 + (blur / settings.blur) ** 2 + (self.share / settings.cover) ** 2
        doubt += (settings.unsure * max(settings.confident - confidence, 0)) ** 2
        return 1 / doubt, 1 / (doubt + (settings.local * self.cover / settings.cover) ** 2)
