"""Train the face detector, and note its false alarms for the descriptor to learn from."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facefit.detector import STRIDE, USUAL
from recipes import augment, layers, loop
from recipes.atlas import Atlas, read_photos
from recipes.augment import chance, transform, turning, uniform
from recipes.data import Face, faceless_photos, kept_back, read_taught_faces
from recipes.layers import Floats, Layer

SIDE = 128
CELLS = SIDE // STRIDE
WIDER = ("wider", "crowd")
# A level finds the sizes from SMALL to LARGE, a little more than its octave, and rejects those under
# TINY or over HUGE, whose size it would get wrong.
TINY, SMALL, LARGE, HUGE = 11.5, 16.0, 50.0, 66.0
# How much of a batch is cut around each set's faces, anywhere in WIDER FACE's scenes, and in faceless photos.
SHARES = {"wider": 0.42, "300w": 0.07, "merl": 0.09, "mtfl": 0.08, "scene": 0.19, "none": 0.15}
# This share of the whole is cut around recent false alarms, of which this many are remembered.
ALARM_SHARE, N_ALARMS = 0.2, 2**17


class Detector(nn.Module):
    """For each cell: a face logit, the offset to its centre, its log size, and its roll's cosine and sine."""

    def __init__(self) -> None:
        super().__init__()
        self.down4 = nn.Sequential(Layer(16, 32))
        self.down8 = nn.Sequential(Layer(32, 64, stride=2), Layer(64, 64))
        self.down16 = nn.Sequential(Layer(64, 128, stride=2), Layer(128, 128), Layer(128, 128))
        self.up8 = nn.Sequential(Layer(192, 64, 1), Layer(64, 64))
        self.head = nn.Linear(64, 6)
        self.head.bias.data[0] = -4

    def flow(self, ops: Any, grey: Any) -> Any:
        at8 = ops.apply(self.down8, ops.apply(self.down4, ops.blocks(grey)))
        return ops.read(ops.apply(self.up8, ops.join(at8, ops.apply(self.down16, at8))), self.head)


class Cropped(Floats):
    """Zeroes every layer outside `inside`, (n, 1, 8, 8), as if the picture were only that large."""

    def __init__(self, inside: Tensor) -> None:
        self.inside = inside

    def apply(self, stack: nn.Sequential, maps: Tensor) -> Tensor:
        for layer in stack:
            mask = functional.interpolate(self.inside, size=maps.shape[-1]).to(maps.dtype)
            maps = super().apply(layer, maps * mask)
        return maps


