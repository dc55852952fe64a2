"""Learn action units from CK+, and blinks from CEW. Ordinary calm faces teach what is not an action."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.stats import rankdata

from facefit.aligner import Aligner
from facefit.arrays import Floats, Integers, Pixels, Points, to_pairs
from facefit.cascade.confidence import sigmoid
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.heads.action_units import ActionUnits
from facefit.heads.expression import lid_gaps
from facefit.heads.names import BLENDSHAPES, UNITS, UPPER_UNITS
from facefit.heads.perceptron import Linear, run_layers
from facefit.model import Model
from facefit.picture import Picture
from facefit.training.regression import regress_odds
from recipes.features import Table, angles_of, describe, project

NEUTRAL, PEAK, RECUT = range(3)
_STRETCH = 27  # Hardly an ordinary face has it, and CK+ has no speech to tell it from.
_ABSOLUTE = (25, 27)  # Lips are parted or not, whatever the person's habit.
_EXPRESSIVE = (
    *("brow", "eyeSquint", "eyeWide", "jawOpen", "mouthDimple"),
    *("mouthFrown", "mouthPress", "mouthPucker", "mouthRoll", "mouthShrug"),
)
# A blink is present from this share of the way from open to shut, over which its log odds rise by so much.
_BLINK, _BLINK_ODDS = 2 / 3, 9.0
_FALSE_ALARMS = 0.03  # The first regression may find a unit in this share of calm faces.
_N_FOLDS, _N_OTHERS, _FIRST_PENALTY, _PENALTY = 5, 600, 0.003, 0.01


class _Group(NamedTuple):
    """Some units, and all that they see. blocks: 1 or 0, for each of `BLOCKS` after the shape."""

    units: Sequence[int]
    points: Integers
    blocks: tuple[int, ...]
    shapes: NDArray[np.bool_]


# Were each to see the whole face, an open mouth would raise the brows, as it does in CK+'s poses.
_OF_EYES, _OF_BROWS = (np.char.startswith(BLENDSHAPES, part) for part in ("eye", "brow"))
_GROUPS = (
    _Group(UPPER_UNITS, np.r_[17:27, 36:48], (1, 1, 0, 1, 0, 0), _OF_EYES | _OF_BROWS),
    _Group(
        np.setdiff1d(UNITS, (*UPPER_UNITS, 6)),
        np.r_[4:13, 31:36, 48:68],
        (0, 0, 1, 0, 0, 0),
        ~_OF_EYES & ~_OF_BROWS,
    ),
    _Group([6], np.r_[31:68], (1, 1, 1, 0, 0, 0), ~_OF_EYES & ~_OF_BROWS),
)


class Posed(NamedTuple):
    """CK+. Its neutral frames are smaller and tighter than its peaks, so each peak is also cut as they are.

    labels: (n, n_units - 1). kinds: (n,), NEUTRAL, PEAK or RECUT. people: (n,), from 0.
    """

    table: Table
    labels: Floats
    kinds: Integers
    people: Integers


def read_labels(data: Path) -> dict[str, list[int]]:
    """The units of each of CK+'s peaks, by its file's name."""
    with (data / "ck/peak/labels.csv").open(newline="") as file:
        return {row["source"]: [int(row[f"AU{n:02}"]) for n in UNITS[:-1]] for row in csv.DictReader(file)}


def read_posed(model: Model, data: Path) -> Posed:
    units, aligner = read_labels(data), Aligner(model)

    def find(photo: Path) -> tuple[Pixels, Similarity]:
        grey = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)
        return grey, Similarity(*aligner.finder.search(Picture(grey)).transforms[0].tolist())

    neutral = {photo.name: find(photo) for photo in sorted((data / "ck/neutral").glob("*.jpg"))}
    rows = [(face, [0] * (len(UNITS) - 1), NEUTRAL, name[:4]) for name, face in neutral.items()]
    for (name, labels), (like, place) in zip(units.items(), neutral.values(), strict=False):
        grey, frame = face = find(data / "ck/peak" / name)
        cut = frame.after(place.inverse()).after(Similarity(1, (1 + 1j) * (len(like) - 1) / 2))
        rows += [
            (face, labels, PEAK, name[:4]),
            ((Picture(grey).crop(cut, len(like), 1), place), labels, RECUT, name[:4]),
        ]
    faces, labels, kinds, people = zip(*rows, strict=True)
    people = np.unique(people, return_inverse=True)[1]
    return Posed(describe(model, faces, len(faces)), np.array(labels, np.float32), np.array(kinds), people)


class Seen(NamedTuple):
    """Faces as the units see them.

    inputs: (n, 2, n_inputs), plain and mirrored. They end in the blendshapes' log odds.
    shapes: (n, 72), aligned. angles: (n, 2), pitch and yaw.
    bases: for each of `_GROUPS`, (n_inputs, n): to what its units see, which also ends in blendshapes.
    """

    inputs: Floats
    shapes: Points
    angles: Floats
    bases: list[Floats]

    def take(self, chosen: Integers) -> "Seen":
        return Seen(self.inputs[chosen], self.shapes[chosen], self.angles[chosen], self.bases)


def see(model: Model, projections: Sequence[Linear], layers: tuple[Linear, ...], table: Table) -> Seen:
    """projections, layers: the expression head's."""
    values, shapes = project(projections, table.blocks), table.shapes[:, 0]
    odds = run_layers(layers, values.reshape(2 * len(values), -1)).reshape(len(values), 2, -1)
    inputs = np.concatenate([values, odds], axis=-1)
    return Seen(inputs, shapes, angles_of(model, shapes), [_basis(projections, group) for group in _GROUPS])


