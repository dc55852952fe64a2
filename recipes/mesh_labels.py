"""The faces that the dense mesh is learned from: a facefit model's points, each with a mesh.

The mesh is FaceLandmarker's wherever that lies on the face. In profile it does not, and the mesh is then
regressed from AFLW2000's 3-D points, in the head's own axes, where a profile is like any other view.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from facefit.arrays import Floats, Integers, Points, to_points
from facefit.geometry.pose import rotation_of
from facefit.geometry.scheme import IBUG_68
from recipes.sets import read_aflw

REFLECTION = np.array([-1, 1, 1])
# The outer eye corners, the nose's tip, the mouth's corners and the chin: in the mesh, and in the 68 points.
_VERTICES, _POINTS = [33, 263, 4, 61, 291, 152], [36, 45, 30, 48, 54, 8]
_MOST_GAP = 0.05  # In face sizes. A mesh that lies further than this from the points has missed the face.
_MOST_PROFILE_GAP = 0.1  # The same for AFLW2000's points, which are rougher.
_PROFILE = np.radians(50)  # Of yaw. Beyond it, FaceLandmarker's mesh turns less than the head does.
_NEAR_FRONTAL = np.radians(40)
_HEAD_NOISE = 0.02  # The ridge is as if each 3-D point had this much noise, in face sizes.


class Examples(NamedTuple):
    """n faces, each in its own face coordinates. points: (n, 68). meshes: (n, 478, 3). photos: (n,)."""

    points: Points
    meshes: Floats
    photos: np.ndarray


def read_examples(runs: Path, data: Path) -> tuple[Examples, Integers]:
    """The faces of every set in runs/mesh, and for each vertex the one that it becomes in a mirror."""
    sets = {path.stem: _read_set(runs, path.name) for path in sorted((runs / "mesh").glob("*.npz"))}
    mirror = _mirror_of(sets["300w"][1])
    parts = []
    for name, (faces, both) in sets.items():
        meshes = (both[:, 0] + both[:, 1, mirror] * REFLECTION) / 2
        turns, shifts = faces["frame"][:, :1], faces["frame"][:, 1:]
        points = (faces["fit"][:, :68] - shifts) / turns
        usable = _gaps(meshes, points) < _MOST_GAP
        if name == "aflw":
            labels = read_aflw(data / "aflw2000/train")
            angles, solids = zip(*(labels[data / "aflw2000/train" / Path(p).name] for p in faces["photo"]))
            solids = _in_face_coordinates(np.array(solids), turns, shifts)
            yaws = np.abs(np.array(angles)[:, 1])
            rotations = np.array([rotation_of(*one) for one in angles])
            taught = usable & (yaws < _NEAR_FRONTAL)
            regressed = _from_solids(solids, _unrolled(rotations, turns), meshes, taught)
            profile = yaws > _PROFILE
            meshes[profile] = regressed[profile]
            usable[profile] = _gaps(meshes, points)[profile] < _MOST_PROFILE_GAP
        parts.append(Examples(points[usable], meshes[usable], faces["photo"][usable]))
    return Examples(*map(np.concatenate, zip(*parts, strict=True))), mirror


def with_mirror_images(examples: Examples, mirror: Integers) -> Examples:
    points, meshes, photos = examples
    return Examples(
        np.r_[points, -points[:, list(IBUG_68.mirror)].conj()],
        np.r_[meshes, meshes[:, mirror] * REFLECTION],
        np.r_[photos, photos],
    )


def _read_set(runs: Path, name: str) -> tuple[dict[str, np.ndarray], Floats]:
    """The gathered faces, and their meshes, (n, 2, 478, 3), plain and as seen in a mirror."""
    with np.load(runs / "faces" / name) as faces, np.load(runs / "mesh" / name) as labels:
        return {key: faces[key] for key in ("photo", "frame", "fit")}, labels["mesh"]


def _mirror_of(both: Floats) -> Integers:
    """Pair each vertex with the one that lies where it does, in the mirrored picture's mesh."""
    plain, mirrored = np.nanmean(both, axis=0)
    return linear_sum_assignment(cdist(plain, mirrored * REFLECTION, "sqeuclidean"))[1]


def _gaps(meshes: Floats, points: Points) -> Floats:
    return np.abs(to_points(meshes[:, _VERTICES, :2]) - points[:, _POINTS]).mean(axis=1)


def _in_face_coordinates(solids: Floats, turns: Points, shifts: Points) -> Floats:
    flat = (to_points(solids[..., :2]) - shifts) / turns
    return np.stack([flat.real, flat.imag, solids[..., 2] / np.abs(turns)], axis=-1)


def _unrolled(rotations: Floats, turns: Points) -> Floats:
    """Rotations to the picture's axes -> rotations to the axes of face coordinates."""
    return np.array([rotation_of(0, 0, -roll) for roll in np.angle(turns[:, 0])]) @ rotations


def _from_solids(solids: Floats, rotations: Floats, meshes: Floats, taught: np.ndarray) -> Floats:
    """A mesh for each of `solids`, (n, 68, 3), by a ridge regression on those that are `taught`."""
    centres = solids.mean(axis=1, keepdims=True)
    sizes = (solids - centres).std(axis=(1, 2), keepdims=True)
    sizes /= sizes[taught].mean()
    # The two sources count depth from different planes.
    meshes = meshes - (0, 0, 1) * (meshes[:, _VERTICES] - solids[:, _POINTS]).mean(axis=1, keepdims=True)
    inputs = ((solids - centres) @ rotations / sizes).reshape(len(solids), -1)
    wanted = ((meshes - centres) @ rotations / sizes).reshape(len(solids), -1)[taught]
    inputs -= inputs[taught].mean(axis=0)
    ridge = taught.sum() * _HEAD_NOISE**2 * np.eye(inputs.shape[1])
    weights = np.linalg.solve(inputs[taught].T @ inputs[taught] + ridge, inputs[taught].T @ wanted)
    heads = (wanted.mean(axis=0) + inputs @ weights).reshape(meshes.shape)
    return heads * sizes @ rotations.mT + centres
