"""Gaze, where its direction is roughly known."""

import numpy as np

import facefit
from benchmarks.harness.bench import read_rows


def against_known(bench):
    portraits, head, side, lens = (f"{angle:.2f}°" for angle in gaze_errors(bench.data))
    return [
        ["Median angle", "Gaze", "For comparison"],
        ["From the lens, in official portraits", portraits, f"The head's direction: {head}"],
        ["From the head's direction, for MUCT's sitters seen from the side", side, f"The lens's: {lens}"],
    ]


def gaze_errors(data):
    """Portraits look into the lens. MUCT's sitters look straight ahead, past its cameras b and c.

    For each: the gaze's error, and then that of the other direction.
    """
    gaze, head, lens = directions(sorted((data / "portraits/test").glob("*.jpg")))
    errors = median_angle(gaze, lens), median_angle(head, lens)
    names = [row["source"] for row in read_rows(data / "pupils/test/labels.csv") if row["camera"] in "bc"]
    gaze, head, lens = directions([data / "pupils/test" / name for name in names])
    return *errors, median_angle(gaze, head), median_angle(lens, head)


def directions(photos):
    """Unit vectors of each photo's gaze, of its head, and to the lens: (3, n, 3). NaN if there is none."""
    aligner, rows = facefit.Aligner(measure="gaze"), []
    for faces in filter(len, map(aligner, photos)):
        face = faces[0]
        rows.append([[*np.tan(face.gaze_angles), -1], -face.matrix[:3, 2], -face.pose[:3]])
    vectors = np.swapaxes(rows, 0, 1)
    return vectors / np.linalg.norm(vectors, axis=2, keepdims=True)


def median_angle(ones, others):
    """In degrees. An unknown one counts as the worst."""
    return np.median(np.degrees(np.arccos(np.nan_to_num((ones * others).sum(axis=1), nan=-1).clip(-1, 1))))
