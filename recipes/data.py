"""The training faces, from five public sets, as one list."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facefit.arrays import Floats, Points, to_points
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.shape_model import procrustes_mean
from facefit.geometry.similarity import Similarity
from facefit.io.labels import read_labels
from facefit.training.split import held_out

# The teacher's fits of one face may differ by this much, in face sizes, before its label is dropped.
WORST_SPREAD = 0.035


@dataclass(frozen=True, eq=False)
class Face:
    """One face.

    kind: its set: "300w", "merl", "mtfl" or "wider"; or "crowd" for a box that WIDER FACE calls invalid.
    points: (68,), with NaN where they are not known.
    visible: (68,), from 0 to 1.
    spread: how far the teacher's fits of it differ, in face sizes.
    """

    photo: Path
    kind: str
    frame: Similarity
    points: Points
    visible: Floats
    spread: float = 0.0

    @property
    def held_out(self) -> bool:
        return kept_back(self.photo)

    @property
    def complete(self) -> bool:
        return bool(np.isfinite(self.points).all())


def kept_back(photo: Path) -> bool:
    """Whether no network trains on a photo. WIDER FACE's names start with an event, which is no group."""
    return held_out(photo.with_stem(photo.stem.replace("_", "-")) if "wider" in photo.parts[-3:] else photo)


def read_faces(data: Path) -> tuple[list[Face], Points]:
    """Every face as its set labels it, and the mean shape that defines face coordinates."""
    sets = {"300w": "300w/train", "merl": "merl_rav/keypoints.json", "mtfl": "mtfl/points.csv"}
    labels = {kind: read_labels([data / path]) for kind, path in sets.items()}
    shapes = [to_points(label.points) for label in labels["300w"]]
    mean = procrustes_mean(np.array([_box_frame(shape).inverse()(shape) for shape in shapes]))
    mean = _box_frame(mean).inverse()(mean - mean[list(IBUG_68.mirror)].conj()).astype(np.complex64)
    mean = _box_frame(mean).inverse()(mean)
    five = np.array([mean[36:42].mean(), mean[42:48].mean(), mean[30], mean[48], mean[54]])
    unknown, seen = np.full(68, np.nan, np.complex64), np.ones(68, np.float32)

    faces = []
    for kind, group in labels.items():
        for label in sorted(group, key=lambda label: label.source.parts[-2:]):
            points = to_points(label.points)
            if kind == "mtfl":
                faces.append(Face(label.source, kind, Similarity.between(five, points), unknown, seen))
            else:
                known = np.isfinite(points)
                frame = Similarity.between(mean[known], points[known])
                faces.append(Face(label.source, kind, frame, points, label.visible.astype(np.float32)))
    for photo, boxes in read_wider(data / "wider/train.json").items():
        for box, invalid in boxes:
            # WIDER FACE's boxes take in the forehead.
            frame = Similarity.of_box(box).after(Similarity(0.87, 0.1j))
            faces.append(Face(photo, "crowd" if invalid else "wider", frame, unknown, seen))
    return faces, mean


def read_wider(path: Path) -> dict[Path, list[tuple[list[float], bool]]]:
    """Each photo's boxes, as x0, y0, x1, y1, and whether each is marked invalid."""
    coco = json.loads(path.read_text())
    photos = {image["id"]: path.parent / image["file_name"] for image in coco["images"]}
    boxes: dict[Path, list[tuple[list[float], bool]]] = {photo: [] for photo in photos.values()}
    for note in coco["annotations"]:
        x, y, width, height = note["bbox"]
        box = [x - 0.5, y - 0.5, x + max(width, 1) - 0.5, y + max(height, 1) - 0.5]
        boxes[photos[note["image_id"]]].append((box, bool(note["iscrowd"])))
    return boxes


def faceless_photos(data: Path) -> list[Path]:
    return sorted((data / "no_faces/train").glob("*.jpg"))


def read_taught_faces(data: Path, taught: Path) -> tuple[list[Face], Points]:
    """The faces with the teacher's labels, where it was sure and agrees with what their sets say.

    300-W's training labels are averaged with the teacher's, which evens out the labellers' slips.
    """
    faces, mean = read_faces(data)
    with np.load(taught) as file:
        fits = zip(faces, file["points"], file["visible"].astype(np.float32), file["spread"], strict=True)
    result = []
    for face, points, visible, spread in fits:
        if face.kind == "300w":
            points = face.points if face.held_out else (points + face.points) / 2
        frame = Similarity.between(mean, points)
        agrees = face.frame.inverse().after(frame).departure() < 0.6
        if face.kind == "300w" or (face.kind != "crowd" and spread < WORST_SPREAD and agrees):
            visible = face.visible if face.kind == "merl" else visible
            result.append(replace(face, frame=frame, points=points, visible=visible, spread=float(spread)))
        else:
            result.append(replace(face, points=np.full_like(points, np.nan)))
    return result, mean


def _box_frame(shape: Points) -> Similarity:
    return Similarity.of_box([shape.real.min(), shape.imag.min(), shape.real.max(), shape.imag.max()])
