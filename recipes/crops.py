"""Batches of warped, covered and degraded face crops, for the teacher and the descriptor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from facefit.arrays import to_pairs
from facefit.geometry.scheme import IBUG_68
from recipes import augment
from recipes.atlas import Atlas
from recipes.augment import chance, read_at, transform, turning, uniform
from recipes.data import Face

SIDE, FACE = 128, 82.0  # The descriptor's crop, and the face in it, in pixels.
REACH = SIDE / FACE / 2  # From a crop's centre to its edge, in face sizes.


class Batch(NamedTuple):
    """crops: (n, 1, side, side), 0 to 255. points: (n, 68, 2) in the crop's face coordinates.

    known, visible, covered: (n, 68); `covered` is by a pasted patch or the crop's cut edge.
    """

    crops: Tensor
    points: Tensor
    known: Tensor
    visible: Tensor
    covered: Tensor


class Crops:
    """Cuts crops of `faces`, whose photos are the atlas's `photos`. `backgrounds` supply the covers."""

    def __init__(
        self,
        atlas: Atlas,
        faces: Sequence[Face],
        photos: Sequence[int],
        backgrounds: Sequence[int],
        side: int,
    ) -> None:
        self.atlas, self.side = atlas, side
        self.photos, self.backgrounds = torch.tensor(photos), torch.tensor(backgrounds)
        frames = torch.as_tensor(np.array([face.frame.matrix() for face in faces])).float()
        self.turns, self.centres = frames[..., :2].contiguous(), frames[..., 2].contiguous()
        points = np.array([face.points for face in faces])
        self.known = torch.as_tensor(np.isfinite(points)).float()
        self.points = torch.as_tensor(to_pairs(np.nan_to_num(points)))
        self.visible = torch.as_tensor(np.array([face.visible for face in faces]))
        self.mirror = torch.tensor(IBUG_68.mirror)
        self.lattice = augment.lattice(side) * (2 * REACH / side)

    def plain(self, chosen: Tensor, turns: Tensor, centres: Tensor) -> Tensor:
        """Unchanged crops through the given frames."""
        places = transform(turns, centres, self.lattice)
        return (255 * self.atlas.sample(self.photos[chosen], places, self._step(turns))).round()

    def varied(self, chosen: Tensor, slack: Tensor) -> Batch:
        """Augmented crops. slack: (n,), how badly each is placed; 1 is like a box from another detector."""
        n = len(chosen)
        sign = 1 - 2 * chance(n, 0.5)
        misplaced = turning(
            (torch.randn(n) * 0.15 * slack).clamp(-0.8, 0.8).exp(), torch.randn(n) * 0.3 * slack
        )
        turns = self.turns[chosen] @ augment.stretching(uniform(n, 0, 0.05), sign) @ misplaced
        shift = torch.randn(n, 1, 2) * 0.09 * slack[:, None, None]
        centres = transform(self.turns[chosen], self.centres[chosen], shift)[:, 0]

        warp = self._warp(n)
        places = transform(turns, centres, self.lattice + warp.permute(0, 2, 3, 1))
        unwarped = points = augment.untransform(turns, centres, self.points[chosen])
        for _ in range(5):
            points = unwarped - read_at(warp, points / REACH)

        # Some faces are cut by the picture's edge, and some are read from a copy with fewer pixels.
        size = self._step(turns) * self.side / (2 * REACH)
        room = size[:, None, None] * (0.1 + 0.6 * torch.rand(n, 2, 2) + 9 * (torch.rand(n, 2, 2) > 0.025))
        low, high = (centres - room[:, 0])[:, None], (centres + room[:, 1])[:, None]
        places = torch.clamp(places, low[:, None], high[:, None])
        cut_off = ((self.points[chosen] < low) | (self.points[chosen] > high)).any(-1)
        step = torch.maximum(self._step(turns), size / uniform(n, 20, 60) * chance(n, 0.15))
        crops = self.atlas.sample(self.photos[chosen], places, step)

        unit = self.side / (2 * REACH)
        radii = unit * (0.07 + 0.4 * torch.rand(n, 2) ** 1.3 + 0.2 * chance(n, 0.15)[:, None])
        spots = unit * (1.2 * torch.rand(n, 2) - 0.6 + 9 * chance(n, 0.6)[:, None])
        patches = augment.scenery(self.atlas, self.backgrounds, n, self.side)
        crops, mask = augment.cover(crops, patches, spots, radii)
        covered = torch.maximum(read_at(mask, points / REACH)[..., 0], cut_off.float())

        labels = torch.cat([points, torch.stack([self.known[chosen], self.visible[chosen], covered], -1)], -1)
        labels = torch.where(sign[:, None, None] < 0, labels[:, self.mirror], labels)
        known, visible, covered = labels[..., 2:].unbind(-1)
        crops = augment.degrade(crops, blur=2.4 * self.side / SIDE)
        crops = augment.compress(crops)
        return Batch(crops, labels[..., :2], known, visible * (1 - covered), covered)

    def _warp(self, n: int) -> Tensor:
        """(n, 2, side, side): another person's proportions, and a turn that moves the middle of the face."""
        distance = self.lattice.square().sum(-1)[:, None]
        depth = torch.exp(-distance / 0.25) + 0.3 * torch.exp(-distance / 0.03)
        turn = torch.randn(n, 2, 1, 1).clamp(-2, 2) * 0.035 * chance(n, 0.5).view(n, 1, 1, 1)
        proportions = augment.smooth_noise(n, 2, 6, self.side) * uniform(n, 0, 0.022).view(n, 1, 1, 1)
        return torch.addcmul(proportions, depth, turn)

    def _step(self, turns: Tensor) -> Tensor:
        return turns.square().sum((1, 2)).div(2).sqrt() * (2 * REACH / self.side)


def rarity(faces: Sequence[Face], mean: np.ndarray) -> np.ndarray:
    """A weight for each face that favours turned heads and strong expressions."""
    shapes = np.array([face.frame.inverse()(face.points) for face in faces])
    oddness = np.nanmean(np.abs(shapes - mean), axis=1) + 0.25 * np.nan_to_num(
        abs(shapes[:, 62] - shapes[:, 66])
    )
    return np.clip(oddness / np.median(oddness), 0.7, 3.0)


def eye_corner_error(points: Tensor, truth: Tensor) -> Tensor:
    """(n,), in percent of the distance between the outer eye corners."""
    return 100 * (points - truth).norm(dim=-1).mean(-1) / (truth[:, 36] - truth[:, 45]).norm(dim=-1)
