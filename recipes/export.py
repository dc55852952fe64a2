"""Write a network as an 8-bit ONNX graph, and a fitter as a stage."""

from typing import Any, NamedTuple

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from facefit.arrays import to_points
from facefit.cascade.confidence import Confidence, SummaryConfidence
from facefit.cascade.stage import Stage
from facefit.cascade.steps import Guess, LinearStep
from facefit.descriptors.learned import Learned
from facefit.geometry.shape_model import ShapeModel
from facefit.network import Network
from facefit.training.regression import to_half_precision
from recipes import networks
from recipes.fitter import GRID, SPACING, Fitter
from recipes.layers import BLOCK, CEILING, GREY_STEP, GREY_ZERO, Layer

# ONNX demands channels first. ONNX Runtime turns the graph round, and drops these transposes.
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


class Value(NamedTuple):
    """A tensor of bytes in the graph, which stand for (byte - zero) * step."""

    name: str
    channels: int
    step: float
    zero: int
    side: int | None


class Graph:
    """Records a network's `flow`, as `layers.Eager` runs it.

    side: the graph takes squares of this side, one below the other. Without it, one picture of any size.
    """

    def __init__(self, side: int | None) -> None:
        self.side = side
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator, whose inputs are names or constants."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        self.nodes.append(helper.make_node(kind, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def blocks(self, grey: str) -> Value:
        if self.side:
            rows, cells = [-1, BLOCK, self.side // BLOCK, BLOCK], [-1, *[self.side // BLOCK] * 2, BLOCK**2]
        else:
            counts = self.node("Div", self.node("Shape", grey), [BLOCK])
            rows = self.node("Gather", self.node("Concat", counts, [BLOCK], axis=0), [0, 2, 1, 2])
            cells = self.node("Concat", [1], counts, [BLOCK**2], axis=0)
        squares = self.node("Transpose", self.node("Reshape", grey, rows), perm=[0, 2, 1, 3])
        maps = self.node("Transpose", self.node("Reshape", squares, cells), perm=_CHANNELS_FIRST)
        return Value(maps, BLOCK**2, GREY_STEP, GREY_ZERO, self.side and self.side // BLOCK)

    def apply(self, layers: nn.Sequential, maps: Value) -> Value:
        for layer in layers:
            maps = self._layer(layer, maps)
        return maps

    def join(self, fine: Value, coarse: Value) -> Value:
        """Double `coarse` by copying its cells, then its rows: far faster than ONNX's Resize on bytes."""
        cells, small = (self.node("Transpose", maps.name, perm=_CHANNELS_LAST) for maps in (fine, coarse))
        wide = self.node("Concat", small, small, axis=3)
        if fine.side:
            shape = [-1, fine.side, fine.side, coarse.channels]
        else:
            shape = self.node("Concat", self.node("Shape", cells, end=3), [coarse.channels], axis=0)
        doubled = self.node("Reshape", self.node("Concat", wide, wide, axis=2), shape)
        joined = self.node("Transpose", self.node("Concat", cells, doubled, axis=3), perm=_CHANNELS_FIRST)
        return fine._replace(name=joined, channels=fine.channels + coarse.channels)

    def read(self, maps: Value, linear: nn.Linear | None = None) -> str:
        cells = self.node("Transpose", maps.name, perm=_CHANNELS_LAST)
        if maps.side:
            cells = self.node("Reshape", cells, [-1, *[maps.side] * (maps.side > 1), maps.channels])
        else:
            cells = self.node("Squeeze", cells, [0])
        cells = self.node("DequantizeLinear", cells, np.float32(maps.step), np.uint8(maps.zero))
        if linear is None:
            return cells
        return self.node(
            "Add", self.node("MatMul", cells, linear.weight.detach().numpy().T), linear.bias.detach().numpy()
        )

    def _layer(self, layer: Layer, maps: Value) -> Value:
        (whole, step), (gain, bias) = layer.rounded(), layer.folded()
        scales = (step.flatten() * gain.abs()).clamp(min=1e-7)
        bias = bias / (scales * maps.step)
        kernel = (whole * gain.sign().view(-1, 1, 1, 1)).numpy().astype(np.int8)
        out_step = CEILING / 255
        out_zero = round(-layer.floor / out_step)
        name = self.node(
            "QLinearConv",
            *(maps.name, np.float32(maps.step), np.uint8(maps.zero)),
            *(kernel, scales.numpy(), np.zeros(len(kernel), np.int8)),
            *(
                np.float32(out_step),
                np.uint8(out_zero),
                bias.round().clamp(-1e9, 1e9).numpy().astype(np.int32),
            ),
            strides=[layer.stride] * 2,
            pads=[layer.padding] * 4,
        )
        side = maps.side and (maps.side + 2 * layer.padding - kernel.shape[2]) // layer.stride + 1
        return Value(name, len(kernel), out_step, out_zero, side)

    def finish(self, outputs: list[str]) -> bytes:
        grey = helper.make_tensor_value_info("grey", TensorProto.UINT8, ["height", self.side or "width"])
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "facefit", [grey], results, self.constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
        ).SerializeToString()


@torch.no_grad()
def export_network(network: networks.Network) -> Network:
    graph = Graph(network.side)
    outputs = network.flow(graph, "grey")
    if "summary" in outputs:
        outputs["summary"] = graph.node("Reshape", outputs["summary"], [-1])
    return Network(graph.finish(list(outputs.values())), tuple(outputs))


def export_shape_model(fitter: Fitter) -> ShapeModel:
    return ShapeModel(to_points(fitter.mean.numpy()), fitter.basis.numpy())


def export_stage(fitter: Fitter) -> Stage:
    """The same computation as `fitter`, on ONNX Runtime and NumPy."""
    shape, part = export_shape_model(fitter), fitter.part
    steps = tuple(
        LinearStep(
            shape.truncated(len(step.bias.base)),
            to_half_precision(step.weights.numpy()),
            step.bias.numpy(),
            step.carry.numpy(),
        )
        for step in fitter.steps
    )
    return Stage(
        Learned(part.side, part.face, GRID, SPACING, export_network(fitter.network), batched=True),
        steps,
        Guess(shape, fitter.guess.numpy(), fitter.guess_bias.numpy()),
        _export_confidence(fitter),
    )


def _export_confidence(fitter: Fitter) -> Confidence | SummaryConfidence:
    weights, bias = fitter.trust.numpy(), fitter.trust_bias.numpy()
    summary_weights, point_bias = fitter.seen_summary.numpy(), fitter.seen_bias.numpy()
    if fitter.part.whole:
        return Confidence(weights, bias.item(), fitter.seen.numpy(), summary_weights, point_bias)
    return SummaryConfidence(np.vstack([weights, summary_weights]), np.hstack([bias, point_bias]))
