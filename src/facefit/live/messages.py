"""A model and its faces as the page reads them: JSON, with null for what is not known."""

from typing import Any

import numpy as np

from facefit.arrays import Floats
from facefit.evaluation.matching import assign
from facefit.heads.expression import ExpressionHead
from facefit.heads.names import ACTION_UNITS, BLENDSHAPES
from facefit.model import Model
from facefit.results.drawing import PALETTE
from facefit.results.faces import Faces

Json = dict[str, Any]


def describe_model(model: Model) -> Json:
    """`blendshapes` and `actionUnits` give the place, in a face's list, of each that the model measures."""
    blendshapes, units = {}, {}
    for head in model.heads:
        if isinstance(head, ExpressionHead):
            blendshapes = {name: place for place, name in enumerate(BLENDSHAPES) if head.taught[place]}
            units = {name: place for place, name in enumerate(ACTION_UNITS) if name.endswith("_p")}
    return {
        "model": model.name,
        "lines": model.scheme.lines,
        "blendshapes": blendshapes,
        "actionUnits": units,
        "palette": [f"#{bytes(colour).hex()}" for colour in PALETTE],
    }


def describe_faces(faces: Faces) -> list[Json]:
    return [
        {
            "id": face.id,
            "person": face.person_id,
            "confidence": face.confidence,
            "points": _numbers(face.points, 2),
            "seen": seen,
            "box": _numbers(face.box, 2),
            "angles": _numbers(face.pose[3:]),
            "openings": dict(zip(faces.scheme.openings, _numbers(face.openings), strict=True)),
            "irises": _numbers(face.irises, 2),
            "gaze": _numbers(face.gaze),
            "gazeAngles": _numbers(face.gaze_angles),
            "blendshapes": _numbers(face.blendshapes),
            "actionUnits": _numbers(face.action_units),
        }
        for face, seen in zip(faces, faces.seen.tolist(), strict=True)
    ]


def describe_unadapted(faces: Faces, default: Faces) -> list[Json]:
    """Each face takes the ids of the `default` one in its place, or none: the page shows only saved ids."""
    ids = [{"id": face.id, "person": face.person_id} for face in default]
    partners = assign(default.points, faces.points).tolist()
    return [
        face | (ids[partner] if partner >= 0 else {"id": None, "person": None})
        for face, partner in zip(describe_faces(faces), partners, strict=True)
    ]


def _numbers(array: Floats | None, decimals: int = 4) -> Any:
    if array is None:
        return None
    numbers: Any = array.astype(float).round(decimals).astype(object)
    numbers[~np.isfinite(array)] = None
    return numbers.tolist()
