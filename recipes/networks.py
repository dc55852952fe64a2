"""The networks. Each declares its layers in the order that they run, which is how `restore` finds them."""

from typing import Any

from torch import nn

from recipes.layers import BLOCK, SIGNED, Layer

CHANNELS = 16  # Of a descriptor's map.


class FaceDescriptor(nn.Module):
    """A crop of 128 pixels goes down to 4x4 for the summary, and back up to 32x32 for the map."""

    def __init__(self) -> None:
        super().__init__()
        self.down32 = nn.Sequential(Layer(16, 64))
        self.down16 = nn.Sequential(Layer(64, 64, stride=2), Layer(64, 64), Layer(64, 64))
        self.down8 = nn.Sequential(Layer(64, 128, stride=2), Layer(128, 128), Layer(128, 128))
        self.down4 = nn.Sequential(Layer(128, 128, stride=2), Layer(128, 128))
        self.up8 = nn.Sequential(Layer(256, 64, 1))
        self.up16 = nn.Sequential(Layer(128, 64, 1), Layer(64, 32))
        self.up32 = nn.Sequential(Layer(96, 32, 1), Layer(32, CHANNELS, floor=SIGNED))
        self.pooled = nn.Sequential(Layer(128, 256, 4))
        self.linear = nn.Linear(256, 96)

    def flow(self, ops: Any, grey: Any) -> dict[str, Any]:
        at32 = ops.apply(self.down32, ops.blocks(grey))
        at16 = ops.apply(self.down16, at32)
        at8 = ops.apply(self.down8, at16)
        dense = at4 = ops.apply(self.down4, at8)
        for up, fine in ((self.up8, at8), (self.up16, at16), (self.up32, at32)):
            dense = ops.apply(up, ops.join(fine, dense))
        return {"map": ops.read(dense), "summary": ops.read(ops.apply(self.pooled, at4), self.linear)}


class RegionDescriptor(nn.Module):
    """The same in small, for the crop of an eye or the mouth. Its map has a cell for every 4x4 pixels."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(Layer(16, 32), Layer(32, 32))
        self.middle = nn.Sequential(Layer(32, 64, stride=2), Layer(64, 64))
        self.coarse = nn.Sequential(Layer(64, 64, stride=2), Layer(64, 64))
        self.up_middle = nn.Sequential(Layer(128, 32, 1))
        self.up_fine = nn.Sequential(Layer(64, 32, 1), Layer(32, CHANNELS, floor=SIGNED))
        self.pooled = nn.Sequential(Layer(64, 128, side // BLOCK // 4, padded=False))
        self.linear = nn.Linear(128, 48)

    def flow(self, ops: Any, grey: Any) -> dict[str, Any]:
        fine = ops.apply(self.fine, ops.blocks(grey))
        middle = ops.apply(self.middle, fine)
        coarse = ops.apply(self.coarse, middle)
        dense = ops.apply(self.up_fine, ops.join(fine, ops.apply(self.up_middle, ops.join(middle, coarse))))
        return {"map": ops.read(dense), "summary": ops.read(ops.apply(self.pooled, coarse), self.linear)}


class Detector(nn.Module):
    """For each cell: a face logit, the offset to its centre, its log size, and its roll's cosine and sine."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = nn.Sequential(Layer(16, 32))
        self.down8 = nn.Sequential(Layer(32, 64, stride=2), Layer(64, 64))
        self.down16 = nn.Sequential(Layer(64, 128, stride=2), Layer(128, 128), Layer(128, 128))
        self.up8 = nn.Sequential(Layer(192, 64, 1), Layer(64, 64))
        self.linear = nn.Linear(64, 6)

    def flow(self, ops: Any, grey: Any) -> dict[str, Any]:
        at8 = ops.apply(self.down8, ops.apply(self.down4, ops.blocks(grey)))
        return {
            "cells": ops.read(ops.apply(self.up8, ops.join(at8, ops.apply(self.down16, at8))), self.linear)
        }
