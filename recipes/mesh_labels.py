"""The faces that the dense mesh is learned from: a facefit model's points, each with a mesh.

The mesh is FaceLandmarker's wherever that lies on the face. In profile it does not, and the mesh is then
regressed from AFLW2000's 3-D points, in the head's own axes, where a profile is like any other view.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from facefit.arrays import Bools, Floats, Integers, Points, to_points
from facefit.geometry.pose import rotation_of
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.transforms import Transforms, unapply
from facefit.records import concatenate, take
from recipes.sets import read_aflw

_REFLECTION = np.array([-1, 1, 1])
# The outer eye corners, the nose's tip, the mouth's corners and the chin: in the mesh, and in the 68 points.
_VERTICES, _POINTS = [33, 263, 4, 61, 291, 152], [36, 45, 30, 48, 54, 8]
_MOST_GAP = 0.05  # In face sizes. A mesh that lies further than this from the points has missed the face.
_MOST_PROFILE_GAP = 0.1  # The same for AFLW2000's points, which are rougher.
_PROFILE = np.radians(50)  # Of yaw. Beyond it, FaceLandmarker's mesh turns less than the head does.
_NEAR_FRONTAL = np.radians(40)
_HEAD_NOISE = 0.02  # The ridge is as if each 3-D point had this much noise, in face sizes.


class Examples(NamedTuple):
    """n faces, each in its own face coordinates. points: (n, 68). meshes: (n, 478, 3), NaN if unknown."""

    points: Points
    meshes: Floats


def read_examples(runs: Path, data: Path) -> Examples:
    """The faces of every set in runs/mesh whose mesh is known, and then their mirror images."""
    labels = {path.stem: np.load(path)["mesh"] for path in sorted((runs / "mesh").glob("*.npz"))}
    mirror, sets = _mirror_of(labels["300w"]), []
    for name, both in labels.items():
        faces = np.load(runs / "faces" / f"{name}.npz")
        points = unapply(faces["frame"], faces["fit"][:, :68])
        meshes = (both[:, 0] + both[:, 1, mirror] * _REFLECTION) / 2
        meshes[_gaps(meshes, points) > _MOST_GAP] = np.nan
        if name == "aflw":
            meshes = _with_profiles(Examples(points, meshes), faces["photo"], faces["frame"], data)
        sets.append(take(Examples(points, meshes), np.isfinite(meshes).all(axis=(1, 2))))
    points, meshes = plain = concatenate(sets)
    mirrored = Examples(-points[:, list(IBUG_68.mirror)].conj(), meshes[:, mirror] * _REFLECTION)
    return concatenate([plain, mirrored])


def _with_profiles(examples: Examples, photos: Sequence[str], transforms: Transforms, data: Path) -> Floats:
    """The meshes of AFLW2000's faces, with those of its profiles regressed from its 3-D points."""
    labels = {photo.name: label for photo, label in read_aflw(data / "aflw2000/train").items()}
    angles = np.array([labels[Path(photo).name][0] for photo in photos])
    solids = in_face_coordinates(transforms, np.array([labels[Path(photo).name][1] for photo in photos]))
    rolls, yaws = np.angle(transforms[:, 0]), np.abs(angles[:, 1])
    rotations = [
        rotation_of(0, 0, -roll) @ rotation_of(*own) for roll, own in zip(rolls, angles, strict=True)
    ]
    taught = np.isfinite(examples.meshes).all(axis=(1, 2)) & (yaws < _NEAR_FRONTAL)
    regressed = meshes_from_solids(solids, np.array(rotations), examples.meshes, taught)
    regressed[_gaps(regressed, examples.points) > _MOST_PROFILE_GAP] = np.nan
    return np.where(yaws[:, None, None] > _PROFILE, regressed, examples.meshes)


def _mirror_of(both: Floats) -> Integers:
    """For each vertex, the one that it becomes in a mirror. both: (n, 2, 478, 3), plain and mirrored."""
    plain, mirrored = np.nanmean(both, axis=0)
    return linear_sum_assignment(cdist(plain, mirrored * _REFLECTION, "sqeuclidean"))[1]


def _gaps(meshes: Floats, points: Points) -> Floats:
    return np.abs(to_points(meshes[:, _VERTICES, :2]) - points[:, _POINTS]).mean(axis=1)


def in_face_coordinates(transforms: Transforms, solids: Floats) -> Floats:
    """Undo each face's transform of (n, k, 3), in depth too."""
    flat = unapply(transforms, to_points(solids[..., :2]))
    return np.stack([flat.real, flat.imag, solids[..., 2] / np.abs(transforms[:, :1])], axis=-1)


def meshes_from_solids(solids: Floats, rotations: Floats, meshes: Floats, taught: Bools) -> Floats:
    """A mesh for each of `solids`, (n, 68, 3), by a ridge regression on the `meshes` that are `taught`.

    rotations: (n, 3, 3), from each head's own axes.
    """
    centres = solids.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(solids - centres, axis=(1, 2), keepdims=True)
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
