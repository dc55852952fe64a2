"""Draw glasses on a batch of crops: dark and mirrored lenses, which hide the eyes, and clear ones with glare.

Shapes are as in `spoil`. eyes: (n, 2, 1), their middles in pixels from the crop's centre. face: its size.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from recipes.spoil import Dice, lattice


class Glasses(NamedTuple):
    """lenses, rims: masks from 0 to 1. down: from -1 at the lenses' top to 1 at their bottom."""

    lenses: Tensor
    rims: Tensor
    down: Tensor


def shape_glasses(dice: Dice, side: int, eyes: Tensor, face: float, heights: tuple[float, float]) -> Glasses:
    """heights: the range of a lens's half height, in face sizes."""
    apart = eyes[:, 1:] - eyes[:, :1]
    distance = apart.abs() + 1e-3
    half_height = face * dice.uniform(*heights)
    half_width = distance * dice.uniform(0.36, 0.46) + 0.015 * face
    local = (lattice(side, dice.device) - eyes.mean(1, keepdim=True)) * apart.conj() / distance
    local = local + dice.complex_normal(0.012 * face)
    outwards = (local.real.abs() - distance * dice.uniform(0.5, 0.56)) / half_width
    down = local.imag / half_height - dice.uniform(0.05, 0.4)
    teardrop = outwards - dice.uniform(0, 0.3) * down.clamp(min=0)
    squareness = dice.uniform(2, 4)
    radius = (teardrop.abs() ** squareness + down.abs() ** squareness) ** (1 / squareness)
    outside = (radius - 1) * half_height  # In pixels.
    thickness = face * (0.002 + 0.014 * dice.uniform() ** 2)
    bar = ((down + dice.uniform(0.3, 0.7)) * half_height).abs()
    on_bar = (outside > 0) & (outwards < dice.uniform(1, 1.6))
    rims = thickness - torch.where(on_bar, torch.minimum(bar, outside), outside.abs())
    return Glasses((0.5 - outside).clamp(0, 1), (rims + 0.5).clamp(0, 1), down.clamp(-1, 1))


def dark_glasses(crops: Tensor, scenery: Tensor, eyes: Tensor, face: float) -> tuple[Tensor, Tensor]:
    """The crops, and the masks of their lenses. scenery: what the lenses reflect."""
    dice, side = Dice(len(crops), crops.device), crops.shape[-1]
    glasses = shape_glasses(dice, side, eyes, face, (0.1, 0.2))
    passed = dice.uniform(0, 0.4) * (1 + dice.uniform(0, 0.5) * glasses.down)
    # A flat lens is easy to tell from an eye, so most have shapes in them.
    shapes = _normalised(scenery) * dice.uniform() + dice.smooth_noise(14, side) * dice.uniform()
    reflected = dice.uniform(0.03, 0.45) * (1 + 0.8 * (shapes * dice.uniform(0.3, 2)).tanh())
    lenses = (crops * passed + reflected * crops.mean((1, 2), keepdim=True)).clamp(max=255)
    return _with_rims(dice, crops.lerp(lenses, glasses.lenses), glasses), glasses.lenses


def clear_glasses(crops: Tensor, scenery: Tensor, eyes: Tensor, face: float) -> Tensor:
    """scenery: its brightest parts are the glare."""
    dice, side = Dice(len(crops), crops.device), crops.shape[-1]
    glasses = shape_glasses(dice, side, eyes, face, (0.06, 0.14))
    bright = (_normalised(scenery) - dice.uniform(0, 1.5)) * dice.uniform(0.5, 4)
    glare = bright.clamp(0, 1) * dice.uniform(0, 0.7) + 0.15 * dice.uniform() ** 3
    lenses = (crops * dice.uniform(0.8, 1)).lerp(dice.uniform(170, 255), glare)
    return _with_rims(dice, crops.lerp(lenses, glasses.lenses), glasses)


def _normalised(scenery: Tensor) -> Tensor:
    spread, mean = torch.std_mean(scenery, (1, 2), keepdim=True)
    return (scenery - mean) / (spread + 1)


def _with_rims(dice: Dice, crops: Tensor, glasses: Glasses) -> Tensor:
    return crops.lerp(255 * dice.uniform() ** 3, glasses.rims * dice.uniform(0.5, 1.5).clamp(max=1))
