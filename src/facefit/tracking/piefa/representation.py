"""The part-based representation (PIEFA, section 3.2)."""

import numpy as np

from facefit.arrays import Floats, Points, to_pairs
from facefit.tracking.piefa.prior import Prior


def represent(prior: Prior, shapes: Points, features: Floats) -> Floats:
    """X, with one A for each shape: every landmark's coordinates, times ρ, beside its features.

    shapes: (n_shapes, n_points), in the face's own coordinates.
    features: (n_shapes, n_points, n_features).
    Returns (n_shapes, n_points, 2 + n_axes), centred as the training faces were.
    """
    looks = np.einsum("laf,klf->kla", prior.axes, features)
    return np.concatenate([prior.balance * to_pairs(shapes), looks], axis=2) - prior.centre
