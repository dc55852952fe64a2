"""Fine-tune a large pretrained network on the 68-point labels, and let it label every other face.

The teacher is never shipped: only its labels are used, to train the detector and the descriptor.
"""

import os

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from facefit.arrays import to_pairs, to_points
from recipes import augment, loop
from recipes.atlas import Atlas, read_photos
from recipes.crops import REACH, Crops, eye_corner_error, rarity
from recipes.data import faceless_photos, read_faces

BACKBONE = os.environ.get("FACEFIT_BACKBONE", "facebook/dinov2-small")
SIDE, PATCHES, CELLS = 224, 16, 64


class Teacher(nn.Module):
    """DINOv2 with a heat map for each point."""

    def __init__(self) -> None:
        super().__init__()
        with torch.device("cpu"):
            backbone = Dinov2Model.from_pretrained(BACKBONE).float()
        self.patches, self.layers = backbone.embeddings.patch_embeddings.projection, backbone.encoder.layer
        places = backbone.embeddings.interpolate_pos_encoding(
            torch.zeros(1, 257, 384, device="cpu"), SIDE, SIDE
        )
        self.places, self.token = nn.Parameter(places.detach().clone()), backbone.embeddings.cls_token
        self.head = nn.Sequential(
            *(nn.Conv2d(768, 512, 1), nn.PixelShuffle(2), nn.BatchNorm2d(128), nn.GELU()),
            *(nn.Conv2d(128, 256, 3, padding=1), nn.PixelShuffle(2), nn.BatchNorm2d(64), nn.GELU()),
            nn.Conv2d(64, 68, 3, padding=1),
        )
        self.seen = nn.Linear(768, 68)
        self.to(torch.get_default_device())
        self.cells = augment.lattice(CELLS).view(-1, 2) * (2 * REACH / CELLS)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """-> points (n, 68, 2), their log heat maps (n, 68, cells²), and visibility logits (n, 68)."""
        with loop.half_precision():
            tokens = self.patches(((augment.standardise(crops) - 120) / 45).expand(-1, 3, -1, -1))
            tokens = torch.cat([self.token.expand(len(crops), -1, -1), tokens.flatten(2).mT], 1) + self.places
            taps = []
            for depth, layer in enumerate(self.layers, 1):
                tokens = layer(tokens)
                if depth in (7, 12):
                    taps.append(functional.layer_norm(tokens[:, 1:], (384,)))
            grid = torch.cat(taps, -1).mT.reshape(len(crops), -1, PATCHES, PATCHES)
            heat = self.head(grid)
        heat = heat.float().flatten(2).log_softmax(-1)
        points = heat.exp() @ self.cells
        under = augment.read_at(grid.float(), points.detach() / REACH)
        return points, heat, (under * self.seen.weight).sum(-1) + self.seen.bias


