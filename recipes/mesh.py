"""Label the gathered faces with MediaPipe's FaceLandmarker, as they are and mirrored.

mediapipe 0.10.21 needs an older NumPy than facefit, so this imports no facefit, and has its own environment.
"""

import argparse
from pathlib import Path

import cv2
import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

# WIDER FACE's faces are too small.
SETS = ("300w", "aflw", "merl", "shut", "ck", "footage", "london", "mtfl", "fairface")
SIDE, FACE = 352, 168.0


def cut(photo: np.ndarray, turn: complex, centre: complex) -> np.ndarray:
    """The upright crop whose middle is the face's centre."""
    step = turn / FACE
    corner = centre - step * (1 + 1j) * (SIDE - 1) / 2
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    if abs(step) > 1.5:
        photo = cv2.blur(photo, (int(abs(step)) | 1,) * 2)
    return cv2.warpAffine(photo, matrix, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def label(landmarker: vision.FaceLandmarker, faces: Path) -> dict[str, np.ndarray]:
    """For each face, plain and mirrored; NaN if it is not found.

    mesh: (n, 2, 478, 3), in the coordinates of its frame. blendshapes: (n, 2, 51).
    """
    with np.load(faces) as file:
        photos, frames = file["photo"], file["frame"]
    mesh = np.full((len(photos), 2, 478, 3), np.nan, np.float32)
    blendshapes = np.full((len(photos), 2, 51), np.nan, np.float32)
    for number, (photo, frame) in enumerate(zip(photos, frames, strict=True)):
        crop = cut(cv2.cvtColor(cv2.imread(photo), cv2.COLOR_BGR2RGB), *frame)
        for side, pixels in enumerate((crop, crop[:, ::-1].copy())):
            found = landmarker.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, pixels))
            if not found.face_landmarks:
                break
            mesh[number, side] = [
                (point.x - 0.5, point.y - 0.5, point.z) for point in found.face_landmarks[0]
            ]
            blendshapes[number, side] = [category.score for category in found.face_blendshapes[0][1:]]
    return {"mesh": mesh * (SIDE / FACE), "blendshapes": blendshapes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", help="the path of face_landmarker.task")
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the gathered faces are")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    (options.runs / "mesh").mkdir(exist_ok=True)
    settings = vision.FaceLandmarkerOptions(BaseOptions(options.task), output_face_blendshapes=True)
    with vision.FaceLandmarker.create_from_options(settings) as landmarker:
        for name in options.sets:
            path = options.runs / "mesh" / f"{name}.npz"
            if not path.exists():
                np.savez(path, **label(landmarker, options.runs / "faces" / path.name))
                print(name, flush=True)


if __name__ == "__main__":
    main()
