"""Train the encoder of identity to predict the vector that Intel's model gives each face, and its offset."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recipes import loop, networks, recogniser, spoil
from recipes.layers import Eager
from recipes.packs import read_pack
from recipes.recogniser import Recogniser
from recipes.spoil import Dice, lattice

SIDE, FACE = 80, 67.0  # Of the encoder's crop, and of the face in it, in pixels.
N_IDENTITY = 128  # The summary's numbers that give the direction. The offset follows them.

_SPOILED = 1 / 3  # Of a batch's crops.
# A face's offset is the mean of this best share of its scores against so many recent crops of strangers.
_BEST_SHARE, _COHORT = 0.005, 8192
_TEMPERATURE = 0.07


class FacePack:
    """What `identity_faces` stored, on a device."""

    def __init__(self, path: Path, device: torch.device) -> None:
        squares, self.columns = read_pack(path)
        self.device = device
        self._squares = torch.from_numpy(np.stack(squares)).to(device)
        self._five = torch.from_numpy(self.columns["five"]).to(device)
        self._face, self._centre = self.columns["face"].item(), self.columns["centre"].item()

    def __len__(self) -> int:
        return len(self._squares)

    def cut(self, index: Tensor, places: Tensor) -> Tensor:
        """index: (n,), of faces. places: (n, rows, columns), in face coordinates."""
        return spoil.resample(self._squares[index].float(), (places - self._centre) * self._face)

    def cut_for_teacher(self, index: Tensor) -> Tensor:
        """Placed by the similarity that takes the teacher's five points nearest to each face's."""
        wanted, five = torch.from_numpy(recogniser.FIVE).to(self._five), self._five[index]
        centred = wanted - wanted.mean()
        turn = (five * centred.conj()).sum(1) / centred.abs().square().sum()
        places = lattice(recogniser.SIDE, self.device) / recogniser.SIDE + (0.5 + 0.5j) - wanted.mean()
        return self.cut(index, turn.view(-1, 1, 1) * places + five.mean(1).view(-1, 1, 1))


def teacher_vectors(pack: FacePack, options: Namespace) -> tuple[Tensor, Tensor]:
    """Which faces the teacher labelled, and their unit vectors, (n, N_IDENTITY). `runs` keeps them.

    They lie on the teacher's main axes, half whitened, so that the lesser axes count too.
    """
    path = options.runs / "identity-vectors.pt"
    if not path.exists():
        teacher = Recogniser(options.teacher, pack.device)
        labelled = torch.randperm(len(pack), device=pack.device)[: options.faces]
        crops = (_sometimes_mirrored(pack.cut_for_teacher(some)) for some in labelled.split(options.batch))
        vectors = torch.cat([teacher(some) for some in crops])
        variances, axes = (values[..., -N_IDENTITY:] for values in torch.linalg.eigh(vectors.T.cov()))
        torch.save(
            (labelled, functional.normalize((vectors - vectors.mean(0)) @ axes / variances**0.25)), path
        )
    return torch.load(path, map_location=pack.device)


def _places(dice: Dice) -> Tensor:
    """Where each crop's pixels lie, in face coordinates, by a fit that is a little off."""
    return lattice(SIDE, dice.device) / FACE * (1 + dice.complex_normal(0.025)) + dice.complex_normal(0.015)


