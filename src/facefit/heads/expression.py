"""Blendshapes and action units."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from facefit.arrays import Bools, Floats, Points, expect_shape, sigmoid
from facefit.cascade.confidence import FOUND
from facefit.geometry.scheme import IBUG_68
from facefit.heads.action_units import ActionUnits, Rest
from facefit.heads.base import Subjects
from facefit.heads.features import EYES, MOUTH, REGIONS, Features
from facefit.heads.names import ACTION_UNITS, BLENDSHAPES, MIRRORED_BLENDSHAPES, UNITS
from facefit.heads.perceptron import Linear, run_layers
from facefit.records import take

PARTS = (*REGIONS, "right_brow", "left_brow")
_MEANS = np.array([np.isin(np.arange(68), IBUG_68.regions[part]) for part in PARTS], np.float32)
_MEANS /= _MEANS.sum(axis=1, keepdims=True)
_WIDEST_YAW = math.radians(40)  # Action units were learned from frontal faces, and fail beyond this.
_N_SHAPES = len(BLENDSHAPES)
_MIRRORED_ODDS = np.r_[MIRRORED_BLENDSHAPES, _N_SHAPES : _N_SHAPES + len(UNITS) - 1]

# In video, a part's blendshapes follow a change of _SURE at once, and a slight one within _LAG seconds.
_SURE, _LAG = 0.2, 0.5
# In seconds: the least time between a track's full readings, and that over which their corrections fade.
_BETWEEN_READINGS, _CORRECTION_LAG = 0.35, 0.5


def _parts_of(name: str) -> list[bool]:
    """Which of `PARTS` show a blendshape or an action unit."""
    kind = {"AU1": "brow", "AU2": "brow", "AU4": "brow", "AU6": "eye", "AU7": "eye", "AU45": "eye"}.get(name)
    kind = kind or next((kind for kind in ("brow", "eye") if name.startswith(kind)), "mouth")
    other_side = "right" if name.endswith("Left") else "left" if name.endswith("Right") else "neither"
    return [part.endswith(kind) and not part.startswith(other_side) for part in PARTS]


_SHAPE_PARTS = np.array([_parts_of(name) for name in BLENDSHAPES], np.float32)
_UNIT_PARTS = np.array([_parts_of(f"AU{unit}") for unit in UNITS], np.float32)
_TOGETHER = np.minimum(_SHAPE_PARTS @ _SHAPE_PARTS.T, 1) / _SURE**2


class _Known(NamedTuple):
    """What a face shows. units: 1 or 0, for each of `UNITS`. The masks are 1 or NaN, for each output."""

    units: Floats
    blendshape_mask: Floats
    unit_mask: Floats


@dataclass
class _Correction:
    """What a track's full readings add to its quick ones.

    time: of the last.
    """

    odds: Floats | float = 0.0
    time: float = -math.inf

    def add(self, odds: Floats, time: float) -> None:
        self.odds = odds + (self.odds - odds) * math.exp((self.time - time) / _CORRECTION_LAG)
        self.time = time


@dataclass
class _Summaries:
    """values: (n_regions, size), each region's summary from when a track last showed it."""

    values: Floats | None = None

    def update(self, summaries: Floats, seen: Bools) -> Floats:
        """seen: (n_regions, 1)."""
        self.values = summaries if self.values is None else np.where(seen, summaries, self.values)
        return self.values


@dataclass
class _Filter:
    """Smooths the blendshapes of each part of the face while it is still, and not while it moves."""

    shapes: Floats | float = 0.0
    time: float = -math.inf

    def add(self, shapes: Floats, time: float) -> Floats:
        change, least = shapes - self.shapes, 1 - math.exp((self.time - time) / _LAG)
        motion = _TOGETHER.dot(change * change)
        self.shapes = smooth = self.shapes + np.minimum(least + motion, 1) * change
        self.time = time
        return smooth


