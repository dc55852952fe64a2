"""Train the encoder of identity to predict the vector that Intel's model gives each face.

The teacher labels every face as it is drawn, so faces can be blended and bent into people that no set holds.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recipes import loop, networks, recogniser, spoil
from recipes.layers import Eager
from recipes.packs import read_pack
from recipes.recogniser import Recogniser
from recipes.spoil import Dice, lattice

SIDE, FACE = 96, 72.0  # Of the encoder's crop, and of the face in it, in pixels.
N_IDENTITY = 128  # The summary's numbers that give the direction. The offset follows them.

_N_VIEWS = 4  # Of each face that the teacher labels. The first is not spoiled.
_BLENDED, _N_NEIGHBOURS = 0.5, 64  # This share of faces is blended with one of so many of a like pose.
_N_WHITENING = 16_384  # The faces that the teacher's vectors are whitened on.
# A face's offset is the mean of this best share of its scores against so many recent crops of strangers.
_BEST_SHARE, _COHORT = 0.005, 16_384
_TEMPERATURE = 0.07


class Faces(NamedTuple):
    """squares: (n, side, side), as they are stored. five: (n, 5), in face coordinates. source: (n,)."""

    squares: Tensor
    five: Tensor
    source: Tensor


class FacePack:
    """What `identity_faces` stored, on a device."""

    def __init__(self, path: Path, device: torch.device) -> None:
        squares, self.columns = read_pack(path)
        self.squares = torch.from_numpy(np.stack(squares)).to(device)
        self.five = torch.from_numpy(self.columns["five"]).to(device)
        self.face, self.centre = self.columns["face"].item(), self.columns["centre"].item()
        self.device, poses = device, torch.view_as_real(self.five).flatten(1)
        self._neighbours = torch.cat(
            [
                torch.cdist(some, poses).topk(_N_NEIGHBOURS, largest=False).indices
                for some in poses.split(2048)
            ]
        )

    def __len__(self) -> int:
        return len(self.squares)

    def take(self, index: Tensor) -> Faces:
        return Faces(self.squares[index].float(), self.five[index], index)

    def cut(self, squares: Tensor, places: Tensor) -> Tensor:
        """places: (n, rows, columns), in face coordinates."""
        return spoil.resample(squares, (places - self.centre) * self.face)

    def invent(self, n: int) -> Faces:
        """Random faces: some blended with another, more in some parts than in others, and some bent."""
        dice, side = Dice(n, self.device), self.squares.shape[-1]
        one = self.take(dice.index(len(self)))
        other = self.take(self._neighbours[one.source, dice.index(_N_NEIGHBOURS)])
        places = lattice(side, self.device) / self.face + self.centre
        turn, shift = similarity(one.five, other.five)
        share = (dice.smooth_noise(4, side) * dice.uniform(0, 4) + dice.normal(0.5)).sigmoid()
        partner = spoil.standardise(self.cut(other.squares, turn * places + shift))
        blend = spoil.standardise(one.squares).lerp(partner, share)
        squares = torch.where(dice.chance(_BLENDED), blend, one.squares)
        moves = spoil.bend(dice, side, dice.uniform(0, 0.016) * dice.chance(0.6))
        squares = spoil.resample(squares, lattice(side, self.device) + moves)
        stored = (one.five[..., None] - self.centre) * self.face
        moved = torch.complex(spoil.resample(moves.real, stored), spoil.resample(moves.imag, stored))
        return Faces(squares, one.five - moved[..., 0] / self.face, one.source)


def similarity(source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """The least-squares turn and shift, each (n, 1, 1), between shapes of (n, n_points)."""
    centre = source.mean(1, keepdim=True)
    centred = source - centre
    turn = (centred.conj() * target).sum(1, keepdim=True) / (centred.conj() * centred).real.sum(
        1, keepdim=True
    )
    return turn[..., None], (target.mean(1, keepdim=True) - turn * centre)[..., None]


def teacher_vectors(teacher: Recogniser, pack: FacePack, faces: Faces, wanted_five: Tensor) -> Tensor:
    """Half of the faces are seen in a mirror. wanted_five: (1, 5), from the crop's centre, in its sides."""
    turn, shift = similarity(wanted_five, faces.five)
    crops = pack.cut(faces.squares, turn * lattice(recogniser.SIDE, pack.device) / recogniser.SIDE + shift)
    return teacher(_sometimes_mirrored(crops))


