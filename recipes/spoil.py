"""Cut and spoil a batch of crops on any device: warps, covers, poor light, blur, noise and compression.

Crops are (n, side, side) floats from 0 to 255. Places are complex, x + iy. What differs from crop to crop is
(n, 1, 1). Nothing here waits for a GPU, or needs facefit.
"""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_JPEG_BLOCK = 8
# The brightness and contrast of `facefit.descriptors.learned.standardise`.
_MEAN, _SPREAD, _SPREAD_FLOOR = 120.0, 36.0, 2.0


class Dice:
    """Random numbers, one for each of `n` crops: (n, 1, 1)."""

    def __init__(self, n: int, device: torch.device) -> None:
        self.n, self.device = n, device

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(self.n, 1, 1, device=self.device).uniform_(low, high)

    def normal(self, spread: float = 1) -> Tensor:
        return torch.empty(self.n, 1, 1, device=self.device).normal_(0, spread)

    def chance(self, probability: float | Tensor) -> Tensor:
        return self.uniform() < probability

    def index(self, length: int) -> Tensor:
        """(n,), from 0 to under `length`."""
        return torch.randint(length, (self.n,), device=self.device)

    def in_square(self, reach: float = 1) -> Tensor:
        return torch.complex(self.uniform(-reach, reach), self.uniform(-reach, reach))

    def complex_normal(self, spread: float = 1) -> Tensor:
        return torch.complex(self.normal(spread), self.normal(spread))

    def smooth_noise(self, cells: int, side: int) -> Tensor:
        """(n, side, side), with a spread of nearly 1, and about `cells` bumps a side."""
        spread = _interpolation(cells, side, self.device)
        return spread @ torch.randn(self.n, cells, cells, device=self.device) @ spread.T


class Photos:
    """Grey photos of any sizes in one tensor, each at `n_levels` octaves.

    sizes: (n_photos,), each one's width + i height.
    """

    def __init__(self, photos: Sequence[np.ndarray], device: torch.device, n_levels: int = 1) -> None:
        levels = [list(photos)]
        while len(levels) < n_levels:
            levels.append([_halved(photo) for photo in levels[-1]])
        every = [photo for level in levels for photo in level]
        shapes = torch.tensor([photo.shape for photo in every], device=device)
        areas = shapes.prod(1)
        self._pixels = torch.from_numpy(np.concatenate([photo.ravel() for photo in every])).to(device)
        self._layout = torch.column_stack([areas.cumsum(0) - areas, shapes]).view(n_levels, len(photos), 3)
        self.sizes = torch.complex(shapes[: len(photos), 1].float(), shapes[: len(photos), 0].float())

    def __len__(self) -> int:
        return len(self.sizes)

    def sample(self, index: Tensor, places: Tensor, step: Tensor | None = None) -> Tensor:
        """Bilinear samples of the photos `index`, (n,), at `places`, (n, rows, columns) in their pixels.

        A photo's edge is repeated beyond it.
        step: (n, 1, 1), the distance between neighbouring places. The photo is halved until it is under 2.
        """
        level = torch.zeros_like(index)
        if step is not None:
            level = step.flatten().log2().floor().clamp(0, len(self._layout) - 1).long()
            places = (places + (0.5 + 0.5j)) * (0.5**level).view(-1, 1, 1) - (0.5 + 0.5j)
        start, height, width = self._layout[level, index].T[..., None, None]
        x = places.real.clamp(min=0).minimum(width - 1)
        y = places.imag.clamp(min=0).minimum(height - 1)
        left, top = x.floor().minimum(width - 2), y.floor().minimum(height - 2)
        first = start + top.long() * width + left.long()
        across = x - left
        upper, lower = (
            self._pixels[row].float().lerp(self._pixels[1:][row].float(), across)
            for row in (first, first + width)
        )
        return upper.lerp(lower, y - top)

    def scenery(self, dice: Dice, side: int) -> Tensor:
        """Random pieces of random photos, at any roll."""
        index = dice.index(len(self))
        sizes = self.sizes[index].view(-1, 1, 1)
        centre = torch.complex(sizes.real * dice.uniform(0.25, 0.75), sizes.imag * dice.uniform(0.25, 0.75))
        turn = torch.polar(dice.uniform(-1.8, 0.4).exp(), dice.uniform(0, math.tau))
        return self.sample(index, centre + turn * lattice(side, dice.device))


