"""Train the face detector, and note its false alarms for the descriptor to learn from."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facefit.detector import STRIDE, USUAL
from training import augment, layers, loop
from training.atlas import Atlas, read_photos
from training.augment import chance, transform, turning, uniform
from training.data import Face, faceless_photos, kept_back, read_taught_faces
from training.layers import Floats, Layer

SIDE = 128
CELLS = SIDE // STRIDE
# A level finds the sizes from SMALL to LARGE, a little more than its octave, and rejects those over HUGE.
SMALL, LARGE, HUGE = 15.5, 44.0, 58.0
# How much of a batch is cut around a face of each set, and how much anywhere in a photo of WIDER FACE or of none.
SHARES = {"wider": 0.40, "300w": 0.07, "merl": 0.09, "mtfl": 0.10, "scene": 0.17, "none": 0.17}


class Detector(nn.Module):
    """For each cell: a face logit, the offset to its centre, its log size, and the cosine and sine of its roll."""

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

    def __init__(self, faces: list[Face], backgrounds: list[Path]) -> None:
        groups = defaultdict(list, {path: [] for path in backgrounds})
        for face in faces:
            groups[face.photo].append(face)
        self.paths = list(groups)
        self.atlas, self.backgrounds = Atlas(read_photos(self.paths)), torch.arange(len(backgrounds))
        # For each photo's faces: centre, turn, whether it counts, and whether its frame comes from landmarks.
        table = np.zeros((len(groups), max(map(len, groups.values())), 6), np.float32)
        table[..., :3] = -1e5, -1e5, 1
        anchors, kinds = [], []
        for i, group in enumerate(groups.values()):
            for j, face in enumerate(group):
                turn, centre = face.frame
                table[i, j] = centre.real, centre.imag, turn.real, turn.imag, face.kind != "crowd", face.complete
                if face.kind != "crowd" and face.frame.size >= 13:
                    anchors.append((i, *table[i, j, :2], face.frame.size))
                    kinds.append(face.kind)
            if not group or group[0].kind in ("wider", "crowd"):
                anchors.append((i, 0, 0, 0))
                kinds.append("scene" if group else "none")
        self.table, self.anchors, self.kinds = torch.as_tensor(table), torch.tensor(anchors).float(), np.array(kinds)
        # Outside WIDER FACE a photo may hold unlabelled faces.
        self.partial = torch.as_tensor(np.isin(kinds, ("300w", "merl", "mtfl")))
        self.held_out = np.array([kept_back(self.paths[anchor[0]]) for anchor in anchors])

    def weights(self, chosen: np.ndarray, shares: dict[str, float]) -> Tensor:
        """The running sum of the anchors' weights, for `augment.draw`."""
        sizes = self.anchors[:, 3].cpu().numpy()
        weights = chosen * np.where(sizes > 0, np.clip(sizes / 28, 0, 1) ** 2, 1)
        for kind in SHARES:
            weights[self.kinds == kind] *= shares.get(kind, 0) / max(weights[self.kinds == kind].sum(), 1e-9)
        return torch.as_tensor(weights).cumsum(0).float()

    def cut(self, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Squares around the anchors: pixels from 0 to 1, each one's matrix and centre, and the anchor's place."""
        n = len(chosen)
        photos, centres, sizes = self.anchors[chosen, 0].long(), self.anchors[chosen, 1:3], self.anchors[chosen, 3]
        wanted = (uniform(n, np.log(SMALL), np.log(LARGE)) + chance(n, 0.08) * uniform(n, 0.5, 1.5)).exp()
        step = torch.where(sizes > 0, (sizes / wanted).clamp(min=0.5), uniform(n, -0.7, 1.3).exp())
        roll = torch.randn(n) * 0.17 + chance(n, 0.35) * uniform(n, 0, 2 * np.pi)
        turns = turning(step, roll) @ augment.stretching(uniform(n, 0, 0.08), 1 - 2 * chance(n, 0.5))
        spot = (torch.rand(n, 2) - 0.5) * SIDE * 0.9
        anywhere = self.atlas.sizes[photos] * (0.2 + 0.6 * torch.rand(n, 2))
        centres = torch.where(sizes[:, None] > 0, centres - (turns * spot[:, None]).sum(-1), anywhere)
        places = transform(turns, centres, augment.lattice(SIDE))
        pixels = self.atlas.sample(photos, places, step * uniform(n, 0.9, 1.7))
        # Beyond a photo's edge goes other scenery, a flat colour, or the edge itself.
        half = self.atlas.sizes[photos, None, None] / 2
        beyond = ((places + 0.5 - half).abs() > half).any(-1)[:, None] * chance(n, 0.85).view(n, 1, 1, 1)
        scenery = augment.scenery(self.atlas, self.backgrounds, n, SIDE)
        flat = uniform(n, -0.5, 1.2).clamp(0, 1).view(n, 1, 1, 1).expand_as(scenery)
        pixels = torch.lerp(pixels, torch.lerp(scenery, flat, chance(n, 0.3).view(n, 1, 1, 1)), beyond)
        size = (sizes / step).clamp(min=10)[:, None]
        place = spot + size * (torch.rand(n, 2) * 1.4 - 0.7) + 999 * chance(n, 0.7)[:, None]
        pixels = augment.cover(pixels, scenery.flip(0), place, size * (0.1 + 0.35 * torch.rand(n, 2)))[0]
        return pixels, turns, centres, spot

    def answers(self, chosen: Tensor, turns: Tensor, centres: Tensor) -> tuple[Tensor, ...]:
        """For each cell: is it a face, does that count, the nearest face's frame, and that frame's weight."""
        table = self.table[self.anchors[chosen, 0].long()]
        places = augment.untransform(turns, centres, table[..., :2])
        # A face's downward axis gives its roll, even in a mirror.
        down = torch.stack([-table[..., 3], table[..., 2]], -1)
        down = augment.untransform(turns, torch.zeros_like(centres), down)
        sizes = down.norm(dim=-1)
        cells = augment.lattice(CELLS).view(1, -1, 1, 2) * STRIDE
        distances = (places[:, None] - cells).norm(dim=-1) / sizes[:, None].clamp(min=22)
        distance, nearest = (distances + 9 * (sizes[:, None] > HUGE)).min(-1)
        faces = torch.cat([places, down, table[..., 4:]], -1).gather(1, nearest[..., None].expand(-1, -1, 6))
        size = faces[..., 2:4].norm(dim=-1)
        fits = (size > SMALL) & (size < LARGE) & (faces[..., 4] > 0) & (faces[..., :2].abs() < SIDE / 2).all(-1)
        positive = fits & (distance < 0.26)
        negative = distance > torch.where(fits, 0.42, 0.6)
        negative &= ~self.partial[chosen, None] | (distances.amin(-1) < 0.7)
        roll = torch.stack([faces[..., 3], -faces[..., 2]], -1) / size[..., None]
        frames = torch.cat([(faces[..., :2] - cells[:, :, 0]) / STRIDE, (size / USUAL).log()[..., None], roll], -1)
        near = (distance < 0.42) & (size > 13) & (faces[..., 4] > 0)
        return positive.float(), (positive | negative).float(), frames, near * (0.25 + 0.75 * faces[..., 5])


def small_pictures(spot: Tensor) -> Tensor:
    """(n, 1, 8, 8): all ones, or for some just a few blocks around `spot`, like the top of a pyramid."""
    n = len(spot)
    reach = 12 + 30 * torch.rand(n, 1, 1, 2) + 999 * chance(n, 0.85).view(n, 1, 1, 1)
    return ((augment.lattice(SIDE // 16) * 16 - spot[:, None, None]).abs() < reach).all(-1)[:, None].float()


def batch_losses(detector: Detector, scenes: Scenes, chosen: Tensor) -> Tensor:
    pixels, turns, centres, spot = scenes.cut(chosen)
    inside = small_pictures(spot)
    cells = detector.flow(Cropped(inside), augment.degrade(pixels, blur=1.2)).flatten(1, 2)
    positive, counts, frames, near = scenes.answers(chosen, turns, centres)
    inside = functional.interpolate(inside, size=CELLS).flatten(1)
    entropy = functional.binary_cross_entropy_with_logits(cells[..., 0], positive, reduction="none")
    focus = (cells[..., 0].sigmoid() - positive).abs()
    errors = (cells[..., 1:] - frames).abs() * (near * inside)[..., None]
    n_near = (near * inside).sum() + 1
    return torch.stack(
        [
            4 * (entropy * focus * counts * inside).sum() / ((positive * inside).sum() + 1),
            (errors[..., :2].sum() + 3 * errors[..., 2].sum()) / n_near,
            errors[..., 3:].sum() / n_near,
        ]
    )


@torch.no_grad()
def note_alarms(detector: Detector, scenes: Scenes, path: Path, batch: int, n_rounds: int) -> None:
    """Save the frames of the highest-scoring places that are far from any face."""
    cumulative = scenes.weights(~scenes.held_out, {"scene": 0.5, "none": 0.5})
    found = []
    for _ in range(n_rounds):
        chosen = augment.draw(cumulative, batch)
        pixels, turns, centres, _ = scenes.cut(chosen)
        cells = detector.flow(Floats(), 255 * pixels).flatten(1, 2)
        odds, best = cells[..., 0].max(1)
        cell, photos = cells[torch.arange(batch), best], scenes.anchors[chosen, 0].long()
        place = (augment.lattice(CELLS).view(-1, 2)[best] + cell[:, 1:3]) * STRIDE
        down = functional.normalize(torch.stack([-cell[:, 5], cell[:, 4]], -1)) * USUAL * cell[:, 3:4].exp()
        centre, foot = transform(turns, centres, torch.stack([place, place + down], 1)).unbind(1)
        table, size = scenes.table[photos], (foot - centre).norm(dim=-1, keepdim=True)
        apart = (table[..., :2] - centre[:, None]).norm(dim=-1) > 0.8 * table[..., 2:4].norm(dim=-1).maximum(size)
        usable = apart.all(1) & ((centre > 0) & (centre < scenes.atlas.sizes[photos])).all(1)
        found.append(torch.cat([odds[:, None], photos[:, None], centre, foot - centre], 1)[usable])
    rows = torch.cat(found).cpu().numpy()
    # The worst few thousand, and as many ordinary ones.
    rows = np.concatenate([rows[np.argsort(-rows[:, 0])[:20_000]], rows[:10_000]])
    frames = np.stack([rows[:, 5] - 1j * rows[:, 4], rows[:, 2] + 1j * rows[:, 3]], 1)
    np.savez_compressed(path, photos=[scenes.paths[int(i)].name for i in rows[:, 1]], frames=frames)


def main() -> None:
    options = loop.arguments(__doc__, minutes=6, batch=512)
    faces, _ = read_taught_faces(options.data, options.runs / "taught.npz")
    scenes, detector = Scenes(faces, faceless_photos(options.data)), Detector()
    training, validation = scenes.weights(~scenes.held_out, SHARES), scenes.weights(scenes.held_out, SHARES)

    def losses(cumulative: Tensor = training) -> Tensor:
        return batch_losses(detector, scenes, augment.draw(cumulative, options.batch))

    def validate() -> str:
        return f"held out {torch.stack([losses(validation) for _ in range(8)]).mean(0).cpu().numpy().round(3)}"

    loop.train(detector, layers.optimisers(detector, 3e-3), losses, validate, options.runs / "detector.pt", options)
    note_alarms(detector, scenes, options.runs / "alarms.npz", options.batch, n_rounds=options.batch)


if __name__ == "__main__":
    main()
