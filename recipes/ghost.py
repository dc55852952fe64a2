"""Label the gathered faces with PFLD-GhostOne's 98 points, as they are and mirrored."""

import argparse
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from facefit.arrays import Pixels, Points, to_pairs, to_points
from facefit.geometry.similarity import Similarity
from facefit.model import load_model
from recipes.sets import SETS

N_POINTS = 98
_SIDE = 112
_MARGIN = 1.12  # The crop's side, over the longer side of the box around the face's points.


def square_around(points: Points, mean: Points) -> Similarity:
    """The upright square that the teacher sees. points: (68,), in pixels."""
    upright = Similarity.between(mean, points)
    own = to_pairs(upright.inverse()(points))
    low, high = own.min(axis=0), own.max(axis=0)
    return upright.after(Similarity(_MARGIN * float((high - low).max()), complex(*(low + high) / 2)))


def cut(bgr: Pixels, square: Similarity) -> Pixels:
    """In colour, and black beyond the photo, as the teacher was trained."""
    fine = 1 + int(square.size / _SIDE / 1.5)
    side = fine * _SIDE
    to_photo = square.after(Similarity(1 / side, -(1 + 1j) * (side - 1) / (2 * side)))
    large = cv2.warpAffine(
        bgr, to_photo.matrix(), (side, side), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
    return cv2.resize(large, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def fit(session: onnxruntime.InferenceSession, crop: Pixels) -> Points:
    """(N_POINTS,), in sides of the crop from its centre."""
    (pairs,) = session.run(None, {"input": crop.transpose(2, 0, 1)[None] / np.float32(127.5) - 1})
    return to_points(pairs.reshape(N_POINTS, 2) - 0.5)


def label(session: onnxruntime.InferenceSession, faces: Path, mean: Points) -> Points:
    """(n, 2, N_POINTS): for each face and its mirror image, in the coordinates of its frame."""
    with np.load(faces) as file:
        photos, frames, fits = file["photo"], file["frame"].tolist(), file["fit"][:, :68]
    read = lru_cache(1)(cv2.imread)
    labels = np.empty((len(photos), 2, N_POINTS), np.complex64)
    for index, (photo, frame, points) in enumerate(zip(photos, frames, fits, strict=True)):
        square = square_around(points, mean)
        crop = cut(read(photo), square)
        to_frame = Similarity(*frame).inverse().after(square)
        labels[index, 0] = to_frame(fit(session, crop))
        labels[index, 1] = -to_frame(-fit(session, crop[:, ::-1]).conj()).conj()
    return labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the path of PFLD_GhostOne_112_1_opt_sim.onnx")
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the gathered faces are")
    options = parser.parse_args()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(options.model, settings)
    mean = load_model("default").cascade.mean
    (options.runs / "ghost").mkdir(exist_ok=True)
    for name in options.sets:
        path = options.runs / "ghost" / f"{name}.npz"
        if not path.exists():
            np.savez(path, ghost=label(session, options.runs / "faces" / path.name, mean))
            print(name, flush=True)


if __name__ == "__main__":
    main()
