"""Gaze, where its direction is roughly known."""

import csv

import numpy as np

import facefit


def directions(photos, model):
    """Unit vectors of each photo's gaze, of its head, and to the lens: (3, n, 3). NaN if there is none."""
    aligner, rows = facefit.Aligner(model, measure="gaze"), []
    for faces in filter(len, map(aligner, photos)):
        face = faces[0]
        rows.append([[*np.tan(face.gaze_angles), -1], -face.matrix[:3, 2], -face.pose[:3]])
    vectors = np.swapaxes(rows, 0, 1)
    return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)


def median_angle(ones, others):
    """In degrees. An unknown one counts as the worst."""
    return np.median(np.degrees(np.arccos(np.nan_to_num((ones * others).sum(axis=1), nan=-1).clip(-1, 1))))


def gaze_errors(data, model="default"):
    """Portraits look into the lens. MUCT's sitters look straight ahead, past its cameras b and c."""
    gaze, head, lens = directions(sorted((data / "portraits/test").glob("*.jpg")), model)
    errors = {
        "Portraits: the gaze, from the lens": median_angle(gaze, lens),
        "Portraits: the head, from the lens": median_angle(head, lens),
    }
    with (data / "pupils/test/labels.csv").open(newline="") as file:
        names = [row["source"] for row in csv.DictReader(file) if row["camera"] in "bc"]
    gaze, head, lens = directions([data / "pupils/test" / name for name in names], model)
    return errors | {
        "MUCT from the side: the gaze, from straight ahead": median_angle(gaze, head),
        "MUCT from the side: the lens, from straight ahead": median_angle(lens, head),
    }
