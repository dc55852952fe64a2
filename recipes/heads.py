"""Learn the heads of gaze, depth and expression from a model's own fits. It takes about five minutes.

They read the model's networks, so they must be learned again whenever one of those changes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from facefit.heads.base import ALWAYS
from facefit.model import Model, load_model
from recipes.depth import learn_depth
from recipes.expression import learn_expression
from recipes.faces import load_faces
from recipes.features import describe
from recipes.gaze import learn_gaze


def with_measures(model: Model, data: Path, runs: Path) -> Model:
    """model: of 300-W's points, with regions and the heads of pose and irises. It loses any others."""
    model = replace(model, heads=tuple(head for head in model.heads if head.measure == ALWAYS))
    # CK+ is kept for the action units, which are judged by folds of its people.
    faces = [
        face
        for face in load_faces(runs)
        if np.isfinite(face.blendshapes).all() and not face.held_out and face.kind != "ck"
    ]
    table = describe(model, ((face.pixels, face.frame) for face in faces), len(faces))
    faces, table = (
        [face for face, known in zip(faces, table.known, strict=True) if known],
        table.take(table.known),
    )
    heads = (
        learn_gaze(model, faces, table),
        learn_depth(model, data),
        learn_expression(model, faces, table, data),
    )
    return replace(model, heads=(*model.heads, *heads))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("model", type=Path, help="the model file, which gains the heads")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels are")
    options = parser.parse_args()
    with_measures(load_model(options.model), options.data, options.runs).save(options.model)


if __name__ == "__main__":
    main()