class Scenes:
    """Cuts squares from the photos at random scales and rolls, and says what each cell should answer."""

    def __init__(self, faces: list[Face], backgrounds: list[Path], harsh: float) -> None:
        self.harsh = harsh
        groups = defaultdict(list, {path: [] for path in backgrounds})
        for face in faces:
            groups[face.photo].append(face)
        self.paths = list(groups)
        self.atlas, self.backgrounds = Atlas(read_photos(self.paths)), torch.arange(len(backgrounds))
        # For each photo's faces: centre, turn, whether it counts, and whether its frame comes from landmarks.
        table = np.zeros((len(groups), max(map(len, groups.values())), 6), np.float32)
        table[..., :3] = -1e5, -1e5, 1
        # An anchor is a place to cut around: photo, x, y, size and roll. Size 0 stands for anywhere.
        anchors, kinds = [], []
        for i, group in enumerate(groups.values()):
            for j, face in enumerate(group):
                turn, centre = face.frame
                table[i, j] = (
                    centre.real,
                    centre.imag,
                    turn.real,
                    turn.imag,
                    face.kind != "crowd",
                    face.complete,
                )
                if face.kind != "crowd" and face.frame.size >= 13:
                    anchors.append((i, *table[i, j, :2], face.frame.size, 0))
                    kinds.append(face.kind)
            if not group or group[0].kind in WIDER:
                anchors.append((i, 0, 0, 0, 0))
                kinds.append("scene" if group else "none")
        self.table, self.anchors, self.kinds = (
            torch.as_tensor(table),
            torch.tensor(anchors).float(),
            np.array(kinds),
        )
        # Outside WIDER FACE a photo may hold unlabelled faces.
        self.partial = torch.tensor(
            [any(face.kind not in WIDER for face in group) for group in groups.values()]
        )
        self.alarms, self.alarm_scores = torch.zeros(N_ALARMS, 5), torch.full((N_ALARMS,), 1e-9)
        self.next_alarm = torch.zeros((), dtype=torch.long)
        self.held_out = np.array([kept_back(self.paths[anchor[0]]) for anchor in anchors])

    def weights(self, chosen: np.ndarray) -> Tensor:
        """The running sum of the anchors' weights, for `augment.draw`."""
        sizes = self.anchors[:, 3].cpu().numpy()
        weights = chosen * np.where(sizes > 0, np.clip(sizes / 28, 0, 1) ** 2, 1)
        for kind, share in SHARES.items():
            weights[self.kinds == kind] *= share / max(weights[self.kinds == kind].sum(), 1e-9)
        return torch.as_tensor(weights).cumsum(0).float()

    def cut(self, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Squares around the anchors: pixels, 0..255, their matrices and centres, and the anchors' places."""
        n = len(anchors)
        harsh = chance(n, self.harsh)
        photos, centres, sizes = anchors[:, 0].long(), anchors[:, 1:3], anchors[:, 3]
        wanted = (
            uniform(n, math.log(SMALL), math.log(LARGE)) + chance(n, 0.08) * uniform(n, -0.9, 1.5)
        ).exp()
        step = torch.where(sizes > 0, (sizes / wanted).clamp(min=0.5), uniform(n, -0.7, 1.3).exp())
        roll = anchors[:, 4] + torch.randn(n) * (0.08 + 0.09 * harsh)
        roll = roll + chance(n, 0.15 + 0.18 * self.harsh) * uniform(n, 0, 2 * math.pi)
        turns = turning(step, roll) @ augment.stretching(uniform(n, 0, 0.08), 1 - 2 * chance(n, 0.5))
        spot = (torch.rand(n, 2) - 0.5) * SIDE * 0.9
        anywhere = self.atlas.sizes[photos] * (0.2 + 0.6 * torch.rand(n, 2))
        centres = torch.where(sizes[:, None] > 0, centres - (turns * spot[:, None]).sum(-1), anywhere)
        places = transform(turns, centres, augment.lattice(SIDE))
        pixels = self.atlas.sample(photos, places, step * (1 + harsh * uniform(n, -0.1, 0.7)))
        # Beyond a photo's edge goes other scenery, a flat colour, or the edge itself.
        half = self.atlas.sizes[photos, None, None] / 2
        beyond = ((places + 0.5 - half).abs() > half).any(-1)[:, None] * chance(n, 0.85).view(n, 1, 1, 1)
        scenery = augment.scenery(self.atlas, self.backgrounds, n, SIDE)
        flat = uniform(n, -0.5, 1.2).clamp(0, 1).view(n, 1, 1, 1).expand_as(scenery)
        pixels = torch.lerp(pixels, torch.lerp(scenery, flat, chance(n, 0.3).view(n, 1, 1, 1)), beyond)
        size = (sizes / step).clamp(min=10)[:, None]
        place = spot + size * (torch.rand(n, 2) * 1.4 - 0.7) + 999 * chance(n, 0.6)[:, None]
        covered = augment.cover(pixels, scenery.flip(0), place, size * (0.1 + 0.45 * torch.rand(n, 2)))[0]
        pixels = torch.lerp(
            (255 * pixels).round(), augment.degrade(covered, blur=1.2), harsh.view(n, 1, 1, 1)
        )
        return pixels, turns, centres, spot

    def answers(self, anchors: Tensor, turns: Tensor, centres: Tensor) -> tuple[Tensor, ...]:
        """For each cell: is it a face, does that count, the nearest face's frame, and that frame's weight."""
        table = self.table[anchors[:, 0].long()]
        places = augment.untransform(turns, centres, table[..., :2])
        # A face's downward axis gives its roll, even in a mirror.
        down = torch.stack([-table[..., 3], table[..., 2]], -1)
        down = augment.untransform(turns, torch.zeros_like(centres), down)
        sizes = down.norm(dim=-1)
        cells = augment.lattice(CELLS).view(1, -1, 1, 2) * STRIDE
        distances = (places[:, None] - cells).norm(dim=-1) / sizes[:, None].clamp(min=22)
        distance, nearest = (distances + 9 * ((sizes < TINY) | (sizes > HUGE))[:, None]).min(-1)
        faces = torch.cat([places, down, table[..., 4:]], -1).gather(1, nearest[..., None].expand(-1, -1, 6))
        size = faces[..., 2:4].norm(dim=-1)
        fits = (
            (size > SMALL) & (size < LARGE) & (faces[..., 4] > 0) & (faces[..., :2].abs() < SIDE / 2).all(-1)
        )
        positive = fits & (distance < 0.26)
        negative = distance > torch.where(fits, 0.42, 0.6)
        negative &= ~self.partial[anchors[:, 0].long(), None] | (distances.amin(-1) < 0.7)
        roll = torch.stack([faces[..., 3], -faces[..., 2]], -1) / size[..., None]
        frames = torch.cat(
            [(faces[..., :2] - cells[:, :, 0]) / STRIDE, (size / USUAL).log()[..., None], roll], -1
        )
        near = (distance < 0.42) & (size > TINY) & (faces[..., 4] > 0)
        return positive.float(), (positive | negative).float(), frames, near * (0.25 + 0.75 * faces[..., 5])

    def note_alarms(self, anchors: Tensor, cells: Tensor, turns: Tensor, centres: Tensor) -> None:
        """Remember each square's highest-scoring place, if it is far from any face."""
        odds, best = cells[..., 0].max(1)
        cell, photos = cells[torch.arange(len(best)), best], anchors[:, 0].long()
        place = (augment.lattice(CELLS).view(-1, 2)[best] + cell[:, 1:3]) * STRIDE
        down = functional.normalize(torch.stack([-cell[:, 5], cell[:, 4]], -1)) * USUAL * cell[:, 3:4].exp()
        centre, foot = transform(turns, centres, torch.stack([place, place + down], 1)).unbind(1)
        down, table = foot - centre, self.table[photos]
        size, roll = down.norm(dim=-1, keepdim=True), torch.atan2(-down[:, :1], down[:, 1:])
        apart = (table[..., :2] - centre[:, None]).norm(dim=-1) > 0.7 * table[..., 2:4].norm(dim=-1).maximum(
            size
        )
        inside = ((centre > 0) & (centre < self.atlas.sizes[photos])).all(1)
        slots = (self.next_alarm + torch.arange(len(best))) % N_ALARMS
        self.alarms[slots] = torch.cat([anchors[:, :1], centre, size, roll], 1)
        self.alarm_scores[slots] = odds.sigmoid() * (apart.all(1) & inside & ~self.partial[photos])
        self.next_alarm += len(best)

    def save_alarms(self, path: Path) -> None:
        photos, x, y, size, roll = self.alarms[self.alarm_scores > 1e-6].cpu().numpy().T
        frames = np.stack([size * np.exp(1j * roll), x + 1j * y], 1)
        np.savez_compressed(path, photos=[self.paths[int(i)].name for i in photos], frames=frames)


def small_pictures(spot: Tensor) -> Tensor:
    """(n, 1, 8, 8): all ones, or for some just a few blocks around `spot`, like the top of a pyramid."""
    n = len(spot)
    reach = 12 + 30 * torch.rand(n, 1, 1, 2) + 999 * chance(n, 0.85).view(n, 1, 1, 1)
    return ((augment.lattice(SIDE // 16) * 16 - spot[:, None, None]).abs() < reach).all(-1)[:, None].float()


def batch_losses(detector: Detector, scenes: Scenes, anchors: Tensor) -> tuple[Tensor, ...]:
    """The terms of the loss, the network's cells, and each square's matrix and centre."""
    pixels, turns, centres, spot = scenes.cut(anchors)
    inside = small_pictures(spot)
    cells = detector.flow(Cropped(inside), pixels).flatten(1, 2)
    positive, counts, frames, near = scenes.answers(anchors, turns, centres)
    inside = functional.interpolate(inside, size=CELLS).flatten(1)
    entropy = functional.binary_cross_entropy_with_logits(cells[..., 0], positive, reduction="none")
    focus = (cells[..., 0].sigmoid() - positive).abs()
    errors = (cells[..., 1:] - frames).abs() * (near * inside)[..., None]
    n_near = (near * inside).sum() + 1
    terms = torch.stack(
        [
            5 * (entropy * focus * counts * inside).sum() / ((positive * inside).sum() + 1),
            (errors[..., :2].sum() + 3 * errors[..., 2].sum()) / n_near,
            errors[..., 3:].sum() / n_near,
        ]
    )
    return terms, cells, turns, centres


def main() -> None:
    parser = loop.arguments(__doc__, minutes=6, batch=512)
    parser.add_argument("--harsh", type=float, default=1.0, help="the share of squares that are degraded")
    options = parser.parse_args()
    faces, _ = read_taught_faces(options.data, options.runs / "taught.npz")
    scenes, detector = Scenes(faces, faceless_photos(options.data), options.harsh), Detector()
    training, validation = scenes.weights(~scenes.held_out), scenes.weights(scenes.held_out)
    n_alarms = round(ALARM_SHARE * options.batch)

    def losses() -> Tensor:
        anchors = scenes.anchors[augment.draw(training, options.batch - n_alarms)]
        anchors = torch.cat([anchors, scenes.alarms[augment.draw(scenes.alarm_scores.cumsum(0), n_alarms)]])
        terms, cells, turns, centres = batch_losses(detector, scenes, anchors)
        scenes.note_alarms(anchors, cells.detach(), turns, centres)
        return terms

    def validate() -> str:
        batches = (scenes.anchors[augment.draw(validation, options.batch)] for _ in range(8))
        terms = torch.stack([batch_losses(detector, scenes, anchors)[0] for anchors in batches]).mean(0)
        return f"held out {terms.cpu().numpy().round(3)}"

    loop.train(
        detector, layers.optimisers(detector, 3e-3), losses, validate, options.runs / "detector.pt", options
    )
    scenes.save_alarms(options.runs / "alarms.npz")


if __name__ == "__main__":
    main()
