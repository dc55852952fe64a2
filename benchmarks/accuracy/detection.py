"""Finding faces: in WIDER FACE's validation photos, in each group of FairFace's, and where there are none."""

import json

import numpy as np

import facefit
from benchmarks.harness.bench import read_rows
from benchmarks.peers.results import MESHES, ON_PHOTOS, in_photos
from benchmarks.peers.workers import setup
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from facefit.model import default_detector

# Smaller faces are ignored, and so are stray boxes under the second size.
SMALLEST_FACE, SMALLEST_STRAY = 32, 28
OVERLAP = 0.35
# WIDER FACE's boxes take in the forehead. In `wider/train` the median one is as wide as the box around the
# landmarks, and reaches higher by this share of that box's height. All but the detectors' own are raised so.
FOREHEAD = 0.35
DETECTORS = "YuNet", "SCRFD"
# Peers that score their faces run with a threshold low enough to trace the whole curve. Each is reported at
# its default, and YuNet also at that of OpenCV Zoo's wrapper.
SCORED = {
    setup("dlib", upsample=1, threshold=-0.8): {"dlib": 0},
    setup("YuNet", threshold=0.02): {"YuNet, 0.6": 0.6, "YuNet, 0.9": 0.9},
    setup("SCRFD", threshold=0.02): {"SCRFD": 0.5},
}


def finding(bench):
    """MediaPipe gives no scores, and so has no average precision."""
    truth, empty, aligner = wider_faces(bench), bench.photos("no_faces/test"), facefit.Aligner()
    photos = [*truth, *empty]
    boxes = {"facefit": {photo: _boxes(aligner(photo).points) for photo in photos}}
    precisions = {"facefit": detector_precision(truth)}
    for peer in MESHES:
        found = in_photos(bench, ON_PHOTOS[peer], photos)
        boxes[peer] = {photo: _boxes(faces.points) for photo, faces in found.items()}
    for chosen, thresholds in SCORED.items():
        found = {
            photo: (faces.boxes if chosen.tool in DETECTORS else _boxes(faces.points), faces.scores)
            for photo, faces in in_photos(bench, chosen, photos).items()
        }
        for name, least in thresholds.items():
            boxes[name] = {photo: every[scores >= least] for photo, (every, scores) in found.items()}
            precisions[name] = _precision(truth, found)
    hits = [
        np.hstack([match_boxes(found[photo], *truth[photo]) for photo in truth]) for found in boxes.values()
    ]
    false = (100 * np.mean([len(found[photo]) for photo in empty]) for found in boxes.values())
    return [
        ["", *boxes],
        [
            "`wider/val`: the detector's AP",
            *(f"{precisions[n]:.3f}" if n in precisions else "" for n in boxes),
        ],
        ["`wider/val`: faces reported", *(f"{(hit == 1).sum() / _count(truth):.1%}" for hit in hits)],
        ["`wider/val`: false faces", *(str((hit == 0).sum()) for hit in hits)],
        ["`no_faces/test`: faces in 100 photos", *(f"{count:.1f}" for count in false)],
    ]


def groups(bench):
    folder, aligner, found = bench.given("fairface"), facefit.Aligner(), {}
    for row in bench.some(read_rows(folder / "fairface_label_val.csv")):
        if (path := folder / "fair_face" / row["file"]).exists():
            found.setdefault(row["race"].replace("_", " "), []).append(len(aligner(path)) > 0)
    rows = [[name, f"{len(hits):,}", f"{np.mean(hits):.1%}"] for name, hits in sorted(found.items())]
    return [["FairFace's group", "Faces", "Found"], *rows]


def wider_faces(bench):
    """For each photo: its boxes, (n, 4), and whether each counts, (n,)."""
    document, truth = json.loads((bench.data / "wider/val.json").read_bytes()), {}
    for image in bench.some(document["images"]):
        faces = [face for face in document["annotations"] if face["image_id"] == image["id"]]
        corners, sides = np.reshape([face["bbox"] for face in faces], (-1, 2, 2)).swapaxes(0, 1)
        boxes = np.hstack([corners, corners + sides])
        valid = np.array([not face["iscrowd"] for face in faces], bool)
        truth[bench.data / "wider" / image["file_name"]] = boxes, valid & (_areas(boxes) >= SMALLEST_FACE**2)
    return truth


def detector_precision(truth):
    """The detector's average precision, alone, with a threshold low enough to trace the whole curve."""
    found = {}
    for photo in truth:
        detections = default_detector()(as_picture(photo), SMALLEST_FACE, threshold=0.02)
        corners = np.reshape([Similarity(*row).box() for row in detections.transforms.tolist()], (-1, 2, 2))
        found[photo] = _boxes(corners), detections.scores
    return _precision(truth, found)


def _precision(truth, found):
    """found: for each photo, its boxes and their scores, the surest first."""
    hits = np.hstack([match_boxes(found[photo][0], *truth[photo]) for photo in truth])
    order = np.argsort(np.hstack([found[photo][1] for photo in truth]))[::-1]
    return average_precision(hits[order], _count(truth))


def match_boxes(boxes, faces, counted):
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


def _boxes(points):
    """The box around each face's points, with its forehead."""
    boxes = np.hstack([points[..., :2].min(axis=1), points[..., :2].max(axis=1)])
    return boxes - np.outer(boxes[:, 3] - boxes[:, 1], (0, FOREHEAD, 0, 0))


def _areas(boxes):
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def _count(truth):
    return sum(counted.sum() for _, counted in truth.values())
