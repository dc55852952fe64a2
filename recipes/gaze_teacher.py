"""Label each face's gaze with Intel's models, which run in OpenVINO."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino

from facefit.arrays import Floats
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from recipes.faces import Face, labelled_sets, load_set, mirrored_face

_HEAD = Similarity(1.3, -0.1j)  # The square that the pose model sees, in face coordinates.
_EYE = 1.8  # The side of an eye's square, in widths of that eye.
_SETTINGS = {"INFERENCE_NUM_THREADS": 1}
_SMALLEST = 100  # The size of a face, in pixels.


def square(face: Face, frame: Similarity, side: int) -> Floats:
    """(1, 3, side, side): the unit square of `frame`, which is in face coordinates."""
    grey = Picture(face.pixels).crop(face.frame.after(frame), side, side)
    return np.repeat(grey[None, None], 3, axis=1).astype(np.float32)


def gaze_of(face: Face, poser: Callable[..., Any], model: Callable[..., Any]) -> complex:
    """The model's left eye is the one on the picture's left, and its y runs up."""
    angles = poser(square(face, _HEAD, 60))
    inputs = {"head_pose_angles": np.array([[angles["fc_y"].item(), angles["fc_p"].item(), 0]], np.float32)}
    for name, (one, other) in (("left", face.points[[36, 39]]), ("right", face.points[[42, 45]])):
        inputs[f"{name}_eye_image"] = square(face, Similarity(_EYE * abs(other - one), (one + other) / 2), 60)
    vector = model(inputs)[0].ravel()
    return complex(vector[0], -vector[1]) / np.linalg.norm(vector)


def label(face: Face, poser: Callable[..., Any], model: Callable[..., Any]) -> complex:
    """The mean for the face and its mirror image. The heads learn only from faces that have a mesh."""
    open_eyed = face.visible[68:].min() > 0.5
    if face.frame.size < _SMALLEST or not open_eyed or np.isnan(face.blendshapes).any():
        return complex(np.nan, np.nan)
    plain, in_mirror = (gaze_of(one, poser, model) for one in (face, mirrored_face(face)))
    return (plain - in_mirror.conjugate()) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the Open Model Zoo's folder, with one for each model")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels are")
    options = parser.parse_args()
    poser, gazer = (
        openvino.Core().compile_model(options.models / name / f"FP16/{name}.xml", "CPU", _SETTINGS)
        for name in ("head-pose-estimation-adas-0001", "gaze-estimation-adas-0002")
    )
    for path in labelled_sets(options.runs):
        gazes = [label(face, poser, gazer) for face in load_set(path)]
        np.savez(path, **dict(np.load(path)) | {"gaze": gazes})


if __name__ == "__main__":
    main()