def fit_frames(mean: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The least-squares frames of shapes (n, 68, 2), as matrices and centres."""
    centred = mean - mean.mean(0)
    cos = (points * centred).sum((1, 2))
    sin = (points[..., 1] * centred[:, 0] - points[..., 0] * centred[:, 1]).sum(1)
    turns = augment.turning(torch.hypot(cos, sin) / centred.square().sum(), torch.atan2(sin, cos))
    return turns, points.mean(1) - turns @ mean.mean(0)


@torch.no_grad()
def label(teacher: Teacher, crops: Crops, chosen: Tensor, mean: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Points in pixels, visibility, and the spread of six differently cut fits, in face sizes."""
    turns, centres = crops.turns[chosen], crops.centres[chosen]
    for _ in range(2):
        points = augment.transform(turns, centres, teacher(crops.plain(chosen, turns, centres))[0])
        turns, centres = fit_frames(mean, points)
    fits, seen = [], []
    for scale, angle, sign in (
        (1, 0, 1),
        (1, 0, -1),
        (0.92, 0.1, 1),
        (1.1, -0.1, 1),
        (0.95, -0.15, -1),
        (1.06, 0.15, -1),
    ):
        change = augment.turning(torch.tensor([scale]), torch.tensor([angle])) * torch.tensor([sign, 1])
        points, _, odds = teacher(crops.plain(chosen, turns @ change, centres))
        order = crops.mirror if sign < 0 else slice(None)
        fits.append(augment.transform(turns @ change, centres, points)[:, order])
        seen.append(odds.sigmoid()[:, order])
    points = torch.stack(fits).mean(0)
    spread = (torch.stack(fits) - points).norm(dim=-1).mean((0, 2)) / turns[..., 0].norm(dim=-1)
    return points, torch.stack(seen).mean(0), spread


def main() -> None:
    options = loop.arguments(__doc__, minutes=3, batch=64).parse_args()
    faces, mean_shape = read_faces(options.data)
    backgrounds = faceless_photos(options.data)
    paths = {path: i for i, path in enumerate(dict.fromkeys([*backgrounds, *(face.photo for face in faces)]))}
    photos = [paths[face.photo] for face in faces]
    crops = Crops(Atlas(read_photos(list(paths))), faces, photos, range(len(backgrounds)), SIDE)
    mean = torch.as_tensor(to_pairs(mean_shape))

    labelled = [face for face in faces if face.kind in ("300w", "merl")]
    held_out = np.array([face.held_out for face in labelled])
    is_merl = np.array([face.kind == "merl" for face in labelled])
    weights = torch.as_tensor(rarity(labelled, mean_shape) * ~held_out * np.where(is_merl, 0.45, 1)).float()
    cumulative, merl = weights.cumsum(0), torch.as_tensor(is_merl).float()
    validation = torch.as_tensor(np.flatnonzero(held_out & ~is_merl))
    teacher = Teacher()

    def losses() -> Tensor:
        chosen = augment.draw(cumulative, options.batch)
        batch = crops.varied(chosen, augment.uniform(options.batch, 0.15, 0.7))
        points, heat, odds = teacher(batch.crops)
        known, loose = batch.known, merl[chosen, None]
        # MERL-RAV's labels are off by a small shift as a whole, which is not held against the teacher.
        shift = ((points.detach() - batch.points) * known[..., None]).sum(1) / known.sum(1)[:, None]
        truth = batch.points + (loose * shift.clamp(-0.03, 0.03))[:, None]
        weight = known * (1 - 0.5 * loose)
        distance = ((points - truth).square().sum(-1) + 1e-5).sqrt()
        across, down = (
            (teacher.cells[:CELLS, 0] - truth[..., None]).square().div(-0.0015).softmax(-1).unbind(2)
        )
        surprise = -((heat.view(-1, 68, CELLS, CELLS) * across[:, :, None]).sum(-1) * down).sum(-1)
        # Only MERL-RAV says which points are hidden; elsewhere only a pasted cover is certain.
        sure = torch.maximum(loose, batch.covered).clamp(min=0.1)
        seen = functional.binary_cross_entropy_with_logits(odds, batch.visible, sure)
        return torch.stack([50 * (weight * distance).mean(), 0.3 * (weight * surprise).mean(), 2 * seen])

    def validate() -> str:
        error = eye_corner_error(label(teacher, crops, validation, mean)[0], crops.points[validation])
        return f"held-out error {error.mean():.3f}"

    groups = [([*teacher.patches.parameters(), teacher.places, teacher.token], 2e-5)]
    groups += [
        (list(layer.parameters()), 1.6e-4 * 0.85 ** (11 - i)) for i, layer in enumerate(teacher.layers)
    ]
    groups += [([*teacher.head.parameters(), *teacher.seen.parameters()], 1.5e-3)]
    loop.train(teacher, [loop.adamw(groups, 0.05)], losses, validate, options.runs / "teacher.pt", options)

    fits = [
        label(teacher, crops, chosen, mean) for chosen in torch.arange(len(faces)).split(4 * options.batch)
    ]
    points, visible, spread = (torch.cat(part).cpu().numpy() for part in zip(*fits, strict=True))
    np.savez(
        options.runs / "taught.npz", points=to_points(points), visible=visible.astype("f2"), spread=spread
    )


if __name__ == "__main__":
    main()