@cache
def lattice(side: int, device: torch.device) -> Tensor:
    """The pixels of a square, measured from its centre: (side, side)."""
    line = torch.arange(side, device=device) - (side - 1) / 2
    return torch.complex(*torch.meshgrid(line, line, indexing="xy"))


def rotation(angle: Tensor) -> Tensor:
    return torch.complex(angle.cos(), angle.sin())


def resample(crops: Tensor, places: Tensor) -> Tensor:
    """Bilinear samples of each crop at its `places`, (n, rows, columns) in pixels from its centre."""
    grid = torch.view_as_real(places * (2 / crops.shape[-1]))
    return functional.grid_sample(crops[:, None], grid, padding_mode="border", align_corners=False)[:, 0]


def bend(dice: Dice, side: int, amount: float | Tensor) -> Tensor:
    """Moves to add to `lattice`: a smooth warp by about `amount` of the side, and a stretch."""
    warp = torch.complex(dice.smooth_noise(5, side), dice.smooth_noise(5, side)) * side
    stretch = dice.complex_normal(4) * lattice(side, dice.device).conj()
    return (warp + stretch) * amount


def cover(
    crops: Tensor, patches: Tensor, centre: Tensor, radii: Tensor, shown: Tensor
) -> tuple[Tensor, Tensor]:
    """Paste a box or a blob of each patch where `shown`. Returns the crops, and the masks from 0 to 1.

    centre: in pixels from the crop's. radii: the half width + i the half height, before a random roll.
    """
    dice, side = Dice(len(crops), crops.device), crops.shape[-1]
    local = (lattice(side, crops.device) - centre) * rotation(dice.uniform(0, math.tau) * dice.chance(0.7))
    across, down = local.real.abs() / radii.real, local.imag.abs() / radii.imag
    blob = across.hypot(down) + dice.smooth_noise(8, side) * dice.uniform(0, 0.25)
    distance = torch.where(dice.chance(0.45), across.maximum(down), blob)
    sharpness = radii.real.minimum(radii.imag) * dice.uniform(0.3, 1.2)
    masks = ((1 - distance) * sharpness + 0.5).clamp(0, 1) * shown
    # Hands are smooth, and about as bright as the face.
    hands = _means(crops) * dice.uniform(0.6, 1.4) + (patches - _means(patches)) * dice.uniform(0, 0.7)
    return crops.lerp(torch.where(dice.chance(0.4), hands, patches), masks), masks


def relight(crops: Tensor) -> Tensor:
    """Another gamma and exposure, soft or hard shadows, and sometimes dim or hazy light."""
    dice, side = Dice(len(crops), crops.device), crops.shape[-1]
    light = (crops.clamp(0.3, 255) / 255) ** dice.normal(0.25).exp()
    shading = dice.smooth_noise(4, side)
    shading = torch.where(dice.chance(0.2), (8 * shading).tanh(), shading)
    light = light * (shading * dice.uniform(0, 0.35) * dice.chance(0.5) + dice.normal(0.15)).exp()
    dim = (dice.uniform(-2.3, 0) * dice.chance(0.2)).exp()
    haze = 150 * (1 - dim) * dice.uniform(-1, 1).clamp(min=0)
    return light.clamp(max=1) * (255 * dim) + haze


