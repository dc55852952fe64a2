"""Train the detector's gate to pass the places that the detector proposes, and little else."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from facefit.detector import STRIDE, Detector
from facefit.gate import normalise
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import max_pool2d, softplus

from facefit.arrays import Floats, Pixels
from facefit.geometry.similarity import Similarity
from facefit.picture import halve
from recipes import loop
from recipes.crops import read_backgrounds
from recipes.detector import find_places
from recipes.export import export_network
from recipes.layers import Eager
from recipes.networks import GATE, Network
from recipes.restore import read_detector
from recipes.scenes import Scene, cut_square
from recipes.sets import kept_back

_SIDE, _ACROSS = 96, 8  # A square's pixels, and the squares along a sheet's side.
# How many squares each kind of place supplies. "sharp" ones show large photos at their own resolution.
_MIX = {"wider": 36_000, "turned": 8000, "face": 12_000, "anywhere": 14_000, "sharp": 26_000}
_FACE_WEIGHT = 12  # Of a cell with a proposal, against one without.
_MISSED = 0.01  # The threshold turns away this share of held-out squares' faces, many of them spoiled.


class Squares(NamedTuple):
    """halves: (n, side / 2, side / 2). odds: the detector's for the whole squares, (n, cells, cells)."""

    halves: Pixels
    odds: Floats


def scanned_squares(options: Namespace, detector: Detector, held_out: bool) -> Squares:
    """Cut and scanned once, and kept in `runs`."""
    path = options.runs / f"gate-{'held-out' if held_out else 'training'}.npz"
    if not path.exists():
        rng, backgrounds = np.random.default_rng(options.steps), read_backgrounds(options.data)
        photos = sorted(options.full.glob("helen/trainset/*.jpg"))[::2]
        sharp = [place for photo in photos if kept_back(photo) == held_out for place in _details(photo, rng)]
        places = find_places(options, held_out) | {"sharp": sharp}
        halves, odds = [], []
        for kind, count in _MIX.items():
            for index in rng.integers(len(places[kind]), size=count // 16 if held_out else count):
                square = cut_square(*places[kind][index], _SIDE, backgrounds, rng).pixels
                halves.append(halve(square))
                odds.append(detector.network(np.ascontiguousarray(square))["cells"][..., 0])
        np.savez(path, halves=halves, odds=odds)
    return Squares(**np.load(path))


def _details(photo: Path, rng: Generator) -> list[tuple[Scene, Similarity]]:
    """Places in a large photo, most of them where it has edges."""
    pixels = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)
    edges = np.abs(cv2.Laplacian(halve(halve(pixels)), cv2.CV_16S)) + 1.0
    rows, columns = np.unravel_index(rng.choice(edges.size, 80, p=edges.ravel() / edges.sum()), edges.shape)
    scene = Scene(pixels, np.zeros((0, 2), complex), np.zeros(0), False)
    return [(scene, Similarity(28, 4 * spot)) for spot in (columns + 1j * rows).tolist()]


def sheet(squares: Squares, rng: Generator) -> tuple[Tensor, Tensor]:
    """Random squares side by side, as the gate sees them, and the detector's best odds in each of its cells.

    In lone squares most cells would touch an edge, as few do in a photo.
    """
    chosen = rng.integers(len(squares.odds), size=_ACROSS**2)
    halves, odds = squares.halves[chosen], squares.odds[chosen]
    for index, (mirror, turn) in enumerate(rng.random((len(chosen), 2))):
        for maps in (halves, odds):
            maps[index] = np.rot90(
                maps[index, :, :: -1 if mirror < 0.5 else 1], int(turn * 30 + 1) * (turn < 0.1)
            )
    shift = rng.integers(2, size=2)
    pixels = normalise(np.roll(_tiled(halves), shift * STRIDE // 2, (0, 1)))
    return torch.from_numpy(pixels), max_pool2d(
        torch.from_numpy(np.roll(_tiled(odds), shift, (0, 1)))[None], 2
    )[0]


def _tiled(maps: np.ndarray) -> np.ndarray:
    return np.hstack(np.hstack(maps.reshape(_ACROSS, _ACROSS, *maps.shape[1:])))


def _run(gate: Network, pixels: Tensor) -> Tensor:
    return gate.flow(Eager(), pixels[None])["cells"][0, ..., 0]


def _best_nearby(odds: Tensor) -> Tensor:
    return max_pool2d(odds[None], 3, 1, 1)[0]


def sheet_loss(gate: Network, pixels: Tensor, odds: Tensor) -> Tensor:
    """Cross-entropy with the detector's sharpened scores. A proposal's other cells may pass or not."""
    found, wanted = _run(gate, pixels), torch.sigmoid(2 * (odds + 1))
    missed = _FACE_WEIGHT * wanted * (odds == _best_nearby(odds)) * softplus(-found)
    return 10 * (missed + (1 - wanted) * softplus(found)).mean()[None]


@torch.no_grad()
def threshold(gate: Network, sheets: list[tuple[Tensor, Tensor]]) -> tuple[float, float]:
    """The gate's output that turns away `_MISSED` of the faces, and the share of other cells above it."""
    faces, others = [], []
    for pixels, odds in sheets:
        found, best = _run(gate, pixels), _best_nearby(odds)
        faces.append(_best_nearby(found)[(odds == best) & (odds > 0)])
        others.append(found[best < -1])
    least = torch.cat(faces).quantile(_MISSED)
    return least.item(), (torch.cat(others) > least).float().mean().item()


def main() -> None:
    parser = loop.arguments(__doc__)
    parser.add_argument("full", type=Path, help="Helen and AFW at full size")
    options, gate = parser.parse_args(), Network(GATE)
    detector = read_detector(options.start)
    training, unseen = (scanned_squares(options, detector, held_out) for held_out in (False, True))
    held_out = [sheet(unseen, np.random.default_rng(seed)) for seed in range(100)]
    checkpoint = options.runs / "gate.pt"
    loop.train(
        gate,
        lambda rng: sheet_loss(gate, *sheet(training, rng)),
        lambda: f"{threshold(gate, held_out)[1]:.1%} of the cells without a face pass",
        checkpoint,
        options,
    )
    gate.linear.bias.data -= threshold(gate, held_out)[0]
    checkpoint.with_suffix(".onnx").write_bytes(export_network(gate).graph)


if __name__ == "__main__":
    main()
