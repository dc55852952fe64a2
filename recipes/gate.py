"""Train the detector's gate to pass one cell of each face that the detector finds, and little else."""

from argparse import Namespace
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from recipes import loop
from recipes.detector import load_detector, scan
from recipes.networks import GATE, Network
from recipes.scenes import USUAL, Scenes, Squares, answers

SHARES = {"wider": 0.4, "other": 0.12, "alarms": 0.04, "anywhere": 0.44}
SIDE, _ACROSS = 128, 4  # A square's pixels, and the squares along a sheet's side.
_BATCH = 32  # The squares that are cut at once.

_SMALLEST = 18  # In pixels. A smaller face may pass or not.
_FACE_WEIGHT = 40  # Of a face, against a cell without one.
_NEVER = -30  # Log odds.
_MISSED = 0.01  # The threshold turns away this share of held-out squares' faces, many of them spoiled.
_MEAN_SIDE, _SPREAD_SIDE, _SPREAD, _SPREAD_FLOOR = 11, 15, 32, 2  # As the package's `normalise` has them.


class Scanned(NamedTuple):
    """pixels: squares as the gate sees them. The others are for each of its cells, (n, rows, columns).

    near: it lies near a face's centre, and so will do for that face.
    scores: the detector's for the face whose centre it holds, or 0.
    """

    pixels: Tensor
    near: Tensor
    scores: Tensor


def normalise(grey: Tensor) -> Tensor:
    """Bring each neighbourhood to one brightness and contrast, as the package does. grey: (n, side, side)."""
    contrast = grey - _local_means(grey, _MEAN_SIDE)
    spread = _local_means(contrast.abs(), _SPREAD_SIDE)
    return (128 + _SPREAD * contrast / (spread + _SPREAD_FLOOR)).round().clamp(0, 255)


def _local_means(grey: Tensor, side: int) -> Tensor:
    padded = functional.pad(grey, (side // 2,) * 4, "reflect")
    return functional.avg_pool2d(functional.avg_pool2d(padded, (side, 1), 1), (1, side), 1).round()


@torch.no_grad()
def scanned(detector: Network, squares: Squares) -> Scanned:
    wanted, scores = answers(squares), scan(detector, squares.pixels)[..., 0].sigmoid()
    across, down, log_size = wanted.transforms[..., :3].unbind(3)
    needed = wanted.positive & (USUAL * log_size.exp() > _SMALLEST)
    central = needed & (across.abs() <= 0.5) & (down.abs() <= 0.5)
    return Scanned(
        normalise(functional.avg_pool2d(squares.pixels, 2).round()).byte(),
        functional.max_pool2d(wanted.positive.float(), 2) > 0,
        functional.max_pool2d(central * _best_nearby(scores * needed), 2),
    )


def _best_nearby(values: Tensor) -> Tensor:
    return functional.max_pool2d(values, 3, 1, 1)


def _passing(gate: Network, squares: Scanned) -> tuple[Tensor, Tensor]:
    """The gate's log odds; and around each cell, the best of them that lies near a face's centre."""
    odds = scan(gate, squares.pixels)[..., 0]
    return odds, _best_nearby(odds.masked_fill(~squares.near, _NEVER))


def gate_losses(gate: Network, squares: Scanned) -> Tensor:
    """For the faces that no cell passes; and for the other cells that pass, or are scanned as a margin."""
    odds, best = _passing(gate, squares)
    missed = _FACE_WEIGHT * squares.scores * functional.softplus(-best)
    others = odds.masked_fill(squares.near, _NEVER)
    wasted = functional.softplus(others) + functional.softplus(_best_nearby(others)) / 2
    return 10 * torch.stack([missed.mean(), wasted.mean()])


@torch.no_grad()
def threshold(gate: Network, batches: list[Scanned], missed: float = _MISSED) -> tuple[float, float]:
    """The gate's output that turns away the share `missed` of faces, and the share of cells then scanned."""
    faces, cells = [], []
    for squares in batches:
        odds, best = _passing(gate, squares)
        faces.append(best[squares.scores > 0.5])
        cells.append(_best_nearby(odds))
    least = torch.cat(faces).quantile(missed)
    return least.item(), (torch.cat(cells) > least).float().mean().item()


def scanned_squares(options: Namespace) -> tuple[Scanned, Scanned]:
    """Those to train on, and those held out. They cost far more than the gate, so `runs` keeps them."""
    path = options.runs / "gate-squares.pt"
    if not path.exists():
        scenes = Scenes(options.runs, options.device, SHARES)
        detector, sets = load_detector(options.runs / "detector.pt").to(options.device), []
        for held_out, n in ((False, options.squares), (True, options.squares // 12)):
            batches = [scanned(detector, scenes.draw(_BATCH, SIDE, held_out)) for _ in range(n // _BATCH)]
            sets.append([torch.cat(column) for column in zip(*batches, strict=True)])
        torch.save(sets, path)
    training, unseen = torch.load(path, map_location=options.device)
    return Scanned(*training), Scanned(*unseen)


def sheets(squares: Scanned, chosen: Tensor) -> Scanned:
    """The chosen squares side by side. In lone ones most cells would touch an edge, as few do in a photo."""

    def tiled(maps: Tensor) -> Tensor:
        return maps[chosen].unflatten(0, (-1, _ACROSS, _ACROSS)).transpose(2, 3).flatten(3).flatten(1, 2)

    return Scanned(*map(tiled, squares))


def main() -> None:
    parser = loop.arguments(__doc__, with_data=False)
    parser.add_argument("--squares", type=int, default=40_000, help="how many are cut")
    options = parser.parse_args()
    (training, unseen), gate = scanned_squares(options), Network(GATE).to(options.device)
    held_out = [sheets(unseen, some) for some in torch.arange(len(unseen.pixels)).split(_BATCH)]

    def losses(rng: Generator) -> Tensor:
        batch = sheets(training, torch.from_numpy(rng.integers(len(training.pixels), size=options.batch)))
        return gate_losses(gate, Scanned(*(maps.flip(2) for maps in batch)) if rng.random() < 0.5 else batch)

    checkpoint = options.runs / "gate.pt"
    loop.train(
        gate,
        losses,
        lambda: f"{threshold(gate, held_out)[1]:.1%} of the cells are scanned",
        checkpoint,
        options,
    )
    done = loop.load(gate, checkpoint)
    gate.linear.bias.data -= threshold(gate, held_out)[0]  # The package passes what is above 0.
    loop.save(gate, checkpoint, done)


if __name__ == "__main__":
    main()
