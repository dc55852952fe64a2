"""Measures of labelled shapes, before there is a model of them."""

import numpy as np

from facefit.arrays import Floats, Points, to_pairs
from facefit.geometry.similarity import Similarity


def tight_transform(points: Points) -> Similarity:
    """The upright transform of the box around `points`.

    A thin box counts as a quarter as wide as it is long.
    """
    low, high = to_pairs(points).min(axis=0), to_pairs(points).max(axis=0)
    sides = np.maximum(high - low, (high - low).max() / 4)
    return Similarity(complex(np.sqrt(sides.prod())), complex(*(low + high) / 2))


def shape_correlations(shapes: Points) -> Floats:
    """Each of (n_shapes, n_points)'s correlation with their typical form, however it is placed: 0 to 1."""
    forms = shapes - shapes.mean(axis=1, keepdims=True)
    forms /= np.linalg.norm(forms, axis=1, keepdims=True)
    typical = np.linalg.eigh(forms.T @ forms.conj())[1][:, -1]
    return np.abs(forms @ typical.conj())
