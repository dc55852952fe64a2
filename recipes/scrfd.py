"""SCRFD-2.5G (Guo et al., 2022), the detector's teacher, run by PyTorch on pictures of any size."""

from pathlib import Path
from typing import NamedTuple

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor
from torch.nn import functional

STRIDES = 8, 16, 32
N_FEATURES = 64
_N_ANCHORS = 2  # At each cell.


class Level(NamedTuple):
    """What it says at one stride. Cell (row, column) lies at the pixel `stride` times as far.

    odds: (n, anchors, rows, columns). reaches: (n, anchors * 4, rows, columns), in strides to the box's left,
    top, right and bottom. features: (n, N_FEATURES, rows, columns), which both are made from.
    """

    odds: Tensor
    reaches: Tensor
    features: Tensor


class Scrfd:
    def __init__(self, path: Path, device: torch.device) -> None:
        graph = onnx.load(path).graph
        self._dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._nodes = {node.output[0]: node for node in graph.node}
        self._weights = {
            tensor.name: torch.tensor(to_array(tensor)).to(device, self._dtype)
            for tensor in graph.initializer
        }
        # Each level ends with three maps that are transposed: of odds, of boxes and of points.
        ends = [node.input[0] for node in graph.node if node.op_type == "Transpose"]
        self._levels = [
            (odds, reaches, self._nodes[odds].input[0])
            for odds, reaches in zip(ends[::3], ends[1::3], strict=True)
        ]

    @torch.no_grad()
    def __call__(self, grey: Tensor, n_levels: int = len(STRIDES)) -> list[Level]:
        """grey: (n, height, width), whose sides are multiples of 32."""
        colour = ((grey - 127.5) / 128).to(self._dtype)[:, None].expand(-1, 3, -1, -1)
        values = self._weights | {"images": colour.contiguous(memory_format=torch.channels_last)}
        return [
            Level(*(self._value(name, values).float() for name in names)) for names in self._levels[:n_levels]
        ]

    def detect(self, grey: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
        """One picture's boxes, (n, 4) as x0, y0, x1, y1, and their scores. A face may have several."""
        padded = functional.pad(grey, (0, -grey.shape[1] % STRIDES[-1], 0, -grey.shape[0] % STRIDES[-1]))
        boxes, scores = [], []
        for stride, level in zip(STRIDES, self(padded[None]), strict=True):
            anchors, rows, columns = (level.odds[0].sigmoid() > threshold).nonzero().T
            reaches = level.reaches[0].unflatten(0, (_N_ANCHORS, 4))[anchors, :, rows, columns]
            cells = torch.column_stack([columns, rows])
            boxes.append(stride * torch.hstack([cells - reaches[:, :2], cells + reaches[:, 2:]]))
            scores.append(level.odds[0, anchors, rows, columns].sigmoid())
        return torch.cat(boxes), torch.cat(scores)

    def _value(self, name: str, values: dict[str, Tensor]) -> Tensor:
        """Work out one of the graph's tensors, with all that it needs, and keep them in `values`."""
        if name not in values:
            node = self._nodes[name]
            inputs = node.input[:1] if node.op_type == "Resize" else node.input
            values[name] = _operate(node, *(self._value(used, values) for used in inputs))
        return values[name]


def _operate(node: onnx.NodeProto, maps: Tensor, *others: Tensor) -> Tensor:
    """This model's poolings all halve a map, and its resizings double one."""
    match node.op_type:
        case "Conv":
            settings = {attribute.name: attribute.ints for attribute in node.attribute}
            return functional.conv2d(maps, *others, settings["strides"][0], settings["pads"][0])
        case "Relu":
            return maps.relu()
        case "Add":
            return maps + others[0]
        case "Mul":
            return maps * others[0]
        case "MaxPool":
            return functional.max_pool2d(maps, 2)
        case "AveragePool":
            return functional.avg_pool2d(maps, 2)
        case "Resize":
            return functional.interpolate(maps, scale_factor=2.0)
    raise ValueError(f"SCRFD should have no {node.op_type} node")
