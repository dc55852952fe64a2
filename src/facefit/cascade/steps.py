"""The linear maps that a cascade is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.descriptors.base import Views
from facefit.geometry.shape_model import ShapeModel


@runtime_checkable
class Step(Protocol):
    def __call__(self, views: Views, shapes: Points) -> Points:
        """Move `shapes`, (n_shapes, n_points) in face coordinates, towards their faces. See `Views.sample`."""


@dataclass(frozen=True, eq=False)
class LinearStep:
    """p <- p C + R I(s(p)) + b (PO-CR, Eqs. 11 and 12, in which C is the identity and b is -R A0).

    weights: (n_parameters, n_points * n_features), R.
    bias: (n_parameters,), b.
    carry: (n_parameters, n_parameters), C. It lets a step pull an unlikely shape towards the mean.
    """

    shape: ShapeModel
    weights: Floats
    bias: Floats
    carry: Floats

    def __post_init__(self) -> None:
        n = self.shape.n_parameters
        expect_shape("a step's weights", self.weights, n, None)
        expect_shape("a step's bias", self.bias, n)
        expect_shape("a step's carry", self.carry, n, n)

    def __call__(self, views: Views, shapes: Points) -> Points:
        return self.move(views.sample(shapes).reshape(len(shapes), -1), shapes)

    def move(self, features: Floats, shapes: Points) -> Points:
        """The step, given I(s): (n_shapes, n_points * n_features)."""
        # Dot products, unlike a matrix product, never start the BLAS library's threads.
        update = np.vecdot(features[:, None], self.weights)
        kept, constant = self._folded
        update += shapes.view(np.float32).dot(kept)
        return update.dot(self.shape.basis).view(np.complex64) + constant

    @cached_property
    def _folded(self) -> tuple[Floats, Points]:
        """Encoding and C as one matrix, and the shape that all constant terms add up to."""
        origin = self.shape.encode(np.zeros_like(self.shape.mean))
        kept = np.einsum("pc,pq->cq", self.shape.basis, self.carry)  # BLAS rounds by its number of threads.
        return kept, self.shape.decode(origin @ self.carry + self.bias)[None]


@dataclass(frozen=True, eq=False)
class Guess:
    """A first shape from the descriptor's summary alone. weights: (n_parameters, n_summary)."""

    shape: ShapeModel
    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        expect_shape("the guess's weights", self.weights, self.shape.n_parameters, None)
        expect_shape("the guess's bias", self.bias, self.shape.n_parameters)

    def __call__(self, summaries: Floats) -> Points:
        """(n, n_summary) -> (n, n_points)."""
        matrix, constant = self._folded
        return summaries.dot(matrix).view(np.complex64) + constant

    @cached_property
    def _folded(self) -> tuple[Floats, Points]:
        """From the summary straight to the shape."""
        return np.einsum("pc,ps->sc", self.shape.basis, self.weights), self.shape.decode(self.bias)[None]
