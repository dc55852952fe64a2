"""Train the face detector, on the labels of `scene_photos` and on what SCRFD makes of each square."""

from pathlib import Path
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from recipes import loop, scrfd
from recipes.layers import Eager
from recipes.networks import DETECTOR, Network
from recipes.scenes import STRIDE, Answers, Scenes, Squares, answers
from recipes.scrfd import Scrfd

# While it trains, the detector also predicts the teacher's features (Romero et al., 2015).
IN_TRAINING = DETECTOR._replace(linear=DETECTOR.linear + scrfd.N_FEATURES)

SHARES = {"wider": 0.48, "other": 0.14, "alarms": 0.16, "anywhere": 0.22}
SIDE, PATCHED = 96, 0.25  # Of a square; and the share of them that show only a patch.
# Some batches are of small squares, like the top of a pyramid and the crops that places are verified on.
SMALL_SIDES, SMALL_SHARE = (32, 48, 64, 64), 0.2
# The teacher's log odds at which a face is as likely as not, and how much steeper the detector's are.
_EVEN_ODDS, _STEEPNESS = -0.8, 2.5
_TEACHERS_SHARE = 0.6  # Of the score that a cell should have. The rest is the label's.


class Opinion(NamedTuple):
    """The teacher's, at the detector's cells. scores: (n, rows, columns). features: with one axis more."""

    scores: Tensor
    features: Tensor


def ask(teacher: Scrfd, pixels: Tensor) -> Opinion:
    """The teacher's cells lie at the corners of the detector's, so it sees the squares half a cell on."""
    half = STRIDE // 2
    fine, coarse = teacher(
        functional.pad(pixels[:, half:, half:], (0, half, 0, half), "replicate"), n_levels=2
    )
    odds = fine.odds.maximum(functional.interpolate(coarse.odds, scale_factor=2.0)).amax(1)
    features = fine.features / fine.features.square().mean().sqrt()
    return Opinion((_STEEPNESS * (odds - _EVEN_ODDS)).sigmoid(), features.permute(0, 2, 3, 1))


def softened(wanted: Answers, squares: Squares, opinion: Opinion) -> Tensor:
    """Each cell's score: lower for a face that the teacher can hardly see, higher for what looks like one.

    The teacher knows only upright faces, and takes some animals for people.
    """
    best_nearby = functional.max_pool2d(opinion.scores, 3, 1, 1)
    scores = torch.where(wanted.positive, best_nearby, opinion.scores * (wanted.clear & ~squares.faceless))
    return wanted.positive.float().lerp(scores, _TEACHERS_SHARE * squares.upright)


def cell_losses(cells: Tensor, wanted: Answers, scores: Tensor) -> Tensor:
    """A focal loss for the scores, and the errors of place with size, and of roll."""
    odds, counts = cells[..., 0], wanted.positive | wanted.negative
    entropy = functional.binary_cross_entropy_with_logits(odds, scores, reduction="none")
    focal = (entropy * (odds.sigmoid() - scores).abs() * counts).sum() / (wanted.positive.sum() + 1)
    errors = (cells[..., 1 : DETECTOR.linear] - wanted.transforms).abs() * wanted.weights[..., None]
    errors = errors.sum((0, 1, 2)) / (wanted.weights.sum() + 1)
    return torch.stack([5 * focal, errors[:2].sum() + 3 * errors[2], errors[3:].sum()])


def feature_loss(cells: Tensor, squares: Squares, opinion: Opinion) -> Tensor:
    """It counts most around what the teacher takes for a face."""
    weights = (0.03 + functional.max_pool2d(opinion.scores, 3, 1, 1)) * squares.upright
    errors = (cells[..., DETECTOR.linear :] - opinion.features).square().mean(3)
    return 4 * (errors * weights).sum() / weights.sum()


def scan(detector: Network, pixels: Tensor) -> Tensor:
    return detector.flow(Eager(), pixels)["cells"]


def label_losses(detector: Network, squares: Squares) -> Tensor:
    wanted = answers(squares)
    return cell_losses(scan(detector, squares.pixels), wanted, wanted.positive.float())


def load_detector(checkpoint: Path) -> Network:
    """Without the outputs that served only to train it."""
    detector = Network(IN_TRAINING)
    loop.load(detector, checkpoint)
    for weights in detector.linear.parameters():
        weights.data = weights.data[: DETECTOR.linear]
    return detector.eval()


def main() -> None:
    parser = loop.arguments(__doc__, with_data=False)
    parser.add_argument("teacher", type=Path, help="scrfd_2.5g_kps.onnx")
    options = parser.parse_args()
    scenes, teacher = Scenes(options.runs, options.device, SHARES), Scrfd(options.teacher, options.device)
    detector = Network(IN_TRAINING).to(options.device)
    detector.linear.bias.data[0] = -4  # Few cells are faces.
    held_out = [scenes.draw(options.batch, SIDE, held_out=True) for _ in range(8)]

    def losses(rng: Generator) -> Tensor:
        if rng.random() < SMALL_SHARE:
            # Their statistics are unlike a scene's, so batch normalisation must not follow them.
            terms = label_losses(detector.eval(), scenes.draw(options.batch, int(rng.choice(SMALL_SIDES))))
            return functional.pad(terms, (0, 1))
        squares = scenes.draw(options.batch, SIDE, patched=PATCHED)
        wanted, opinion, cells = (
            answers(squares),
            ask(teacher, squares.pixels),
            scan(detector, squares.pixels),
        )
        terms = cell_losses(cells, wanted, softened(wanted, squares, opinion))
        return torch.hstack([terms, feature_loss(cells, squares, opinion)])

    def validate() -> str:
        means = torch.stack([label_losses(detector, squares) for squares in held_out]).mean(0)
        return f"held out {means.cpu().numpy().round(3)}"

    loop.train(detector, losses, validate, options.runs / "detector.pt", options)


if __name__ == "__main__":
    main()
