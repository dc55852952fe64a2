"""Confidence as a test of "the error is under 8", from good boxes, bad boxes and boxes on no face."""

import numpy as np

import facefit
from benchmarks.accuracy.photos import label_files
from facefit.evaluation import measures
from facefit.evaluation.matching import box_around
from facefit.io.images.files import as_picture
from facefit.io.labels import read_labels, with_pictures

# How far a box is off: the spread of its centre, in face sizes, and of its log size.
GOOD, BAD = 0.04, 0.35


def calibration(bench):
    rows = [["Model", "Fits", "Error under 8", "ROC AUC", "Calibration error"]]
    for model in ("default", "sift"):
        confidence, right = trials(bench, model)
        area, gap = roc_area(confidence, right), calibration_error(confidence, right)
        rows.append([f"`{model}`", f"{len(right):,}", f"{right.mean():.0%}", f"{area:.3f}", f"{gap:.3f}"])
    return rows


def trials(bench, model):
    """Each fit's confidence, and whether it is right: two boxes on each test face and each faceless photo."""
    aligner, rng, confidence, right = facefit.Aligner(model), np.random.default_rng(0), [], []
    for picture, (label,) in with_pictures(read_labels(label_files(bench))):
        faces = aligner(picture, [_off(box_around(label.points), noise, rng) for noise in (GOOD, BAD)])
        confidence += faces.confidence.tolist()
        right += (
            measures.errors(faces.points, label.points, measures.outer_eye_distance(label.points)) < 8
        ).tolist()
    for picture in map(as_picture, bench.photos("no_faces/test")):
        size = np.array([picture.width, picture.height])
        sides = size.min() * rng.uniform(0.2, 0.8, (2, 1))
        corners = rng.random((2, 2)) * (size - sides)
        confidence += aligner(picture, np.hstack([corners, corners + sides])).confidence.tolist()
        right += [False, False]
    return np.array(confidence), np.array(right)


def roc_area(confidence, right):
    """The chance that a right fit is surer than a wrong one."""
    return float(np.sign(confidence[right, None] - confidence[~right]).mean() + 1) / 2


def calibration_error(confidence, right):
    """The expected gap between confidence and the share that is right, in ten equal bins."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _off(box, noise, rng):
    low, high = np.reshape(box, (2, 2))
    centre = (low + high) / 2 + np.sqrt((high - low).prod()) * rng.normal(0, noise, 2)
    half = (high - low) / 2 * np.exp(rng.normal(0, noise))
    return [*(centre - half), *(centre + half)]
