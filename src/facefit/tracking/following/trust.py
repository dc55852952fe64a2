"""What covers a face, and how far the cascade's fit of it is then to be trusted."""

from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.tracking.following.parts import Parts

COVERED = 3.4  # A point whose errors stand out by this factor is half believed to be covered.
# Each of these adds as much again to the variance of a whole fit.
HARMFUL_BLUR = 0.075  # A blur of this variance, in squared half patches.
HARMFUL_COVER = 0.11  # This share of the points covered.
HARMFUL_CONTRAST = 4.2  # A contrast as low as this, in grey levels.
COVERED_VARIANCE = 700.0  # What a full cover adds to the variance of the point under it, likewise.
_LEAST_SEEN = 1e-3  # Of a part, so that a wholly covered face still has weights.


class Trust(NamedTuple):
    """n fits. Trust is the share of a clear fit's precision that a fit has.

    face: (n,), as a whole. points: (n, n_points).
    seen: (n, n_parts), the weight that the cover leaves to each patch. share_seen: (n,), the mean of that.
    """

    face: Floats
    points: Floats
    seen: Floats
    share_seen: Floats


def assess(
    confidence: Floats, cover: Floats, blurs: Floats | float, contrasts: Floats, parts: Parts
) -> Trust:
    """cover: (n, n_points), from 0 to 1. The others are (n,)."""
    # The cascade moves all points together, so what covers some of them drags on the others too.
    drag = np.square(_means(cover) / HARMFUL_COVER)
    faults = drag + (blurs / HARMFUL_BLUR) ** 2 + np.square(HARMFUL_CONTRAST / (contrasts + 1e-6))
    variances = (1 + faults) / (confidence + 1e-6)
    point_variances = variances[:, None] + COVERED_VARIANCE * np.square(cover)
    seen = np.square(1 - cover.dot(parts.around_parts)) + _LEAST_SEEN
    return Trust(1 / variances, 1 / point_variances, seen, _means(seen))


def standing_out(excess: Floats, parts: Parts) -> Floats:
    """How many times the others' the errors around each point are: (n, n_parts) -> (n, n_points).

    excess: the errors as multiples of the person's usual ones. Noise and blur raise all of them alike.
    """
    around = np.exp(np.log(excess).dot(parts.around_points))
    return around * np.minimum(_means(1 / excess), 1)[:, None]


def covering(visibility: Floats, errors: Floats | None) -> Floats:
    """How surely each point is covered. All are (n, n_points).

    visibility: by the cascade, which takes a fringe or a beard for a cover too.
    errors: how far the person's stand out, as they do in a new expression too. A point is covered where both
        say so. With no errors to ask, the cascade's word counts twice.
    """
    hidden = 1 - visibility
    return hidden * hidden if errors is None else hidden / (1 + np.square(COVERED / errors))


def revise_visibility(visibility: Floats, errors: Floats) -> Floats:
    """Divide the odds that each point is visible by how far its `errors` stand out."""
    return visibility / (visibility + (1 - visibility) * np.maximum(errors, 1))


def _means(values: Floats) -> Floats:
    return np.add.reduce(values, axis=1) / values.shape[1]  # `mean` takes three times as long.