class Targets:
    """The teacher's vectors on their main axes, half whitened, so that the lesser axes count too."""

    def __init__(self, teacher: Recogniser, pack: FacePack, batch: int) -> None:
        self._teacher = teacher
        self._five = torch.tensor(recogniser.FIVE[None] - (0.5 + 0.5j), dtype=torch.complex64).to(pack.device)
        chosen = torch.linspace(0, len(pack) - 1, min(_N_WHITENING, len(pack))).long().to(pack.device)
        vectors = torch.cat(
            [teacher_vectors(teacher, pack, pack.take(some), self._five) for some in chosen.split(batch)]
        )
        variances, axes = torch.linalg.eigh(vectors.T.cov().double().cpu())
        self.mean = vectors.mean(0)
        self.matrix = (axes / variances.abs() ** 0.25)[:, -N_IDENTITY:].to(vectors)

    def __call__(self, pack: FacePack, faces: Faces) -> Tensor:
        vectors = teacher_vectors(self._teacher, pack, faces, self._five)
        return functional.normalize((vectors - self.mean) @ self.matrix)


def views(pack: FacePack, squares: Tensor, harshness: Tensor) -> Tensor:
    """Crops as a tracker would cut them. harshness: (n, 1, 1), from 0 for a clean crop to 1."""
    dice, places = Dice(len(squares), pack.device), lattice(SIDE, pack.device) / FACE
    # The middle of a face is nearer than its outline, and so moves further when the head turns.
    nearness = (-((places.real / 0.33) ** 2) - ((places.imag + 0.05) / 0.55) ** 2).exp()
    places = places + (nearness - 0.6) * dice.complex_normal(0.06) * harshness
    places = places * (1 + dice.complex_normal(0.025)) + dice.complex_normal(0.015)
    crops = pack.cut(squares, places)
    # Beyond the head go the hair, clothes and room of another photo, which say nothing of who it is.
    others = crops.roll(1, 0)
    outline = (places.real / 0.56).hypot((places.imag + 0.12) / 0.72) + 0.08 * dice.smooth_noise(5, SIDE)
    crops = crops.lerp(others, (12 * (outline - 1)).sigmoid() * dice.chance(0.5 * harshness))
    patches = spoil.resample(others, lattice(SIDE, pack.device) * dice.in_square(0.6) + dice.in_square(30))
    radii = FACE * torch.complex(dice.uniform(0.08, 0.4), dice.uniform(0.08, 0.3))
    crops, _ = spoil.cover(crops, patches, dice.in_square(0.5 * FACE), radii, dice.chance(0.35 * harshness))
    spoiled = spoil.blur(spoil.relight(crops), dice.uniform(0, 2.4) * dice.chance(0.35 * harshness))
    spoiled = spoil.record(spoiled, (dice.uniform(-1, 1.2).clamp(min=0) * harshness).exp())
    return _sometimes_mirrored(spoil.standardise(torch.where(harshness > 0, spoiled, crops)))


def _sometimes_mirrored(crops: Tensor) -> Tensor:
    return torch.where(Dice(len(crops), crops.device).chance(0.5), crops.flip(2), crops)


def new_network() -> networks.Network:
    """Its checkpoint holds the `Targets`' axes too, whose signs would differ in a run that goes on later."""
    network = networks.Network(networks.IDENTITY, SIDE)
    network.register_buffer("teacher_mean", torch.zeros(recogniser.SIZE))
    network.register_buffer("teacher_axes", torch.zeros(recogniser.SIZE, N_IDENTITY))
    return network


def encode(network: networks.Network, crops: Tensor) -> tuple[Tensor, Tensor]:
    """Unit vectors, and offsets."""
    summary = network.flow(Eager(), crops)["summary"].flatten(1)
    return functional.normalize(summary[:, :N_IDENTITY]), summary[:, N_IDENTITY]


