"""Blendshapes and action units."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from facefit.arrays import Floats, expect_shape, to_pairs
from facefit.cascade.confidence import FOUND, sigmoid
from facefit.geometry.scheme import IBUG_68
from facefit.heads.action_units import ActionUnits
from facefit.heads.base import Subject
from facefit.heads.features import Features, has_regions
from facefit.heads.names import ACTION_UNITS, BLENDSHAPES, MIRRORED_BLENDSHAPES, UNITS
from facefit.heads.perceptron import Linear, run_layers

PARTS = ("right_eye", "left_eye", "mouth", "right_brow", "left_brow")
_MEANS = np.array([np.isin(np.arange(68), IBUG_68.regions[part]) for part in PARTS], np.float32)
_MEANS /= _MEANS.sum(axis=1, keepdims=True)
_WIDEST_YAW = math.radians(40)  # Action units were learned from frontal faces, and fail beyond this.

# In video, a part's blendshapes follow a change of _SURE at once, and a slight one within _LAG seconds.
_SURE, _LAG = 0.2, 0.5
_BROW_REST = 0.09  # In seconds. Between looks at the brows, their points still follow them.


def _parts_of(name: str) -> list[bool]:
    """Which of `PARTS` show a blendshape or an action unit."""
    kind = {"AU1": "brow", "AU2": "brow", "AU4": "brow", "AU6": "eye", "AU7": "eye", "AU45": "eye"}.get(name)
    kind = kind or next((kind for kind in ("brow", "eye") if name.startswith(kind)), "mouth")
    other_side = "right" if name.endswith("Left") else "left" if name.endswith("Right") else "neither"
    return [part.endswith(kind) and not part.startswith(other_side) for part in PARTS]


_SHAPE_PARTS = np.array([_parts_of(name) for name in BLENDSHAPES], np.float32)
_UNIT_PARTS = np.array([_parts_of(f"AU{unit}") for unit in UNITS], np.float32)
_TOGETHER = np.minimum(_SHAPE_PARTS @ _SHAPE_PARTS.T, 1) / _SURE**2


@dataclass
class _Brows:
    """A track's last look at the brows."""

    features: Floats | None = None
    time: float = -math.inf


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

    projections: one for each of the features' blocks. Their outputs, joined, are the inputs below.
    layers: a perceptron, to the log odds of each of `BLENDSHAPES`.
    taught: for each of those, 1, or 0 if nothing could teach it.
    """

    features: Features
    projections: tuple[Linear, ...]
    layers: tuple[Linear, ...]
    taught: Floats
    units: ActionUnits
    measure: ClassVar[str] = "expression"

    def __post_init__(self) -> None:
        expect_shape("the taught blendshapes", self.taught, len(BLENDSHAPES))

    def __call__(self, subject: Subject) -> dict[str, Floats]:
        face = subject.face
        if not has_regions(face):
            return {
                "blendshapes": np.full(len(BLENDSHAPES), np.nan),
                "action_units": np.full(len(ACTION_UNITS), np.nan),
            }
        seen = _MEANS.dot(face.visibility) >= FOUND
        inputs = self._inputs(subject, seen.tolist(), mirrored=False)
        odds = inputs[-len(BLENDSHAPES) :]
        if subject.memory is None:  # A photo has no other frames to average with, but it has a mirror image.
            other = self._inputs(subject, seen.tolist(), mirrored=True)
            inputs, odds = (inputs + other) / 2, (odds + other[-len(BLENDSHAPES) :][MIRRORED_BLENDSHAPES]) / 2
        shapes = subject.recall(_Filter).add(sigmoid(odds), subject.time)
        known = (_UNIT_PARTS.dot(seen) > 0) * 1.0
        if not abs(subject.measured["view"][1]) < _WIDEST_YAW:
            known[:-1] = 0
        opening = float((IBUG_68.measure_openings(to_pairs(face.points))[:2] * seen[:2]).max())
        return {
            "blendshapes": np.where(self._shown.dot(seen), shapes, np.nan),
            "action_units": self.units(subject, inputs, opening, known),
        }

    def _inputs(self, subject: Subject, seen: list[bool], mirrored: bool) -> Floats:
        """The projected features, and then the blendshapes' log odds. seen: for each of `PARTS`."""
        brows = subject.recall(_Brows)
        if subject.time - brows.time > _BROW_REST:
            brows.features, brows.time = None, subject.time
        blocks = self.features.blocks(subject.face, subject.picture, mirrored, brows.features)
        brows.features = blocks[-1]
        # What covers one part must not pass for an expression of the others.
        shown = True, seen[mirrored], seen[not mirrored], seen[2], any(seen[3:])
        parts = zip(self.projections, blocks, shown, strict=True)
        inputs = np.concatenate([layer(block) if use else 0 * layer.bias for layer, block, use in parts])
        return np.concatenate([inputs, run_layers(self.layers, inputs)])

    @cached_property
    def _shown(self) -> Floats:
        return _SHAPE_PARTS * self.taught[:, None]
