"""Label each face's gaze and identity with Intel's models, which run in OpenVINO."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino

from facefit.arrays import Floats
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from recipes.crops import mirrored_face
from recipes.faces import N_IDENTITY, Face, load_faces

# Where the identity model wants the eyes, the nose's tip and the mouth's corners, from its crop's centre.
_FIVE = np.array([0.3156 + 0.4616j, 0.6826 + 0.4616j, 0.5003 + 0.6405j, 0.3495 + 0.8247j, 0.6534 + 0.8247j])
_FIVE -= 0.5 + 0.5j
_HEAD = Similarity(1.3, -0.1j)  # The square that the pose model sees, in face coordinates.
_EYE = 1.8  # The side of an eye's square, in widths of that eye.
_SMALLEST_FOR_IDENTITY, _SMALLEST_FOR_GAZE = 60, 100  # Face sizes, in pixels.


def square(face: Face, frame: Similarity, side: int) -> Floats:
    """(1, 3, side, side): the unit square of `frame`, which is in face coordinates."""
    grey = Picture(face.pixels).crop(face.frame.after(frame), side, side)
    return np.repeat(grey[None, None], 3, axis=1).astype(np.float32)


def identity_of(face: Face, model: Callable[..., Any]) -> Floats:
    five = np.array([face.points[36:42].mean(), face.points[42:48].mean(), *face.points[[30, 48, 54]]])
    vector = model(square(face, Similarity.between(_FIVE, five), 128))[0].ravel()
    return vector / np.linalg.norm(vector)


def gaze_of(face: Face, poser: Callable[..., Any], model: Callable[..., Any]) -> complex:
    """The model's left eye is the one on the picture's left, and its y runs up."""
    angles = poser(square(face, _HEAD, 60))
    inputs = {"head_pose_angles": np.array([[angles["fc_y"].item(), angles["fc_p"].item(), 0]], np.float32)}
    for name, (one, other) in (("left", face.points[[36, 39]]), ("right", face.points[[42, 45]])):
        inputs[f"{name}_eye_image"] = square(face, Similarity(_EYE * abs(other - one), (one + other) / 2), 60)
    vector = model(inputs)[0].ravel()
    return complex(vector[0], -vector[1]) / np.linalg.norm(vector)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder of the three models' .xml and .bin files")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels are")
    options = parser.parse_args()
    recogniser, poser, gazer = (
        openvino.Core().compile_model(options.models / f"{name}.xml", "CPU", {"INFERENCE_NUM_THREADS": 1})
        for name in (
            "face-reidentification-retail-0095",
            "head-pose-estimation-adas-0001",
            "gaze-estimation-adas-0002",
        )
    )
    faces = load_faces(options.runs, with_intel=False)
    identities, gazes = (
        np.full((len(faces), 256), np.nan, np.float32),
        np.full(len(faces), np.nan, np.complex64),
    )
    for index, face in enumerate(faces):
        # The tracker is tuned on the footage, so its people must stay strangers.
        if face.frame.size >= _SMALLEST_FOR_IDENTITY and face.kind not in ("footage", "ck"):
            identities[index] = identity_of(face, recogniser)
        open_eyed = np.isfinite(face.points[68]) and face.visible[68:].min() > 0.5
        if face.frame.size >= _SMALLEST_FOR_GAZE and open_eyed:
            plain, mirrored = (gaze_of(one, poser, gazer) for one in (face, mirrored_face(face)))
            gazes[index] = (plain - mirrored.conjugate()) / 2
    identities -= np.nanmean(identities, axis=0)
    known = identities[np.isfinite(identities[:, 0])]
    identities = identities @ np.linalg.eigh(known.T @ known)[1][:, : -N_IDENTITY - 1 : -1]
    identities /= np.linalg.norm(identities, axis=1, keepdims=True)
    np.savez(options.runs / "intel.npz", gaze=gazes, identity=identities)


if __name__ == "__main__":
    main()
