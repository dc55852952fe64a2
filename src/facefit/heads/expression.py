"""Blendshapes and action units."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.cascade.confidence import FOUND, sigmoid
from facefit.geometry.scheme import IBUG_68
from facefit.heads.action_units import ActionUnits, Rest
from facefit.heads.base import Subject
from facefit.heads.features import REGIONS, Features, has_regions
from facefit.heads.names import ACTION_UNITS, BLENDSHAPES, MIRRORED_BLENDSHAPES, UNITS
from facefit.heads.perceptron import Linear, run_layers

PARTS = (*REGIONS, "right_brow", "left_brow")
_MEANS = np.array([np.isin(np.arange(68), IBUG_68.regions[part]) for part in PARTS], np.float32)
_MEANS /= _MEANS.sum(axis=1, keepdims=True)
_WIDEST_YAW = math.radians(40)  # Action units were learned from frontal faces, and fail beyond this.
_N_SHAPES = len(BLENDSHAPES)
_MIRRORED_ODDS = np.r_[MIRRORED_BLENDSHAPES, _N_SHAPES : _N_SHAPES + len(UNITS) - 1]

# In video, a part's blendshapes follow a change of _SURE at once, and a slight one within _LAG seconds.
_SURE, _LAG = 0.2, 0.5
# In seconds: the least time between a track's full readings, and that over which their corrections fade.
_BETWEEN_READINGS, _CORRECTION_LAG = 0.25, 0.5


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

    time: of the last. map: of the view that the frame before had.
    """

    odds: Floats | float = 0.0
    time: float = -math.inf
    map: Floats | None = None

    def due(self, subject: Subject) -> bool:
        """Whether to take a full reading. It needs a frame that the cascade has fitted."""
        fitted, self.map = subject.face.view.map is not self.map, subject.face.view.map
        return fitted and subject.time - self.time > _BETWEEN_READINGS

    def add(self, odds: Floats, time: float) -> None:
        self.odds = odds + (self.odds - odds) * math.exp((self.time - time) / _CORRECTION_LAG)
        self.time = time


class _Summaries(dict[str, Floats]):
    """Each region's summary, from when a track last showed it."""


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

    def __call__(self, subject: Subject) -> dict[str, Floats]:
        if not has_regions(subject.face):
            return {
                "blendshapes": np.full(_N_SHAPES, np.nan),
                "action_units": np.full(len(ACTION_UNITS), np.nan),
            }
        seen = tuple(share >= FOUND for share in _MEANS.dot(subject.face.visibility).tolist())
        known = _known(self, seen, abs(subject.measured["view"][1]) < _WIDEST_YAW)
        photo = subject.memory is None
        odds, corrected = (self._photo(subject, seen), False) if photo else self._follow(subject, seen)
        right, left = lid_gaps(self.features.align(subject).shape)
        units = self.units.with_blink(odds[_N_SHAPES:], max(right * seen[0], left * seen[1]))
        rest = subject.recall(Rest)
        if corrected:
            rest.learn(self.units, np.array(units), known.units, subject.time)
        shapes = subject.recall(_Filter).add(sigmoid(odds[:_N_SHAPES]), subject.time)
        return {
            "blendshapes": shapes * known.blendshape_mask,
            "action_units": np.array(self.units(units, rest), np.float32) * known.unit_mask,
        }

    def _read(self, subject: Subject, seen: tuple[bool, ...], mirrored: bool = False) -> Floats:
        """A full reading. seen: for each of `PARTS`."""
        # What covers one part must not pass for an expression of the others.
        shown = True, seen[mirrored], seen[not mirrored], seen[2], any(seen[3:]), seen[2], all(seen)
        blocks = zip(self.projections, self.features.blocks(subject, mirrored), shown, strict=True)
        inputs = np.concatenate([layer(block) if use else 0 * layer.bias for layer, block, use in blocks])
        odds = run_layers(self.layers, inputs)
        return np.concatenate([odds, self.units.layer(np.concatenate([inputs, odds]))])

    def _photo(self, subject: Subject, seen: tuple[bool, ...]) -> Floats:
        """A photo has no other frames to average with, but it has a mirror image."""
        return (self._read(subject, seen) + self._read(subject, seen, mirrored=True)[_MIRRORED_ODDS]) / 2

    def _follow(self, subject: Subject, seen: tuple[bool, ...]) -> tuple[Floats, bool]:
        """A corrected quick reading, and whether this frame had a full one."""
        summaries, correction = subject.recall(_Summaries), subject.recall(_Correction)
        for name, shown in zip(REGIONS, seen, strict=False):
            if shown or name not in summaries:
                summaries[name] = subject.face.regions[name].view.summary
        shape = self.features.align(subject).shape.view(np.float32)
        odds = run_layers(self.quick, np.concatenate([shape, *summaries.values()]))
        if due := correction.due(subject):
            correction.add(self._read(subject, seen) - odds, subject.time)
        return odds + correction.odds, due


def lid_gaps(shape: Points) -> tuple[float, float]:
    """How far the right eye and the left are open, in face sizes. shape: aligned."""
    y = shape.imag[36:48].tolist()
    return (y[4] + y[5] - y[1] - y[2]) / 2, (y[10] + y[11] - y[7] - y[8]) / 2


@lru_cache(maxsize=64)
def _known(head: ExpressionHead, seen: tuple[bool, ...], frontal: bool) -> _Known:
    units = (_UNIT_PARTS.dot(seen) > 0) & (frontal | np.equal(UNITS, 45))
    masks = head.taught * _SHAPE_PARTS.dot(seen), np.r_[units, units, units[-1]]
    return _Known(units * 1.0, *(np.where(mask, 1, np.nan).astype(np.float32) for mask in masks))
