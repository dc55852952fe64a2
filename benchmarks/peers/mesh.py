"""MediaPipe's 478 points and GhostOne's 98, in the terms of 300-W's 68."""

import numpy as np

from facefit.arrays import to_pairs, to_points
from facefit.geometry.similarity import Similarity

# The outer eye corners, the nose's tip and the mouth's corners, in the mesh and in 300-W's points.
MESH_ANCHORS, ANCHORS = [33, 263, 1, 61, 291], [36, 45, 30, 48, 54]
GHOST_ANCHORS = [60, 72, 54, 76, 82]
PUPILS = [468, 473]
# The points of the mesh's own lids that give an eye aspect ratio, in the order of 300-W's 36 to 47.
LIDS = [33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380]


class MeshMap:
    """A ridge regression from a peer's points to 300-W's 68, so that its scheme costs it nothing.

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
        """(n, n_points, 2 or 3) -> (n, 68, 2)."""
        features, frames = self._describe(meshes)
        local = to_points(
            ((features - self._centres[0]) @ self._weights + self._centres[1]).reshape(-1, 68, 2)
        )
        return to_pairs(
            np.reshape([frame(face) for frame, face in zip(frames, local, strict=True)], (-1, 68))
        )

    def _describe(self, meshes):
        features, frames = np.empty(meshes.shape), []
        for row, mesh in zip(features, meshes, strict=True):
            frames.append(Similarity.between(self._reference, to_points(mesh[:, :2])))
            local = frames[-1].inverse()(to_points(mesh[:, :2]))
            row[:, :2] = to_pairs(local)
            row[:, 2:] = (mesh[:, 2:] - mesh[:, 2:].mean(axis=0)) / frames[-1].size
        return features.reshape(len(meshes), np.prod(meshes.shape[1:])), frames
