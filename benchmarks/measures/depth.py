"""The 3-D points: their shape in photos, and their steadiness in video."""

import numpy as np
from scipy.spatial import procrustes

import facefit
from recipes.depth import LONG_LENS
from recipes.sets import read_aflw
from recipes.solid import in_head_axes

LENGTHS = {"Outer eye corners": (36, 45), "Nose": (27, 33), "Cheekbones": (0, 16)}
_FEWEST_FRAMES = 40


def shapes(bench):
    errors = shape_errors(bench.data)
    return [["", "Median error"], *([name, f"{error:.2f}"] for name, error in errors.items())]


def shape_error(points, truth):
    """The mean distance after Procrustes, in percent of the distance between the outer eye corners."""
    truth, points, _ = procrustes(truth, points)
    return 100 * np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(truth[36] - truth[45])


def shape_errors(data, split="test"):
    """The median error of each way to get a shape, over the faces that are found.

    AFLW2000's heads were fitted without perspective, and their points are not quite 300-W's.
    """
    mean = np.mean([in_head_axes(*label[::-1]) for label in read_aflw(data / "aflw2000/train").values()], 0)
    aligners = [facefit.Aligner(measure="3d", focal=focal) for focal in (None, LONG_LENS)]
    labels, errors = read_aflw(data / "aflw2000" / split), []
    for photo, (_, truth) in labels.items():
        faces = [aligner(photo) for aligner in aligners]
        gaps = np.linalg.norm(faces[0].points[:, 17:] - truth[17:, :2], axis=2).mean(axis=1)
        if gaps.min(initial=np.inf) < 0.4 * np.ptp(truth[17:, :2], axis=0).max():
            usual, distant = (found[gaps.argmin()] for found in faces)
            known = truth.copy()
            known[17:, :2] = usual.points[17:]
            errors.append(
                [shape_error(one, truth) for one in (mean, usual.points3d, distant.points3d, known)]
            )
    names = "The mean shape", "The default lens", "A long lens", "The labels, with the fitted inner x and y"
    return dict(zip(names, np.median(errors, axis=0), strict=True))


def steadiness(bench):
    """Standard deviations within the first track of each clip, averaged over the clips."""
    rows = []
    for clip in bench.some(sorted((bench.data / "footage/test").iterdir())):
        frames = facefit.track(clip, max_faces=1, measure="3d")
        faces = [face for frame in frames for face in frame.faces if face.id == 0]
        if len(faces) >= _FEWEST_FRAMES:
            points = np.array([face.points3d for face in faces])
            lengths = [np.linalg.norm(points[:, a] - points[:, b], axis=1) for a, b in LENGTHS.values()]
            distances = np.log([(face.matrix[2, 3], face.pose[2]) for face in faces])
            steps, gaps = np.diff(distances[:, 0]), distances[:, 0] - distances[:, 1]
            rows.append([*np.log(lengths).std(axis=1), steps.std(), np.sqrt(np.mean(gaps**2))])
    names = *LENGTHS, "Distance, from frame to frame", "Distance, from the pose's"
    return [list(names), [f"{spread:.1%}" for spread in np.mean(rows, axis=0)]]