class Cohort:
    """The encoder's latest vectors. Spoiled crops are among them, so a crop that says little scores high."""

    def __init__(self, device: torch.device) -> None:
        self._vectors = torch.zeros(0, N_IDENTITY, device=device)
        self._sources = torch.zeros(0, dtype=torch.long, device=device)

    @torch.no_grad()
    def offsets(self, vectors: Tensor, sources: Tensor) -> Tensor:
        """Take in `vectors`, and give each the mean of its best scores against other faces."""
        self._vectors = torch.cat([vectors, self._vectors])[:_COHORT]
        self._sources = torch.cat([sources, self._sources])[:_COHORT]
        scores = (vectors @ self._vectors.T).masked_fill_(sources[:, None] == self._sources, -1)
        return scores.topk(1 + int(_BEST_SHARE * len(self._vectors)), sorted=False).values.mean(1)


def identity_losses(vectors: Tensor, offsets: Tensor, wanted: Tensor, wanted_offsets: Tensor) -> Tensor:
    """The cosine with the teacher; how well it picks its own face out of the batch; and the offset's error.

    wanted: (n_faces, N_IDENTITY). The others have a row for each view, with all first views first.
    """
    scores = vectors.view(_N_VIEWS, *wanted.shape) @ wanted.T
    chances = (wanted @ wanted.T / _TEMPERATURE).softmax(1)
    picking = -(chances * (scores / _TEMPERATURE).log_softmax(2)).sum(2).mean()
    cosine = scores.diagonal(dim1=1, dim2=2).mean()
    return torch.stack([5 * (1 - cosine), 0.1 * picking, 20 * functional.mse_loss(offsets, wanted_offsets)])


def linked_share(vectors: Tensor, offsets: Tensor, people: np.ndarray) -> float:
    """The share of one person's pairs that pass, where one pair of strangers in 1,000 does."""
    scores = (vectors @ vectors.T - (offsets + offsets[:, None]) / 2).cpu().numpy()
    same = people == people[:, None]
    return (scores[np.triu(same, 1)] > np.quantile(scores[~same], 0.999)).mean()


def main() -> None:
    parser = loop.arguments(__doc__, with_data=False)
    parser.add_argument("teacher", type=Path, help="face-reidentification-retail-0095.xml")
    options = parser.parse_args()
    device, n_faces = options.device, options.batch // _N_VIEWS
    pack, unseen = (
        FacePack(options.runs / f"identity-{name}.npz", device) for name in ("training", "held-out")
    )
    targets, cohort = Targets(Recogniser(options.teacher, device), pack, n_faces), Cohort(device)
    network = new_network().to(device)
    network.teacher_mean, network.teacher_axes = targets.mean, targets.matrix

    def losses(_: np.random.Generator) -> Tensor:
        faces, harshness = pack.invent(n_faces), Dice(options.batch, device).uniform(0.2, 1)
        harshness[:n_faces] = 0
        vectors, offsets = encode(network, views(pack, faces.squares.repeat(_N_VIEWS, 1, 1), harshness))
        wanted_offsets = cohort.offsets(vectors, faces.source.repeat(_N_VIEWS))
        return identity_losses(vectors, offsets, targets(pack, faces), wanted_offsets)

    named = np.flatnonzero(unseen.columns["kind"] == "lfw")
    faces = unseen.take(torch.from_numpy(named).to(device))
    crops = spoil.standardise(
        unseen.cut(faces.squares, lattice(SIDE, device).expand(len(named), -1, -1) / FACE)
    )

    def validate() -> str:
        vectors, offsets = encode(network, crops)
        wanted = torch.cat([targets(unseen, unseen.take(some)) for some in faces.source.split(n_faces)])
        linked = linked_share(vectors, offsets, unseen.columns["person"][named])
        return f"held-out LFW: cosine {(vectors * wanted).sum(1).mean():.3f}, {linked:.1%} linked"

    loop.train(network, losses, validate, options.runs / "identity.pt", options)


if __name__ == "__main__":
    main()
