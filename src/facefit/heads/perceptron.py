"""Small dense layers, run in NumPy."""

from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, expect_shape


@dataclass(frozen=True, eq=False)
class Linear:
    """weights: (n_inputs, n_outputs)."""

    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        expect_shape("a layer's weights", self.weights, None, len(self.bias))

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.weights + self.bias


def run_layers(layers: tuple[Linear, ...], inputs: Floats) -> Floats:
    """A perceptron: (..., n_inputs) -> (..., n_outputs), with a softplus between each layer and the next."""
    for layer in layers[:-1]:
        inputs = np.logaddexp(layer(inputs), 0)
    return layers[-1](inputs)
