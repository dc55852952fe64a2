"""Finding faces: those in WIDER FACE's validation photos, and false ones in photos that have none."""

import json

import numpy as np

import facefit
from benchmarks.peers import landmarks
from benchmarks.peers.bench import at_least, at_most
from facefit.io.images.files import as_picture
from facefit.model import default_detector

# Smaller faces are ignored, and so are stray boxes under the second size.
SMALLEST_FACE, SMALLEST_STRAY = 32, 28
OVERLAP = 0.35
# WIDER FACE's boxes take in the forehead. In `wider/train` the median one is as wide as the box around the
# landmarks, and reaches higher by this share of that box's height. Every tool's boxes are raised so.
FOREHEAD = 0.35


def finding(bench):
    truth, aligner = wider_faces(bench.data), facefit.Aligner()
    precision = detector_precision(truth)
    wider = [{path: aligner(path).points for path in truth}]
    wider += [landmarks.in_photos(bench, tool, "wider/val") for tool in ("MediaPipe", "Dlib")]
    hits = [
        np.concatenate([judge(_with_forehead(_around(found[path])), *truth[path]) for path in truth])
        for found in wider
    ]
    false = [false_faces(bench.data)] + [
        100 * np.mean([len(faces) for faces in landmarks.in_photos(bench, tool, "no_faces/test").values()])
        for tool in ("MediaPipe", "Dlib")
    ]
    n_faces = _count(truth)
    return [
        ["Measure", "facefit", "MediaPipe", "dlib", "Target"],
        ["Detector's AP on `wider/val`", f"{precision:.3f}", "", "", at_least(precision, 0.94)],
        [f"Share of its {n_faces:,} faces reported", *(f"{(h == 1).sum() / n_faces:.1%}" for h in hits), ""],
        ["False faces there", *(str((h == 0).sum()) for h in hits), ""],
        ["Faces in 100 photos of `no_faces/test`", *(f"{n:.1f}" for n in false), at_most(false[0], 2, "g")],
    ]


def false_faces(data):
    """For each 100 photos."""
    aligner = facefit.Aligner()
    return 100 * np.mean([len(aligner(path)) for path in sorted((data / "no_faces/test").glob("*.jpg"))])


def wider_faces(data):
    """For each photo: its boxes, (n, 4), and whether each counts, (n,)."""
    document, truth = json.loads((data / "wider/val.json").read_bytes()), {}
    for image in document["images"]:
        faces = [face for face in document["annotations"] if face["image_id"] == image["id"]]
        corners, sides = np.reshape([face["bbox"] for face in faces], (-1, 2, 2)).swapaxes(0, 1)
        boxes = np.hstack([corners, corners + sides])
        valid = np.array([not face["iscrowd"] for face in faces], bool)
        truth[data / "wider" / image["file_name"]] = boxes, valid & (_areas(boxes) >= SMALLEST_FACE**2)
    return truth


def detector_precision(truth):
    """The detector's average precision, alone, with a threshold low enough to trace the whole curve."""
    scores, hits = [], []
    for path, (faces, counted) in truth.items():
        found = default_detector()(as_picture(path), SMALLEST_FACE, threshold=0.02)
        centres = np.array([frame.shift for frame, _ in found])
        halves = np.array([frame.size for frame, _ in found]) * (0.5 + 0.5j)
        boxes = np.stack([centres - halves, centres + halves], axis=1).astype(complex).view(float)
        hits.append(judge(_with_forehead(boxes), faces, counted))
        scores += [confidence for _, confidence in found]
    return average_precision(np.concatenate(hits)[np.argsort(scores)[::-1]], _count(truth))


def judge(boxes, faces, counted):
    """For each box, the surest first: 1 if it is the first on a face, 0 if false, -1 if ignored."""
    low, high = np.maximum(boxes[:, None, :2], faces[:, :2]), np.minimum(boxes[:, None, 2:], faces[:, 2:])
    shared = (high - low).clip(0).prod(axis=2)
    overlaps = shared / (_areas(boxes)[:, None] + _areas(faces) - shared)
    verdicts, free = np.where(_areas(boxes) < SMALLEST_STRAY**2, -1, 0), counted.copy()
    for index, overlap in enumerate(overlaps):
        if overlap.max(initial=0) >= OVERLAP:
            face = overlap.argmax()
            verdicts[index] = int(free[face]) if counted[face] else -1
            free[face] = False
    return verdicts


def average_precision(verdicts, n_faces):
    """The area under the precision-recall curve, made to fall steadily, as PASCAL VOC and WIDER FACE do."""
    hits = verdicts[verdicts >= 0]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1] @ hits / n_faces)


def _around(faces):
    return np.hstack([faces[..., :2].min(axis=1), faces[..., :2].max(axis=1)])


def _with_forehead(boxes):
    return boxes - np.outer(boxes[:, 3] - boxes[:, 1], (0, FOREHEAD, 0, 0))


def _areas(boxes):
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def _count(truth):
    return sum(counted.sum() for _, counted in truth.values())