def _basis(projections: Sequence[Linear], group: _Group) -> Floats:
    shape, *others = projections
    points = np.linalg.pinv(shape.weights).reshape(len(shape.bias), -1, 2)
    places = points[:, group.points] - points[:, [36, 39, 42, 45]].mean(axis=1, keepdims=True)
    chosen = np.r_[np.repeat(group.blocks, [len(layer.bias) for layer in others]), group.shapes] > 0
    return block_diag(places.reshape(len(places), -1), np.eye(len(chosen), dtype=np.float32)[:, chosen])


def learn_units(inputs: Floats, posed: Posed, others: Seen, shut: Table) -> ActionUnits:
    """inputs: of `posed`. others: ordinary faces. shut: faces whose eyes are shut."""
    layer, quiet = learn_odds(inputs, posed.labels, others), calm(others)
    closed, opened = (
        np.median([max(lid_gaps(shape)) for shape in shapes])
        for shapes in (shut.shapes[:, 0], others.shapes[quiet])
    )
    blink = _BLINK_ODDS * (np.array([-1, opened]) / (opened - closed) - (0, _BLINK))
    usual = np.r_[layer(others.inputs[quiet, 0]).mean(axis=0), -_BLINK_ODDS * _BLINK]
    personal = np.array([unit not in _ABSOLUTE for unit in UNITS], np.float32)
    return ActionUnits(layer, blink, usual.astype(np.float32), _BLINK_ODDS * (1 - _BLINK), personal)


def calm(seen: Seen) -> NDArray[np.bool_]:
    """Which faces have their lips shut, no smile, and no other blendshape that is among the strongest."""
    odds = seen.inputs[:, 0, -len(BLENDSHAPES) :]
    moved = odds[:, [name.startswith(_EXPRESSIVE) for name in BLENDSHAPES]]
    unsmiling = odds[:, [name.startswith("mouthSmile") for name in BLENDSHAPES]].max(axis=1) < -2
    shut = IBUG_68.measure_openings(to_pairs(seen.shapes[:, :68]))[:, 2] < 0.03
    return unsmiling & shut & (moved < np.quantile(moved, 0.97, axis=0)).all(axis=1)


