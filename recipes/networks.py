"""The networks, which differ only in their widths."""

from typing import Any, NamedTuple

from torch import nn

from recipes.layers import BLOCK, SIGNED, Layer

CHANNELS = 16  # Of a descriptor's map.


class Widths(NamedTuple):
    """down: the channels of each layer, level by level. Each level has half the cells a side of the last.

    up: the same on the way back, where each level takes in its counterpart from the way down.
    pooled: the channels of a layer that sees the whole of the coarsest level, and gives the summary.
    linear: the outputs of a last linear map: of the summary if there is one, or else of each cell.
    """

    down: tuple[tuple[int, ...], ...]
    up: tuple[tuple[int, ...], ...] = ()
    pooled: int = 0
    linear: int = 0


FACE = Widths(((64,), (64,) * 3, (128,) * 3, (128,) * 2), ((64,), (64, 32), (32, CHANNELS)), 256, 96)
REGION = Widths(((32,), (48, 48), (64, 64)), ((32,), (16, CHANNELS)), 96, 48)
# 128 numbers whose direction is the identity, and its offset.
IDENTITY = Widths(((64,), (64,) * 3, (128,) * 3), pooled=384, linear=129)
# For each cell: a face logit, the offset to its centre, its log size, and its roll's cosine and sine.
DETECTOR = Widths(((32,), (64, 64), (128,) * 3), ((64, 64),), linear=6)
GATE = Widths(((32,), (32,) * 4), linear=1)


class Network(nn.Module):
    """side: of its crop, if it has a summary. Its layers stand in the order that they run, for `restore`."""

    def __init__(self, widths: Widths, side: int | None = None) -> None:
        super().__init__()
        self.side, self.down, self.up = side, nn.ModuleList(), nn.ModuleList()
        n_in = BLOCK**2
        for level, channels in enumerate(widths.down):
            first = Layer(n_in, channels[0], stride=2 if level else 1)
            self.down.append(nn.Sequential(first, *map(Layer, channels, channels[1:])))
            n_in = channels[-1]
        for channels, fine in zip(widths.up, widths.down[-2::-1], strict=False):
            self.up.append(
                nn.Sequential(Layer(n_in + fine[-1], channels[0], 1), *map(Layer, channels, channels[1:]))
            )
            n_in = channels[-1]
        self.pooled = nn.Sequential()
        if side:
            cells = side // BLOCK >> len(widths.down) - 1
            self.pooled.append(Layer(widths.down[-1][-1], widths.pooled, cells, padded=False))
            if widths.up:
                self.up[-1][-1].floor = SIGNED
        self.n_summary = widths.linear or widths.pooled
        self.linear = nn.Linear(widths.pooled or n_in, widths.linear) if widths.linear else None

    def flow(self, ops: Any, grey: Any) -> dict[str, Any]:
        levels = [ops.blocks(grey)]
        for layers in self.down:
            levels.append(ops.apply(layers, levels[-1]))
        dense = levels[-1]
        for layers, fine in zip(self.up, levels[-2::-1], strict=False):
            dense = ops.apply(layers, ops.join(fine, dense))
        if not self.side:
            return {"cells": ops.read(dense, self.linear)}
        outputs = {"map": ops.read(dense)} if self.up else {}
        return outputs | {"summary": ops.read(ops.apply(self.pooled, levels[-1]), self.linear)}
