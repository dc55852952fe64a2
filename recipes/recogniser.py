"""Intel's face-reidentification-retail-0095, the teacher of identity, run by PyTorch on any device."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

SIDE, SIZE = 128, 256  # Of its crop, and of its vector.
# Where it wants the eyes, the nose's tip and the mouth's corners, in sides from its crop's top left corner.
FIVE = np.array([0.3156 + 0.4616j, 0.6826 + 0.4616j, 0.5003 + 0.6405j, 0.3495 + 0.8247j, 0.6534 + 0.8247j])


class Operator(NamedTuple):
    """A layer of OpenVINO's graph. inputs: the ids of other layers."""

    kind: str
    inputs: list[str]
    settings: dict[str, str]

    def pair(self, name: str) -> list[int]:
        return [int(number) for number in self.settings[name].split(",")]

    def __call__(self, maps: Tensor, other: Tensor | None = None) -> Tensor:
        match self.kind:
            case "Convolution":
                return functional.conv2d(maps, other, None, self.pair("strides"), self.pair("pads_begin"))
            case "GroupConvolution":
                return functional.conv2d(
                    maps, other[:, 0], None, self.pair("strides"), self.pair("pads_begin"), groups=len(other)
                )
            case "Add":
                return maps + other
            case "Multiply":
                return maps * other
            case "PReLU":
                return functional.prelu(maps, other)
            case "AvgPool":  # Each of this model's covers the whole map.
                return maps.mean((2, 3), keepdim=True)
            case "Sigmoid":
                return maps.sigmoid()
            case "Convert" | "Result":
                return maps
        raise ValueError(f"Intel's model should have no {self.kind} layer")


class Recogniser:
    """path: of the model's .xml file, with its .bin file beside it."""

    def __init__(self, path: Path, device: torch.device) -> None:
        root, weights = ElementTree.parse(path).getroot(), path.with_suffix(".bin").read_bytes()
        edges = sorted(root.iter("edge"), key=lambda edge: int(edge.get("to-port")))
        self._dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._constants: dict[str, Tensor] = {}
        self._operators: dict[str, Operator] = {}
        for layer in root.iter("layer"):
            name, kind, data = layer.get("id"), layer.get("type"), layer.find("data")
            settings = {} if data is None else data.attrib
            if kind == "Parameter":
                self._input = name
            elif kind == "Const":
                self._constants[name] = _read_constant(weights, settings).to(device, self._dtype)
            else:
                inputs = [edge.get("from-layer") for edge in edges if edge.get("to-layer") == name]
                self._operators[name] = Operator(kind, inputs, settings)
        self._last_use = {used: name for name, step in self._operators.items() for used in step.inputs}

    @torch.no_grad()
    def __call__(self, crops: Tensor) -> Tensor:
        """Grey crops, (n, SIDE, SIDE), to unit vectors, (n, SIZE)."""
        colour = crops.to(self._dtype)[:, None].expand(-1, 3, -1, -1)
        values = self._constants | {self._input: colour.contiguous(memory_format=torch.channels_last)}
        for name, operator in self._operators.items():
            values[name] = operator(*(values[used] for used in operator.inputs))
            for used in operator.inputs:
                if self._last_use[used] == name:
                    del values[used]
        return functional.normalize(values[name].flatten(1).float())


def _read_constant(weights: bytes, settings: dict[str, str]) -> Tensor:
    start = int(settings["offset"])
    values = np.frombuffer(weights[start : start + int(settings["size"])], np.float16)
    return torch.tensor(values).view([int(length) for length in settings["shape"].split(",")])
