"""The linear maps that a cascade is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from facefit.arrays import Floats, Points, expect_shape, float32s, to_pairs
from facefit.descriptors.base import Views
from facefit.geometry.shape_model import ShapeModel


@runtime_checkable
class Step(Protocol):
    def __call__(self, views: Views, shapes: Points) -> Points:
        """Move `shapes`, (n_shapes, n_points) in face coordinates, towards their faces."""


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
        return self.move(views.descriptor.sample(views.maps, shapes).reshape(len(shapes), -1), shapes)

    def move(self, features: Floats, shapes: Points) -> Points:
        """The step, given I(s): (n_shapes, n_points * n_features)."""
        carry, bias, descent, basis, mean = self.folded
        # A matrix product would start the BLAS library's threads, and round by the number of faces.
        parameters = np.vecdot(features[:, None], descent)
        parameters += np.matvec(carry, shapes.view(np.float32))
        parameters += bias[None]
        return (np.matvec(basis, parameters) + mean[None]).view(np.complex64)

    @cached_property
    def folded(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The step as s <- basis (carry s + bias + R I(s)) + mean, for a shape held as x0, y0, x1, ...

        Returns carry, bias, R, basis and mean. Encoding the shape is folded into the first two.
        """
        origin = self.shape.encode(np.zeros_like(self.shape.mean))
        carry = np.einsum("pc,pq->qc", self.shape.basis, self.carry)  # BLAS rounds by its number of threads.
        bias = origin @ self.carry + self.bias
        descent = np.require(self.weights, np.float32, ["C", "W"])
        mean = to_pairs(self.shape.mean).ravel()
        return float32s(carry), float32s(bias), descent, float32s(self.shape.basis.T), float32s(mean)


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
        matrix, bias = self.folded
        return (np.matvec(matrix, summaries) + bias).view(np.complex64)

    @cached_property
    def folded(self) -> tuple[Floats, Floats]:
        """The matrix and the bias that lead from a summary straight to the shape's x0, y0, x1, ..."""
        matrix = np.einsum("pc,ps->cs", self.shape.basis, self.weights)
        return float32s(matrix), float32s(to_pairs(self.shape.decode(self.bias)).ravel())
