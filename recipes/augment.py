"""Random changes of geometry and light, for whole batches. Nothing here waits for the GPU."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from facefit.descriptors import learned
from recipes.atlas import Atlas


def uniform(n: int, low: float, high: float) -> Tensor:
    return torch.rand(n) * (high - low) + low


def chance(n: int, probability: float) -> Tensor:
    return (torch.rand(n) < probability).float()


def draw(cumulative: Tensor, n: int) -> Tensor:
    """n indices, given the running sum of their weights."""
    return torch.searchsorted(cumulative, torch.rand(n) * cumulative[-1]).clamp(max=len(cumulative) - 1)


def lattice(side: int) -> Tensor:
    """The pixels of a square, measured from its centre: (1, side, side, 2)."""
    line = torch.arange(side) - (side - 1) / 2
    return torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)[None]


def turning(scale: Tensor, angle: Tensor) -> Tensor:
    """(n, 2, 2) matrices that scale and rotate."""
    cos, sin = scale * angle.cos(), scale * angle.sin()
    return torch.stack([cos, -sin, sin, cos], -1).view(-1, 2, 2)


def stretching(spread: Tensor, sign: Tensor) -> Tensor:
    """(n, 2, 2) matrices that stretch and shear by about `spread`, and mirror where `sign` is -1."""
    stretch, shear = (torch.randn(2, len(sign)) * spread).unbind()
    return torch.stack([sign * (1 + stretch), sign * shear / 2, shear / 2, 1 - stretch], -1).view(-1, 2, 2)


def transform(matrix: Tensor, shift: Tensor, points: Tensor) -> Tensor:
    """Apply (n, 2, 2) and (n, 2) to points (n or 1, ..., 2)."""
    shape = (len(matrix), *[1] * (points.ndim - 2), 2)
    moved = torch.addcmul(shift.view(shape), points[..., :1], matrix[..., 0].reshape(shape))
    return torch.addcmul(moved, points[..., 1:], matrix[..., 1].reshape(shape))


def untransform(matrix: Tensor, shift: Tensor, points: Tensor) -> Tensor:
    """Undo `transform`, for points (n, m, 2)."""
    a, b, c, d = matrix.flatten(1).unbind(1)
    inverse = torch.stack([d, -b, -c, a], -1).view(-1, 2, 2) / (a * d - b * c).view(-1, 1, 1)
    return transform(inverse, torch.zeros_like(shift), points - shift[:, None])


def smooth_noise(n: int, channels: int, cells: int, side: int) -> Tensor:
    coarse = functional.interpolate(torch.randn(n, channels, cells, cells), size=16, mode="bicubic")
    return functional.interpolate(coarse, size=side, mode="bilinear")


def read_at(maps: Tensor, places: Tensor) -> Tensor:
    """Read maps (n, c, h, w) at places (n, m, 2), which run from -1 to 1 across them -> (n, m, c)."""
    samples = functional.grid_sample(maps, places[:, None], padding_mode="border", align_corners=False)
    return samples[:, :, 0].transpose(1, 2)


def scenery(atlas: Atlas, photos: Tensor, n: int, side: int) -> Tensor:
    """Random pieces of `photos`: (n, 1, side, side)."""
    chosen = photos[torch.randint(len(photos), (n,))]
    step = uniform(n, -1.8, 0.4).exp()
    centre = atlas.sizes[chosen] * (0.25 + 0.5 * torch.rand(n, 2))
    return atlas.sample(chosen, transform(turning(step, uniform(n, 0, 6.3)), centre, lattice(side)), step)


def cover(crops: Tensor, patches: Tensor, centres: Tensor, radii: Tensor) -> tuple[Tensor, Tensor]:
    """Paste boxes and blobs from `patches` over the crops. Also returns the mask.

    centres: (n, 2), in pixels from a crop's centre. radii: (n, 2), in pixels.
    """
    n, side = len(crops), crops.shape[-1]
    angle = uniform(n, 0, 6.3) * chance(n, 0.7)
    matrix = turning(torch.ones(n), angle) / radii[..., None]
    u, v = transform(matrix, -(matrix * centres[:, None]).sum(-1), lattice(side)).abs().unbind(-1)
    blob = torch.hypot(u, v)[:, None] + smooth_noise(n, 1, 8, side) * _each(uniform(n, 0, 0.25))
    distance = torch.where(_each(chance(n, 0.45)) > 0, torch.maximum(u, v)[:, None], blob)
    mask = ((1 - distance) * _each(radii.amin(1) * uniform(n, 0.3, 1.2)) + 0.5).clamp(0, 1)
    # Hands are smooth and about as bright as the face, so some patches are made so too.
    skin = _middle(crops).mean((2, 3), keepdim=True) * _each(uniform(n, 0.6, 1.4))
    smooth = skin + (patches - patches.mean((2, 3), keepdim=True)) * _each(uniform(n, 0, 0.7))
    return torch.lerp(crops, torch.where(_each(chance(n, 0.4)) > 0, smooth, patches), mask), mask


def degrade(crops: Tensor, blur: float) -> Tensor:
    """Change the light, blur by up to `blur` pixels, add noise, and round to bytes. 0..1 in, 0..255 out."""
    n, side = len(crops), crops.shape[-1]
    crops = crops.clamp(1e-3, 1) ** _each((torch.randn(n) * 0.28).exp())
    shading = smooth_noise(n, 1, 4, side)
    shading = torch.lerp(shading, (8 * shading).tanh(), _each(chance(n, 0.2)))
    crops = (
        crops * (shading * _each(uniform(n, 0, 0.4) * chance(n, 0.5)) + _each(torch.randn(n) * 0.15)).exp()
    )
    dim = torch.exp(uniform(n, -2.3, 0) * chance(n, 0.25))
    haze = (1 - dim) * uniform(n, 0, 0.6) * chance(n, 0.4)
    crops = torch.addcmul(_each(haze), crops.clamp(max=1), _each(dim))
    grain = uniform(n, 0, 1) ** 2 * chance(n, 0.5) * 0.05 * dim.sqrt()
    crops = _blur(torch.addcmul(crops, torch.randn_like(crops), _each(grain)), blur)
    crops = torch.addcmul(crops, torch.randn_like(crops), _each(grain * uniform(n, 0, 0.7)))
    return (crops * 255).round().clamp(0, 255)


def compress(crops: Tensor) -> Tensor:
    """Give some crops, 0..255, the blocks of JPEG and video, by rounding their 8x8 cosine terms."""
    n, side = len(crops), crops.shape[-1]
    index = torch.arange(8.0)
    cosines = functional.normalize(torch.cos(math.pi / 8 * index[:, None] * (index + 0.5)))
    basis = (cosines[:, None, :, None] * cosines[None, :, None, :]).view(64, 64)
    terms = functional.pixel_unshuffle(crops, 8).flatten(2).mT @ basis.T
    contrast = _middle(crops).std((1, 2, 3)) + 20
    step = (contrast * uniform(n, 0.05, 0.45) * chance(n, 0.2)).view(n, 1, 1) + 0.01
    step = step * (1 + (index[:, None] + index).flatten() / 6)
    blocks = ((terms / step).round() * step) @ basis
    return functional.pixel_shuffle(blocks.mT.reshape(n, 64, side // 8, side // 8), 8).round().clamp(0, 255)


def standardise(crops: Tensor) -> Tensor:
    """`facefit.descriptors.learned.standardise` for a batch."""
    spread, mean = torch.std_mean(_middle(crops), (2, 3), keepdim=True)
    gain = learned.SPREAD / (spread + learned.SPREAD_FLOOR)
    return torch.addcmul(learned.MEAN - gain * mean, crops, gain).round().clamp(0, 255)


def _blur(crops: Tensor, most: float) -> Tensor:
    """A Gaussian of its own for each crop: round for bad focus, long for motion."""
    n, reach = len(crops), math.ceil(1.6 * most)
    long = 0.2 + uniform(n, 0, most) * chance(n, 0.4)
    short = 0.2 + (long - 0.2) * uniform(n, 0, 0.8)
    matrix = turning(torch.ones(n), uniform(n, 0, 6.3)) / torch.stack([long, short], 1)[..., None]
    kernels = torch.exp(-transform(matrix, torch.zeros(n, 2), lattice(2 * reach + 1)).square().sum(-1) / 2)
    kernels = kernels / kernels.sum((1, 2), keepdim=True)
    padded = functional.pad(crops, [reach] * 4, mode="replicate").transpose(0, 1)
    return functional.conv2d(padded.contiguous(), kernels[:, None], groups=n).transpose(0, 1).contiguous()


def _middle(crops: Tensor) -> Tensor:
    margin = crops.shape[-1] // 4
    return crops[..., margin:-margin, margin:-margin]


def _each(values: Tensor) -> Tensor:
    return values.view(-1, 1, 1, 1)