def blur(crops: Tensor, length: Tensor, reach: int = 5) -> Tensor:
    """A Gaussian blur, round for bad focus or long for motion.

    length: its longer radius in pixels, where 0 leaves a crop sharp. reach: of the kernel, in pixels.
    """
    dice = Dice(len(crops), crops.device)
    local = lattice(2 * reach + 1, crops.device) * rotation(dice.uniform(0, math.tau))
    along, across = local.real / (0.2 + length), local.imag / (0.2 + length * dice.uniform(0, 0.9))
    kernels = (-(along**2 + across**2) / 2).flatten(1).softmax(1).view(-1, 1, *local.shape[1:])
    padded = functional.pad(crops[None], (reach,) * 4, mode="replicate")
    return functional.conv2d(padded, kernels, groups=len(crops))[0]


def compress(crops: Tensor, step: Tensor) -> Tensor:
    """Round each block's cosine transform, as JPEG does. step: of the lowest frequency; 16 is quality 50.

    The crops' side is a multiple of 8.
    """
    cosines, coarseness = _block_transform(crops.shape[-1], crops.device)
    steps = step.clamp(min=0.01) * coarseness
    return cosines.T @ ((cosines @ crops @ cosines.T / steps).round() * steps) @ cosines


def record(crops: Tensor, shrink: Tensor | None = None) -> Tensor:
    """As a camera would have them: often noisy, sometimes compressed, and in whole grey levels.

    shrink: it has this many times fewer pixels a side, from 1 up. The crops come back at their own size.
    """
    dice, places = Dice(len(crops), crops.device), lattice(crops.shape[-1], crops.device)
    if shrink is not None:
        # The small picture lies in the middle of the square. Each of its pixels averages four samples.
        corners = [(shrink - 1) / 3 * corner for corner in (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)]
        crops = sum(resample(crops, places * shrink + corner) for corner in corners) / len(corners)
    contrast = (crops.std((1, 2), keepdim=True) / 50).clamp(max=1).sqrt()
    grain = 12 * contrast * dice.uniform(-1, 1).clamp(min=0) ** 2
    crops = crops + grain * torch.randn_like(crops)
    crops = compress(crops, contrast * dice.uniform(3, 28) * dice.chance(0.3)).clamp(0, 255).round()
    return crops if shrink is None else resample(crops, places / shrink)


def standardise(crops: Tensor) -> Tensor:
    """Bring the middle half of each crop to the brightness and contrast that facefit does."""
    margin = crops.shape[-1] // 4
    spread, mean = torch.std_mean(
        crops[:, margin:-margin, margin:-margin], (1, 2), correction=0, keepdim=True
    )
    return ((crops - mean) * (_SPREAD / (spread + _SPREAD_FLOOR)) + _MEAN).clamp(0, 255).round()


def _means(crops: Tensor) -> Tensor:
    return crops.mean((1, 2), keepdim=True)


def _halved(photo: np.ndarray) -> np.ndarray:
    """Average each 2x2 block. A photo that would have a side under 2 pixels stays as it is."""
    rows, columns = photo.shape[0] // 2, photo.shape[1] // 2
    if min(rows, columns) < 2:
        return photo
    return cv2.resize(photo[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


@cache
def _interpolation(cells: int, side: int, device: torch.device) -> Tensor:
    """(side, cells): the weights of cubic interpolation."""
    weights = cv2.resize(np.eye(cells, dtype=np.float32), (cells, side), interpolation=cv2.INTER_CUBIC)
    return torch.from_numpy(weights).to(device)


@cache
def _block_transform(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The cosine transform of each block of a line, and how coarsely each frequency is rounded."""
    block = torch.from_numpy(cv2.dct(np.eye(_JPEG_BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS).T)
    frequencies = torch.arange(side) % _JPEG_BLOCK
    coarseness = 0.7 + 0.45 * (frequencies + frequencies[:, None])
    return torch.block_diag(*[block] * (side // _JPEG_BLOCK)).to(device), coarseness.to(device)
