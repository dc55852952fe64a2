"""Layers that train in floats and run in 8-bit integers.

Every activation is clamped to 0..6, so all share one scale and none needs calibrating. Weights are rounded
to 7 bits while they train: x86 processors without VNNI add pairs of products in 16 bits, and 8 overflow.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

CEILING = 6.0
WEIGHT_LEVELS = 63
GREY_ZERO, GREY_STEP = 128, 1 / 48  # A network's input is (grey - GREY_ZERO) * GREY_STEP.
BLOCK = 4  # The first layer takes each square of this many pixels a side as channels.
SIGNED = -127 * CEILING / 255  # The floor of a layer whose output has either sign.


class Layer(nn.Module):
    """Convolution, batch normalisation and a clamp to `floor`..`floor + CEILING`.

    frozen: the normalisation keeps its statistics, as it must in a restored network, which has lost them.
    """

    def __init__(
        self, n_in: int, n_out: int, size: int = 3, stride: int = 1, floor: float = 0, padded: bool = True
    ) -> None:
        super().__init__()
        self.stride, self.padding, self.floor = stride, int(padded and size == 3), floor
        self.weight = nn.Parameter(torch.randn(n_out, n_in, size, size) / (n_in * size * size) ** 0.5)
        self.norm = nn.BatchNorm2d(n_out, momentum=0.03)
        self.frozen = torch.tensor(False)  # No buffer, as to read one on a GPU would wait for it.

    def get_extra_state(self) -> Tensor:
        return self.frozen

    def set_extra_state(self, state: Tensor) -> None:
        self.frozen.copy_(state)

    def rounded(self) -> tuple[Tensor, Tensor]:
        """The weights as whole numbers, and each output channel's step."""
        step = self.weight.detach().abs().amax((1, 2, 3), keepdim=True) / WEIGHT_LEVELS
        return (self.weight.detach() / step).round(), step

    def folded(self) -> tuple[Tensor, Tensor]:
        """The normalisation as a gain and a bias for each output channel."""
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return gain, self.norm.bias - gain * self.norm.running_mean

    def forward(self, maps: Tensor) -> Tensor:
        weight = self.weight + (torch.mul(*self.rounded()) - self.weight.detach())
        if self.training and not self.frozen:
            maps = self.norm(functional.conv2d(maps, weight, None, self.stride, self.padding))
        else:
            gain, bias = self.folded()
            maps = functional.conv2d(maps, weight * gain.view(-1, 1, 1, 1), bias, self.stride, self.padding)
        return functional.hardtanh_(maps, self.floor, self.floor + CEILING)


def _has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)


class Eager:
    """Runs a network's `flow` in PyTorch. `export.Graph` has the same methods, and writes ONNX instead."""

    def blocks(self, grey: Tensor) -> Tensor:
        """grey: (n, height, width)."""
        blocks = functional.pixel_unshuffle((grey[:, None].float() - GREY_ZERO) * GREY_STEP, BLOCK)
        return blocks.contiguous(memory_format=torch.channels_last)

    def apply(self, layers: nn.Sequential, maps: Tensor) -> Tensor:
        """Training is in bfloat16 where that is fast. It is about as coarse as the 8 bits of the graph."""
        with torch.autocast(maps.device.type, torch.bfloat16, layers.training and _has_bfloat16(maps.device)):
            return layers(maps)

    def join(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """Stack the channels of `fine` and of `coarse`, which is half its size."""
        return torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1)

    def read(self, maps: Tensor, linear: nn.Linear | None = None) -> Tensor:
        """Leave the integers: (n, height, width, channels), through `linear` if it is given."""
        cells = maps.permute(0, 2, 3, 1).float()
        return cells if linear is None else linear(cells)