def learn_odds(inputs: Floats, labels: Floats, others: Seen) -> Linear:
    """inputs: (n, 2, n_inputs). others: ordinary faces.

    From CK+ alone, the features would learn its studio. So a first regression, on the blendshapes only,
    labels the ordinary faces, and the second learns from both.
    """
    quiet, n_units = calm(others), labels.shape[1]
    weights, bias = np.zeros((inputs.shape[-1], n_units), np.float32), np.zeros(n_units, np.float32)
    possible = ~quiet[:, None] & np.not_equal(UNITS[:-1], _STRETCH)
    for group, basis in zip(_GROUPS, others.bases, strict=True):
        units, n_shapes = np.isin(UNITS[:-1], group.units), group.shapes.sum()
        posed, ordinary = (np.tensordot(values, basis, 1) for values in (inputs, others.inputs))
        shapes = ordinary[..., -n_shapes:]
        first = _regress(
            posed[..., -n_shapes:], labels[:, units], shapes[:, 0], others.angles, _FIRST_PENALTY
        )
        odds = first(shapes).mean(axis=1)
        odds -= np.quantile(odds[quiet], 1 - _FALSE_ALARMS, axis=0).clip(0)
        wanted = np.r_[labels[:, units], (sigmoid(odds) * possible[:, units])[:_N_OTHERS]]
        second = _regress(np.r_[posed, ordinary[:_N_OTHERS]], wanted, ordinary[:, 0], others.angles, _PENALTY)
        weights[:, units], bias[units] = basis @ second.weights, second.bias
    return Linear(weights, bias)


def _regress(inputs: Floats, labels: Floats, ordinary: Floats, angles: Floats, penalty: float) -> Linear:
    """Logistic regressions that are blind to what a turn of the head does to the `ordinary` inputs."""
    spreads, (pitch, yaw) = ordinary.std(axis=0).clip(1e-3), angles.T
    terms = np.c_[pitch, yaw, pitch**2, yaw**2, pitch * yaw, np.abs(yaw)]
    turns = np.linalg.qr((ordinary / spreads).T @ (terms - terms.mean(axis=0)))[0]
    blind = ((np.eye(len(spreads)) - turns @ turns.T) / spreads[:, None]).astype(np.float32)
    design = inputs.reshape(-1, len(spreads)) @ blind
    weights, bias = zip(*(regress_odds(design, unit.repeat(2), penalty) for unit in labels.T), strict=True)
    return Linear(blind @ np.transpose(weights), np.array(bias, np.float32))


def cross_validate(inputs: Floats, posed: Posed, others: Seen) -> Floats:
    """(n, n_units - 1): the log odds of each face, as learned from other people's."""
    odds, folds = np.zeros_like(posed.labels), posed.people % _N_FOLDS
    for fold in range(_N_FOLDS):
        left = folds == fold
        odds[left] = learn_odds(inputs[~left], posed.labels[~left], others)(inputs[left].mean(axis=1))
    return odds


def areas_under_roc(odds: Floats, labels: Floats) -> Floats:
    """Both are (n, n_units)."""
    n_present = labels.sum(axis=0)
    ranks = (rankdata(odds, axis=0) * labels).sum(axis=0) / n_present
    return (ranks - (n_present + 1) / 2) / (len(labels) - n_present)


def report(odds: Floats, posed: Posed) -> str:
    """A table of what `cross_validate` gave."""
    sets = {
        "As published": posed.kinds != RECUT,
        "All cut alike": posed.kinds != PEAK,
        "Peaks alone": posed.kinds == PEAK,
    }
    rows = {
        f"ROC AUC: {name.lower()}": areas_under_roc(odds[one], posed.labels[one])
        for name, one in sets.items()
    }
    found, labels = odds[posed.kinds != RECUT] > 0, posed.labels[posed.kinds != RECUT]
    rows["F1: as published"] = 2 * (found * labels).sum(axis=0) / (found + labels).sum(axis=0)
    lines = [["", "Mean", *(f"AU{unit:02}" for unit in UNITS[:-1])], ["---"] * (len(UNITS) + 1)]
    lines += [[name, f"{row.mean():.3f}", *(f"{value:.2f}" for value in row)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
