"""The peers' landmarks on the data, cached, and as tables of 68 points that `facefit.evaluate` reads."""

import csv
from itertools import islice
from pathlib import Path

import numpy as np

from facefit.arrays import to_pairs, to_points
from facefit.evaluation import measures
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb
from facefit.io.labels import read_labels
from facefit.io.video.reader import read_frames

# The outer eye corners, the nose's tip and the mouth's corners, in MediaPipe's mesh and in 300-W's points.
MESH_ANCHORS, ANCHORS = [33, 263, 1, 61, 291], [36, 45, 30, 48, 54]


def in_photos(bench, tool, folder):
    """Each photo's faces, by its path. MediaPipe is allowed many."""
    paths = sorted((bench.data / folder).rglob("*.jpg"))

    def find():
        with bench.worker(tool, **({"max_faces": 50} if tool == "MediaPipe" else {})) as call:
            return [call("landmarks", "find", [read_rgb(path)])[0] for path in paths]

    return dict(zip(paths, bench.cached("-".join([tool, *Path(folder).parts[-2:]]), find), strict=True))


def meshes_in_clips(bench, name, clips, n_frames=None):
    """For each clip, MediaPipe's tracked mesh in each frame: (0 or 1, 478, 3)."""

    def follow(call, clip):
        call("reset")
        return [
            call("landmarks", "follow", [frame.rgb()])[0] for frame in islice(read_frames(clip), n_frames)
        ]

    def follow_all():
        with bench.worker("MediaPipe") as call:
            return [follow(call, clip) for clip in clips]

    return dict(zip(clips, bench.cached(f"MediaPipe-{name}", follow_all), strict=True))


def training_meshes(bench):
    """MediaPipe's mesh, (n, 478, 3), and the true points, (n, 68, 2), of the training faces that it finds."""
    found, pairs = in_photos(bench, "MediaPipe", "300w/train"), []
    for label in read_labels(bench.data / "300w/train"):
        meshes, unit = found[label.source], measures.outer_eye_distance(label.points)
        gaps = measures.errors(meshes[:, MESH_ANCHORS, :2], label.points[ANCHORS], unit)
        if len(gaps) and gaps.min() < 15:
            pairs.append((meshes[gaps.argmin()], label.points))
    return tuple(map(np.array, zip(*pairs, strict=True)))


class MeshMap:
    """A ridge regression from MediaPipe's 478 points to 300-W's 68, so that its scheme costs it nothing.

    The ridge's strength is chosen by generalised cross-validation on the training photos.
    """

    def __init__(self, meshes, truth):
        first = to_points(meshes[0, :, :2])
        self._reference = (first - first.mean()) / first.std()
        features, frames = self._describe(meshes)
        targets = np.array(
            [frame.inverse()(face) for frame, face in zip(frames, to_points(truth), strict=True)]
        )
        targets = to_pairs(targets).reshape(len(truth), -1)
        self._centres = features.mean(axis=0), targets.mean(axis=0)
        targets = targets - self._centres[1]
        left, spread, right = np.linalg.svd(features - self._centres[0], full_matrices=False)
        along = left.T @ targets

        def expected_error(ridge):
            kept = spread**2 / (spread**2 + ridge)
            return np.square(targets - left * kept @ along).sum() / (len(targets) - kept.sum()) ** 2

        ridge = min(np.logspace(-3, 2, 11), key=expected_error)
        self._weights = right.T * (spread / (spread**2 + ridge)) @ along

    def __call__(self, meshes):
        """(n, 478, 3) -> (n, 68, 2)."""
        features, frames = self._describe(meshes)
        local = to_points(
            ((features - self._centres[0]) @ self._weights + self._centres[1]).reshape(-1, 68, 2)
        )
        return to_pairs(
            np.reshape([frame(face) for frame, face in zip(frames, local, strict=True)], (-1, 68))
        )

    def _describe(self, meshes):
        features, frames = np.empty((len(meshes), 3, 478)), []
        for row, mesh in zip(features, meshes, strict=True):
            frames.append(Similarity.between(self._reference, to_points(mesh[:, :2])))
            local = frames[-1].inverse()(to_points(mesh[:, :2]))
            row[:] = local.real, local.imag, (mesh[:, 2] - mesh[:, 2].mean()) / frames[-1].size
        return features.reshape(len(meshes), 3 * 478), frames


def mesh_map(bench):
    return bench.cached("mesh-map", lambda: MeshMap(*training_meshes(bench)))


def write_table(path, found):
    """found: (source, frame or None, faces) for each picture."""
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["source", "frame", *(f"{axis}_{i}" for i in range(68) for axis in "xy")])
        for source, frame, faces in found:
            table.writerows([source, frame, *(f"{value:.4f}" for value in face.ravel())] for face in faces)
    return path