@dataclass(frozen=True, eq=False)
class ExpressionHead:
    """It follows a head that gives the pose.

    A photo gets a full reading. Each frame of a video gets a quick one, which a full one corrects now and
    then. Both give the log odds of each of `BLENDSHAPES`, and then of each of `UNITS` but the blink.

    projections: one for each of the features' blocks.
    layers: the full reading's perceptron, from the projections to the blendshapes. `units` reads both.
    quick: the quick reading's, from the aligned shape and the regions' summaries.
    taught: for each blendshape, 1, or 0 if nothing could teach it.
    """

    features: Features
    projections: tuple[Linear, ...]
    layers: tuple[Linear, ...]
    quick: tuple[Linear, ...]
    taught: Floats
    units: ActionUnits
    measure: ClassVar[str] = "expression"

    def __post_init__(self) -> None:
        expect_shape("the taught blendshapes", self.taught, _N_SHAPES)

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        fits = subjects.fits
        if EYES not in fits.regions:
            return {}
        (rows,) = np.nonzero(fits.regions[EYES].fitted & fits.regions[MOUTH].fitted)
        seen = fits.visibility.dot(_MEANS.T) >= FOUND
        read = self._read_photo if subjects.memories is None else self._read_video
        odds, corrected = read(subjects, seen, rows.tolist())

        blendshapes = np.full((len(subjects), _N_SHAPES), np.nan, np.float32)
        action_units = np.full((len(subjects), len(ACTION_UNITS)), np.nan, np.float32)
        shapes = self.features.align(subjects).shapes
        for row, own_odds in zip(rows.tolist(), odds, strict=True):
            parts = tuple(seen[row].tolist())
            known = _known(self, parts, abs(subjects.measured["view"].item(row, 1)) < _WIDEST_YAW)
            right, left = lid_gaps(shapes[row])
            units = self.units.with_blink(own_odds[_N_SHAPES:], max(right * parts[0], left * parts[1]))
            rest = subjects.recall(Rest, row)
            if row in corrected:
                rest.learn(self.units, np.array(units), known.units, subjects.time)
            smooth = subjects.recall(_Filter, row).add(sigmoid(own_odds[:_N_SHAPES]), subjects.time)
            blendshapes[row] = smooth * known.blendshape_mask
            action_units[row] = known.unit_mask * self.units(units, rest)
        return {"blendshapes": blendshapes, "action_units": action_units}

    def _read(self, subjects: Subjects, seen: Bools, rows: list[int], mirrored: bool = False) -> Floats:
        """A full reading of the faces at `rows`. seen: (n, n_parts), for all faces."""
        fits, aligned = take(subjects.fits, rows), take(self.features.align(subjects), rows)
        blocks = self.features.blocks(subjects.picture, fits, aligned, mirrored)
        # What covers one part must not pass for an expression of the others.
        right_eye, left_eye, mouth, right_brow, left_brow = seen[rows].T[..., None]
        eyes = (left_eye, right_eye) if mirrored else (right_eye, left_eye)
        whole_face = seen[rows].all(axis=1, keepdims=True)
        shown: list[Bools] = [np.array(True), *eyes, mouth, right_brow | left_brow, mouth, whole_face]
        projections = zip(self.projections, blocks, shown, strict=True)
        inputs = np.concatenate([layer(block) * used for layer, block, used in projections], axis=1)
        odds = run_layers(self.layers, inputs)
        return np.concatenate([odds, self.units.layer(np.concatenate([inputs, odds], axis=1))], axis=1)

    def _read_photo(self, subjects: Subjects, seen: Bools, rows: list[int]) -> tuple[list[Floats], list[int]]:
        """A photo has no other frames to average with, but it has a mirror image."""
        if not rows:
            return [], []
        mirrored = self._read(subjects, seen, rows, mirrored=True)[:, _MIRRORED_ODDS]
        return list((self._read(subjects, seen, rows) + mirrored) / 2), []

    def _read_video(self, subjects: Subjects, seen: Bools, rows: list[int]) -> tuple[list[Floats], list[int]]:
        """A corrected quick reading of the faces at `rows`, and the rows that had a full one."""
        regions = subjects.fits.regions
        summaries = np.concatenate([regions[names].views.summaries for names in (EYES, MOUTH)], axis=1)
        for row in rows:
            shown = seen[row, : len(REGIONS), None]
            summaries[row] = subjects.recall(_Summaries, row).update(summaries[row], shown)
        shapes = self.features.align(subjects).shapes.view(np.float32)
        odds = run_layers(self.quick, np.concatenate([shapes, summaries.reshape(len(shapes), -1)], axis=1))

        corrections = {row: subjects.recall(_Correction, row) for row in rows}
        due = [row for row in rows if subjects.time - corrections[row].time > _BETWEEN_READINGS]
        if due:
            for row, full in zip(due, self._read(subjects, seen, due), strict=True):
                corrections[row].add(full - odds[row], subjects.time)
        return [odds[row] + corrections[row].odds for row in rows], due


def lid_gaps(shape: Points) -> tuple[float, float]:
    """How far the right eye and the left are open, in face sizes. shape: aligned."""
    y = shape.imag[36:48].tolist()
    return (y[4] + y[5] - y[1] - y[2]) / 2, (y[10] + y[11] - y[7] - y[8]) / 2


@lru_cache(maxsize=64)
def _known(head: ExpressionHead, seen: tuple[bool, ...], frontal: bool) -> _Known:
    units = (_UNIT_PARTS.dot(seen) > 0) & (frontal | np.equal(UNITS, 45))
    masks = head.taught * _SHAPE_PARTS.dot(seen), np.r_[units, units, units[-1]]
    return _Known(units * 1.0, *(np.where(mask, 1, np.nan).astype(np.float32) for mask in masks))
