"""The words that model files use for a model's parts, and the classes that they stand for today.

The words never change, so classes and fields can be renamed freely. A part may gain fields with defaults.
"""

import dataclasses
from collections.abc import Hashable
from importlib import import_module
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from facefit.arrays import Floats, Integers, Points
from facefit.io.model_file import Part
from facefit.network import check_graph

# For each kind: its class, and the words for that class's fields, in their order. A file can name no other
# class. Some need numba, so they are imported on demand.
_KINDS = {
    "action_units": ("heads.action_units.ActionUnits", "layer blink usual shut personal"),
    "cascade": ("cascade.fitting.Cascade", "mean stages"),
    "confidence": ("cascade.confidence.Confidence", "weights bias point_weights summary_weights point_bias"),
    "depth": ("heads.depth.DepthHead", "mean weights mobility outline"),
    "detector": ("detection.detector.Detector", "network gate"),
    "encoder": ("descriptors.learned.Encoder", "side face network"),
    "expression": ("heads.expression.ExpressionHead", "features projections layers quick taught units"),
    "features": ("heads.features.Features", "mean descriptor"),
    "ferns": ("cascade.ferns.Ferns", "probes pairs thresholds moves"),
    "gaze": ("heads.gaze.GazeHead", "features layers"),
    "guess": ("cascade.steps.Guess", "shape weights bias"),
    "irises": ("heads.irises.IrisHead", "eyes"),
    "learned": ("descriptors.learned.Learned", "side face grid spacing network batched"),
    "linear": ("heads.perceptron.Linear", "weights bias"),
    "linear_step": ("cascade.steps.LinearStep", "shape weights bias carry"),
    "model": ("model.Model", "name scheme cascade info prior detector regions heads identity"),
    "network": ("network.Network", "graph outputs"),
    "piefa_prior": ("tracking.piefa.prior.Prior", "axes balance centre subspace threshold"),
    "pixels": ("descriptors.pixels.PlainPixels", "side face grid spacing"),
    "probes": ("cascade.ferns.Probes", "shape anchors offsets"),
    "region": ("cascade.regions.Region", "name points mean stage mirrored smallest"),
    "regressed_pose": ("heads.pose.RegressedPose", "mean modes weights"),
    "rigid_pose": ("heads.pose.RigidPose", "points solver"),
    "scheme": ("geometry.scheme.Scheme", "name n_points mirror regions lines openings"),
    "shape_model": ("geometry.shape_model.ShapeModel", "mean basis"),
    "sift": ("descriptors.sift.Sift", "side face grid spacing"),
    "stage": ("cascade.stage.Stage", "descriptor steps guess confidence n_passes settled"),
    "summary_confidence": ("cascade.confidence.SummaryConfidence", "weights bias"),
}
_KIND_OF = {f"facefit.{path}": kind for kind, (path, _) in _KINDS.items()}
_ARRAY_KINDS: dict[Any, str] = {Floats: "f", Points: "c", Integers: "iu"}


def describe(value: Any) -> Any:
    """A model, or anything in one, with each of its dataclasses as a `Part`."""
    if not dataclasses.is_dataclass(value):
        return tuple(map(describe, value)) if isinstance(value, tuple) else value
    kind = _KIND_OF[f"{type(value).__module__}.{type(value).__name__}"]
    return Part(
        kind, {word: describe(getattr(value, field.name)) for word, field in _fields(kind, value).items()}
    )


def build(value: Any, trusted: bool = False) -> Any:
    """Undo `describe`. Equal parts, such as both eyes' stages, become one.

    trusted: the networks need no check.
    """
    built: dict[Hashable, Any] = {}

    def visit(value: Any) -> Any:
        if not isinstance(value, Part):
            return tuple(map(visit, value)) if isinstance(value, tuple) else value
        fields = {word: visit(item) for word, item in value.fields.items()}
        if (key := (value.kind, *fields, _key(tuple(fields.values())))) not in built:
            built[key] = _build_part(Part(value.kind, fields), trusted)
        return built[key]

    return visit(value)


def _key(value: Any) -> Hashable:
    """A file's equal arrays are read as one, so they can be told by where they are."""
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    return repr(value) if isinstance(value, int | float | str) else id(value)


def _build_part(part: Part, trusted: bool) -> Any:
    """From fields that are built already, whose types are checked."""
    if part.kind == "network" and not trusted:
        check_graph(part.fields["graph"])
    module, name = _KINDS[part.kind][0].rsplit(".", 1)
    kind = getattr(import_module(f"facefit.{module}"), name)
    fields = _fields(part.kind, kind)
    values = {fields[word]: item for word, item in part.fields.items()}
    if not all(_conforms(item, field.type) for field, item in values.items()):
        raise TypeError(f"a field of a {part.kind} has the wrong type")
    return kind(**{field.name: item for field, item in values.items()})


def _fields(kind: str, of: Any) -> dict[str, dataclasses.Field[Any]]:
    return dict(zip(_KINDS[kind][1].split(), dataclasses.fields(of), strict=True))


def _conforms(value: Any, annotation: Any) -> bool:
    """Whether a decoded value is what a part's field is annotated as."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in _ARRAY_KINDS:
        return isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS[annotation]
    if origin is UnionType:
        return any(_conforms(value, option) for option in arguments)
    if origin in (tuple, dict):
        items, kind = (value, arguments[0]) if origin is tuple else (dict(value).values(), arguments[1])
        return isinstance(value, origin) and all(_conforms(item, kind) for item in items)
    if annotation is float:
        return isinstance(value, int | float) and abs(value) < 1e9
    return isinstance(value, annotation)
