"""Pack the photos that the detector and its gate train on, with their faces and the detector's false alarms.

WIDER FACE's faces are its own labels. SCRFD finds those of the other photos. A face's transform is that of
its fitted points, where the fit is sure and lies on the box.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from facefit.aligner import Aligner
from facefit.arrays import Floats, Pixels, to_points
from facefit.geometry.similarity import Similarity
from facefit.io.video.reader import read_frames
from facefit.picture import Picture, halve
from recipes.packs import compress, read_pack, write_pack
from recipes.scrfd import Scrfd
from recipes.sets import faceless_photos, kept_back, read_wider

_QUALITY = 80
_DOUBTFUL, _SURE = 0.25, 0.55  # SCRFD's scores. What lies between them is ignored in training.
_SAME_BOX = 0.4  # Boxes that overlap by more are one face's.
_IN_BOX = Similarity(0.87, 0.1j)  # A face in its box, which takes in the forehead.
_ROUGH = 0.25  # The weight of a transform that comes from a box, against one that comes from points.
_SMALLEST_FITTED, _SURE_FIT, _FURTHEST_FIT = 20, 0.8, 0.45
_FAINT, _MOST_ALARMS = 0.08, 12  # The least score of a false alarm, and how many a photo may supply.
_N_HEADS = 28_000

type Labels = list[tuple[Similarity, bool]]  # Each face, and whether it is ignored.


class Source(NamedTuple):
    """labels: None where SCRFD is to find the faces."""

    kind: str
    grey: Pixels
    held_out: bool
    labels: Labels | None = None


def sources(options: argparse.Namespace) -> Iterator[Source]:
    data, rng = options.data, np.random.default_rng(0)
    for photo, labels in read_wider(data / "wider/train.json").items():
        yield Source("wider", _read(photo), kept_back(photo), labels)
    for photo in faceless_photos(data):
        yield Source("faceless", _read(photo), kept_back(photo), [])
    for clip in sorted((data / "footage/tune").iterdir()):
        for frame in islice(read_frames(clip, every=15), 10):
            yield Source("footage", _shrunk(cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2GRAY), 320), False)
    for photo in sorted(
        [*options.full.glob("helen/trainset/*_1.jpg"), *options.full.glob("afw/afw/*_1.jpg")]
    ):
        grey = _read(photo)
        yield Source("photo", _shrunk(grey, 320), kept_back(photo))
        yield Source("detail", _detail(grey, 224, rng), kept_back(photo))
    for photo in sorted([*data.glob("aflw2000/train/*.jpg"), *data.glob("merl_rav/images/*.jpg")]):
        yield Source("photo", _shrunk(_read(photo), 128), kept_back(photo))
    for photo in sorted(options.london.glob("*_profile/*.jpg")):
        yield Source("photo", _shrunk(_read(photo), 192), kept_back(photo))


def _read(photo: Path) -> Pixels:
    return cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)


def _shrunk(grey: Pixels, longest: int) -> Pixels:
    factor = min(longest / max(grey.shape), 1)
    return cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _detail(grey: Pixels, side: int, rng: np.random.Generator) -> Pixels:
    """A square of a large photo at its own resolution, most often where it has edges."""
    edges = np.abs(cv2.Laplacian(halve(halve(grey)), cv2.CV_16S)) + 1.0
    spot = np.unravel_index(rng.choice(edges.size, p=edges.ravel() / edges.sum()), edges.shape)
    top, left = np.minimum(4 * np.array(spot) - side // 2, np.array(grey.shape) - side).clip(0)
    return grey[top : top + side, left : left + side]


def teacher_labels(teacher: Scrfd, grey: Pixels) -> Labels:
    boxes, scores = (values.numpy() for values in teacher.detect(torch.tensor(grey).float(), _DOUBTFUL))
    kept = cv2.dnn.NMSBoxes(np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]), scores, 0, _SAME_BOX)
    return [(Similarity.of_box(boxes[index] - 0.5).after(_IN_BOX), scores[index] < _SURE) for index in kept]


def fitted(aligner: Aligner, grey: Pixels, labels: Labels) -> tuple[list[Similarity], Floats]:
    """Each face's transform, and its weight, which is 0 for a face that is ignored."""
    transforms = [transform for transform, _ in labels]
    weights = np.array([0 if ignored else _ROUGH for _, ignored in labels], np.float32)
    large = [index for index in np.flatnonzero(weights) if transforms[index].size >= _SMALLEST_FITTED]
    faces = aligner(grey, np.reshape([transforms[index].box() for index in large], (-1, 4)))
    for index, points, confidence in zip(large, to_points(faces.points), faces.confidence, strict=True):
        own = Similarity.between(aligner.model.cascade.mean, points)
        upright = own._replace(turn=own.size)
        if confidence > _SURE_FIT and transforms[index].inverse().after(upright).departure() < _FURTHEST_FIT:
            transforms[index], weights[index] = own, 1
    return transforms, weights


def false_alarms(aligner: Aligner, grey: Pixels, faces: list[Similarity]) -> list[Similarity]:
    """The places, far from any face, that the model's detector most nearly takes for one."""
    found = aligner.finder.detect(Picture(grey), aligner.finder.min_face, _FAINT)
    places = map(Similarity._make, found.transforms.tolist())
    return [
        place
        for place in places
        if all(abs(place.shift - face.shift) > 0.8 * max(face.size, place.size) for face in faces)
    ][:_MOST_ALARMS]


def pack_heads(runs: Path) -> None:
    """Some of the faces of `identity_faces`, at half the size, to paste into scenes."""
    squares, columns = read_pack(runs / "identity-training.npz")
    chosen = np.random.default_rng(0).permutation(len(squares))[:_N_HEADS]
    heads = [compress(halve(squares[index]), _QUALITY) for index in chosen]
    write_pack(runs / "heads.npz", heads, face=columns["face"] / 2, centre=columns["centre"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "full", "london"):
        parser.add_argument(name, type=Path, help=f"the {name} folder")
    parser.add_argument("teacher", type=Path, help="scrfd_2.5g_kps.onnx")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the packs go")
    options = parser.parse_args()
    aligner, teacher = Aligner(min_face=24), Scrfd(options.teacher, torch.device("cpu"))
    photos, faces, alarms = [], [], []
    for kind, grey, held_out, labels in sources(options):
        transforms, weights = fitted(
            aligner, grey, teacher_labels(teacher, grey) if labels is None else labels
        )
        if kind == "photo" and not weights.any():  # Each has a face, so SCRFD has missed it.
            continue
        index = len(photos)
        photos.append((compress(grey, _QUALITY), kind, held_out))
        faces += [(index, *face) for face in zip(transforms, weights, strict=True)]
        alarms += [(index, alarm) for alarm in false_alarms(aligner, grey, transforms)]
    names = "pictures", "kind", "held_out", "face_photo", "face", "face_weight", "alarm_photo", "alarm"
    columns = [column for rows in (photos, faces, alarms) for column in zip(*rows, strict=True)]
    write_pack(options.runs / "scenes.npz", **dict(zip(names, columns, strict=True)))
    pack_heads(options.runs)
    print(f"{len(photos)} photos, {len(faces)} faces, {len(alarms)} false alarms")


if __name__ == "__main__":
    main()
