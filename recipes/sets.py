"""The public training sets, as their makers labelled them."""

import csv
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Points, to_points
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import write_photo
from facefit.io.labels import read_labels
from facefit.io.video.reader import read_frames
from facefit.training.split import held_out

SETS = ("300w", "aflw", "merl", "shut", "ck", "footage", "london", "mtfl", "wider", "fairface")
UNKNOWN = np.full(68, np.nan, np.complex64)
SEEN = np.ones(68, np.float32)
_SMALLEST = 28  # In pixels. The teachers' points on a smaller face are mostly guesses.


class Folders(NamedTuple):
    """The data folder, Helen and AFW at full size, FairFace, MTFL, the London set, and the recipes' own."""

    data: Path
    full: Path
    fairface: Path
    mtfl: Path
    london: Path
    runs: Path


class Labelled(NamedTuple):
    """One face. Without a frame, it is the one in the middle of the photo. Unknown points are NaN."""

    photo: Path
    frame: Similarity | None = None
    points: Points = UNKNOWN
    visible: Floats = SEEN


def kept_back(photo: Path) -> bool:
    """Whether nothing trains on a photo. WIDER FACE's names start with an event, which is no group."""
    return held_out(photo.with_stem(photo.stem.replace("_", "-")) if "wider" in photo.parts[-3:] else photo)


def read_sets(folders: Folders, mean: Points) -> dict[str, Iterator[Labelled]]:
    """Each set by name. mean: the shape that defines face coordinates."""
    data, full = folders.data, folders.full
    return {
        "300w": _with_points([full / "helen/trainset", full / "afw/afw", data / "300w/train/lfpw"], mean),
        "aflw": _aflw(data, mean),
        "merl": _with_points([data / "merl_rav/keypoints.json"], mean),
        "shut": _unlabelled(data / "closed_eyes/train"),
        "ck": _unlabelled(data / "ck/peak"),
        "footage": _frames(data / "footage/tune", folders.runs / "footage"),
        "london": map(Labelled, sorted(folders.london.glob("*_*/*.jpg"))),
        "mtfl": _mtfl(folders.mtfl, mean),
        "wider": _wider(data),
        "fairface": _unlabelled(folders.fairface / "fair_face/train"),
    }


def read_aflw(folder: Path) -> dict[Path, tuple[Floats, Floats]]:
    """Each photo's pitch, yaw and roll in radians, (3,), and its points with depth, (68, 3)."""
    with (folder / "labels.csv").open(newline="") as file:
        _, *rows = csv.reader(file)
    numbers = np.array([row[1:] for row in rows], np.float32)
    return {
        folder / row[0]: (np.radians(values[:3]), values[3:].reshape(3, 68).T)
        for row, values in zip(rows, numbers, strict=True)
    }


def read_wider(path: Path) -> dict[Path, list[tuple[Similarity, bool]]]:
    """Each photo's faces, and whether each is marked invalid."""
    coco = json.loads(path.read_text())
    photos = {image["id"]: path.parent / image["file_name"] for image in coco["images"]}
    faces: dict[Path, list[tuple[Similarity, bool]]] = {photo: [] for photo in photos.values()}
    for note in coco["annotations"]:
        x, y, width, height = note["bbox"]
        box = Similarity.of_box([x - 0.5, y - 0.5, x + max(width, 1) - 0.5, y + max(height, 1) - 0.5])
        # WIDER FACE's boxes take in the forehead.
        faces[photos[note["image_id"]]].append((box.after(Similarity(0.87, 0.1j)), bool(note["iscrowd"])))
    return faces


def faceless_photos(data: Path) -> list[Path]:
    return sorted((data / "no_faces/train").glob("*.jpg"))


def _with_points(paths: list[Path], mean: Points) -> Iterator[Labelled]:
    for label in sorted(read_labels(paths), key=lambda label: label.source.parts[-2:]):
        points = to_points(label.points)
        known = np.isfinite(points)
        frame = Similarity.between(mean[known], points[known])
        yield Labelled(label.source, frame, points, label.visible.astype(np.float32))


def _aflw(data: Path, mean: Points) -> Iterator[Labelled]:
    for photo, (_, solid) in read_aflw(data / "aflw2000/train").items():
        points = to_points(solid[:, :2])
        yield Labelled(photo, Similarity.between(mean, points), points)


def _mtfl(folder: Path, mean: Points) -> Iterator[Labelled]:
    five = np.array([mean[36:42].mean(), mean[42:48].mean(), mean[30], mean[48], mean[54]])
    for line in (folder / "training.txt").read_text().strip().splitlines():
        name, *numbers = line.split()
        x, y = np.array(numbers[:10], np.float32).reshape(2, 5) - 1  # It counts pixels from 1.
        yield Labelled(folder / name.replace("\\", "/"), Similarity.between(five, x + 1j * y))


def _wider(data: Path) -> Iterator[Labelled]:
    for photo, faces in read_wider(data / "wider/train.json").items():
        yield from (
            Labelled(photo, frame) for frame, invalid in faces if not invalid and frame.size >= _SMALLEST
        )


def _unlabelled(folder: Path) -> Iterator[Labelled]:
    return map(Labelled, sorted(folder.glob("*.jpg")))


def _frames(clips: Path, folder: Path) -> Iterator[Labelled]:
    """Frames of each clip, written to `folder` under names that keep a clip together."""
    for number, clip in enumerate(sorted(clips.iterdir())):
        for frame in islice(read_frames(clip), 0, None, 2 if clip.name.startswith("acting") else 8):
            photo = folder / f"{number}_{frame.number}.png"
            write_photo(photo, frame.rgb())
            yield Labelled(photo)
