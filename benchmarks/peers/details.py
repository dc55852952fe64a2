"""Eyes, lips, irises and head pose against labels, and the share of faces found in each group of people."""

import csv

import numpy as np

import facefit
from benchmarks.peers import landmarks
from facefit.evaluation import measures
from facefit.evaluation.matching import match
from facefit.io.labels import read_labels

EYES, LIPS = slice(36, 48), slice(48, 68)
SHUT = 0.2  # The usual threshold on the eye aspect ratio.


def eyes_and_lips(bench):
    helen, to_68 = bench.full / "helen/testset", landmarks.mesh_map(bench)
    ours = facefit.Aligner()
    meshes = landmarks.in_photos(bench, "MediaPipe", helen) | landmarks.in_photos(
        bench, "MediaPipe", "pupils/test"
    )
    regions = [region_errors(helen, find) for find in (lambda p: ours(p).points, lambda p: to_68(meshes[p]))]
    pupils = [
        pupil_error(bench.data, find)
        for find in (lambda p: ours(p).irises[..., :2], lambda p: meshes[p][:, [468, 473], :2])
    ]
    shut, opened = openings(bench.data)
    return [
        ["Measure", "facefit", "MediaPipe"],
        ["Helen's test photos at full size: eyes", *(f"{errors[0]:.2f}" for errors in regions)],
        ["The same: lips", *(f"{errors[1]:.2f}" for errors in regions)],
        [
            "`pupils/test`: error, in percent of the pupils' distance",
            *(f"{error:.2f}" for error, _ in pupils),
        ],
        ["The same: pupils given", *(f"{share:.1%}" for _, share in pupils)],
        [f"`closed_eyes/test`: eyes with an opening under {SHUT}", f"{shut:.1%}", ""],
        ["`pupils/test`: eyes over it", f"{opened:.1%}", ""],
    ]


def region_errors(folder, find):
    """The mean error of the eyes and of the lips, over the faces that are found."""
    errors = []
    for label in read_labels(folder):
        (points,) = match(find(label.source), label.points[None])
        unit = measures.outer_eye_distance(label.points)
        errors.append([measures.errors(points[part], label.points[part], unit) for part in (EYES, LIPS)])
    return np.nanmean(errors, axis=0)


def pupil_error(data, find):
    """The mean error of the pupils that are given, and their share."""
    errors = []
    for row in _rows(data / "pupils/test/labels.csv"):
        truth = np.array([[float(row[f"{side}_{axis}"]) for axis in "xy"] for side in ("right", "left")])
        found = [*find(data / "pupils/test" / row["source"]), np.full((2, 2), np.nan)][0]
        errors.append(100 * np.linalg.norm(found - truth, axis=1) / np.linalg.norm(truth[0] - truth[1]))
    return np.nanmean(errors), np.isfinite(errors).mean()


def openings(data, model="default"):
    """The shares of shut eyes that read as shut, and of open ones as open. One that is not given is wrong."""
    shut, opened = (
        np.array(
            [
                _first(facefit.align(path, model=model).eye_opening)
                for path in sorted((data / name).glob("*.jpg"))
            ]
        )
        for name in ("closed_eyes/test", "pupils/test")
    )
    return (shut < SHUT).mean(), (opened > SHUT).mean()


def pose(bench):
    rows = [
        [
            "`aflw2000/test`, degrees",
            "Found",
            "Pitch",
            "Yaw",
            "Roll",
            "Their mean",
            "Yaw past 60°",
            "Found there",
        ]
    ]
    for model in ("default", "sift"):
        errors, turned = pose_errors(bench.data, model)
        found, means = np.isfinite(errors[:, 0]), np.nanmean(errors, axis=0)
        angles = (*means, means.mean(), np.nanmean(errors[turned, 1]))
        rows.append(
            [
                f"`{model}`",
                f"{found.mean():.1%}",
                *(f"{angle:.1f}" for angle in angles),
                f"{found[turned].mean():.1%}",
            ]
        )
    return rows


def pose_errors(data, model="default"):
    """(n, 3) in degrees, NaN where the face is not found; and (n,), whether its yaw is past 60°."""
    aligner, errors, yaws = facefit.Aligner(model), [], []
    for row in _rows(data / "aflw2000/test/labels.csv"):
        faces, angles = (
            aligner(data / "aflw2000/test" / row["source"]),
            [float(row[name]) for name in ("pitch", "yaw", "roll")],
        )
        truth = np.array([[float(row[f"{axis}_{i}"]) for axis in "xy"] for i in range(17, 68)])
        gaps = np.linalg.norm(faces.points[:, 17:] - truth, axis=2).mean(axis=1) / np.ptp(truth, axis=0).max()
        view = faces.view[gaps.argmin()] if gaps.min(initial=1) < 0.4 else np.full(3, np.nan)
        errors.append(np.abs((np.degrees(view) - angles + 180) % 360 - 180))
        yaws.append(angles[1])
    return np.array(errors), np.abs(yaws) > 60


def groups(bench):
    aligner, found = facefit.Aligner(), {}
    for row in _rows(bench.fairface / "fairface_label_val.csv"):
        if (path := bench.fairface / "fair_face" / row["file"]).exists():
            found.setdefault(row["race"].replace("_", " "), []).append(len(aligner(path)) > 0)
    rows = [[name, f"{len(hits):,}", f"{np.mean(hits):.1%}"] for name, hits in sorted(found.items())]
    return [["FairFace's group", "Faces", "Found"], *rows]


def _first(values):
    return values[0] if len(values) else np.full(values.shape[1:], np.nan)


def _rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