def spoiled_crops(pack: FacePack, index: Tensor) -> Tensor:
    dice = Dice(len(index), pack.device)
    places, harshness = _places(dice), dice.uniform(0.2, 1)
    # The middle of a face is nearer than its outline, and so moves further when the head turns.
    nearness = (-((places.real / 0.33) ** 2) - ((places.imag + 0.05) / 0.55) ** 2).exp()
    places = places + (nearness - 0.6) * dice.complex_normal(0.06) * harshness
    crops = pack.cut(index, places)
    # Beyond the head go the hair, clothes and room of another photo, which say nothing of who it is.
    others = crops.roll(1, 0)
    outline = (places.real / 0.56).hypot((places.imag + 0.12) / 0.72) + 0.08 * dice.smooth_noise(5, SIDE)
    crops = crops.lerp(others, (12 * (outline - 1)).sigmoid() * dice.chance(0.5 * harshness))
    patches = spoil.resample(others, lattice(SIDE, pack.device) * dice.in_square(0.6) + dice.in_square(30))
    radii = FACE * torch.complex(dice.uniform(0.08, 0.4), dice.uniform(0.08, 0.3))
    crops, _ = spoil.cover(crops, patches, dice.in_square(0.5 * FACE), radii, dice.chance(0.35 * harshness))
    crops = spoil.blur(spoil.relight(crops), dice.uniform(0, 2.4) * dice.chance(0.35 * harshness))
    return spoil.record(crops, (dice.uniform(-1, 1.2).clamp(min=0) * harshness).exp())


def training_crops(pack: FacePack, index: Tensor) -> Tensor:
    spoiled, plain = index.tensor_split([int(_SPOILED * len(index))])
    crops = spoiled_crops(pack, spoiled), pack.cut(plain, _places(Dice(len(plain), pack.device)))
    return _sometimes_mirrored(spoil.standardise(torch.cat(crops)))


def _sometimes_mirrored(crops: Tensor) -> Tensor:
    return torch.where(Dice(len(crops), crops.device).chance(0.5), crops.flip(2), crops)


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
    """For the cosine with the teacher, for picking the right face out of the batch, and for the offset."""
    scores = vectors @ wanted.T
    chances = (wanted @ wanted.T / _TEMPERATURE).softmax(1)
    picking = functional.cross_entropy(scores / _TEMPERATURE, chances)
    cosine = scores.diagonal().mean()
    return torch.stack([5 * (1 - cosine), 0.1 * picking, 20 * functional.mse_loss(offsets, wanted_offsets)])


def linked_share(vectors: Tensor, offsets: Tensor, people: np.ndarray) -> float:
    """The share of one person's pairs that pass, where one pair of strangers in 1,000 does."""
    scores = (vectors @ vectors.T - (offsets + offsets[:, None]) / 2).cpu().numpy()
    same = people == people[:, None]
    return (scores[np.triu(same, 1)] > np.quantile(scores[~same], 0.999)).mean()


def main() -> None:
    parser = loop.arguments(__doc__, with_data=False)
    parser.add_argument("teacher", type=Path, help="face-reidentification-retail-0095.xml")
    parser.add_argument("--faces", type=int, help="how many the teacher labels; by default, all")
    parser.add_argument("--hold", action="store_true", help="keep the first two layers, which saves time")
    options = parser.parse_args()
    device, network = options.device, networks.Network(networks.IDENTITY, SIDE).to(options.device)
    pack, unseen = (
        FacePack(options.runs / f"identity-{name}.npz", device) for name in ("training", "held-out")
    )
    (labelled, wanted), cohort = teacher_vectors(pack, options), Cohort(device)
    for layers in (network.down[0], network.down[1][0]):
        layers.requires_grad_(not options.hold)

    def losses(_: np.random.Generator) -> Tensor:
        rows = torch.randperm(len(labelled), device=device)[: options.batch]
        vectors, offsets = encode(network, training_crops(pack, labelled[rows]))
        return identity_losses(vectors, offsets, wanted[rows], cohort.offsets(vectors, rows))

    named = np.flatnonzero(unseen.columns["kind"] == "lfw")
    places = lattice(SIDE, device).expand(len(named), -1, -1) / FACE
    held_out = spoil.standardise(unseen.cut(torch.from_numpy(named), places))

    def validate() -> str:
        linked = linked_share(*encode(network, held_out), unseen.columns["person"][named])
        return f"{linked:.1%} of held-out LFW's pairs are linked"

    loop.train(network, losses, validate, options.runs / "identity.pt", options)


if __name__ == "__main__":
    main()
