"""Take a model's 8-bit networks and linear steps back into PyTorch, so that training can go on from them."""

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import nn

from facefit.cascade.stage import Stage
from facefit.geometry.shape_model import ShapeModel
from facefit.model import Model
from recipes.export import export_shape_model
from recipes.fitter import Fitter
from recipes.layers import Layer
from recipes.parts import Part

_TYPICAL_WEIGHT = 0.05  # The root mean square that weights have after training, which learning rates assume.


@torch.no_grad()
def restore_network(network: nn.Module, graph: bytes, n_layers: int | None = None) -> None:
    """Every weight comes back exactly. Batch normalisation's statistics do not, so it is frozen.

    n_layers: take only this many of the first layers, for a network that goes on differently.
    """
    model = onnx.load_from_string(graph).graph
    constants = {tensor.name: torch.tensor(to_array(tensor)) for tensor in model.initializer}
    layers = [module for module in network.modules() if isinstance(module, Layer)]
    convolutions = [node for node in model.node if node.op_type == "QLinearConv"]
    for layer, node in zip(layers[:n_layers], convolutions[:n_layers], strict=True):
        step, kernel, scales, bias = (constants[node.input[index]] for index in (1, 3, 4, 8))
        unit = _TYPICAL_WEIGHT / kernel.float().square().mean((1, 2, 3)).sqrt()
        layer.weight.copy_(kernel * unit.view(-1, 1, 1, 1))
        layer.norm.running_mean.zero_()
        layer.norm.running_var.copy_((unit / scales) ** 2 - layer.norm.eps)
        layer.norm.weight.fill_(1)
        layer.norm.bias.copy_(bias * scales * step)
        layer.frozen.fill_(True)
    for node in () if n_layers else model.node:
        if node.op_type == "MatMul":
            network.linear.weight.copy_(constants[node.input[1]].T)
        elif node.op_type == "Add":
            network.linear.bias.copy_(constants[node.input[1]])


def stage_of(model: Model, part: Part) -> Stage | None:
    if part.whole:
        return model.cascade.stages[0]
    return next(
        (region.stage for region in model.regions if list(region.points) == part.points[: part.n_placing]),
        None,
    )


def restore_fitter(fitter: Fitter, stage: Stage) -> None:
    """The fitter may have a shape model of its own, in which the steps are then expressed."""
    restore_network(fitter.network, stage.descriptor.network.graph)
    shape, confidence = export_shape_model(fitter), stage.confidence

    def change(old: ShapeModel, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix from `old`'s parameters to the fitter's first `size`, and each one's 0 in the other."""
        return old.basis @ shape.basis[:size].T, shape.encode(old.mean)[:size], old.encode(shape.mean)

    matrix, zero, _ = change(stage.guess.shape, shape.n_parameters)
    fitter.guess.set(matrix.T @ stage.guess.weights)
    fitter.guess_bias.set(stage.guess.bias @ matrix + zero)
    for step, old in zip(fitter.steps, stage.steps, strict=True):
        matrix, zero, start = change(old.shape, len(step.bias.base))
        step.weights.set(matrix.T @ old.weights)
        step.carry.set(matrix.T @ old.carry @ matrix)
        step.bias.set((start @ old.carry + old.bias) @ matrix + zero)
    if fitter.part.whole:
        fitter.seen.set(confidence.point_weights)
        values = confidence.weights, confidence.bias, confidence.summary_weights, confidence.point_bias
    else:
        values = confidence.weights[0], confidence.bias[0], confidence.weights[1:], confidence.bias[1:]
    targets = fitter.trust, fitter.trust_bias, fitter.seen_summary, fitter.seen_bias
    for target, value in zip(targets, values, strict=True):
        target.set(value)
