"""Head pose: against AFLW2000's angles in photos, and against FaceMesh's rotation in video."""

from itertools import islice

import cv2
import numpy as np

import facefit
from benchmarks.accuracy.photos import MODELS
from benchmarks.harness.bench import read_rows
from benchmarks.peers.mesh import ANCHORS, MESH_ANCHORS
from benchmarks.peers.results import MESHES, ON_CLIPS, ON_PHOTOS, in_clips, in_photos, to_68, training_meshes
from benchmarks.speed.inputs import one_face_clips
from facefit.evaluation import measures

N_FRAMES = 600
_FLIP = np.diag([1, -1, -1])  # From MediaPipe's camera, whose y is up and which looks along -z.


def against_labels(bench):
    errors = {name: pose_errors(bench, model) for name, model in MODELS.items()}
    errors |= {peer: _peer_errors(bench, peer) for peer in MESHES}
    columns = []
    for error, turned in errors.values():
        found, means = np.isfinite(error[:, 0]), np.nanmean(error, axis=0)
        angles = (*means, means.mean(), measures.known_mean(error[turned, 1]))
        columns.append([f"{found.mean():.1%}", *(f"{a:.1f}°" for a in angles), f"{found[turned].mean():.1%}"])
    names = "Faces found", "Pitch", "Yaw", "Roll", "Their mean", "Yaw past 60°", "Faces found there"
    return [["`aflw2000/test`", *errors], *zip(names, *columns, strict=True)]


def pose_errors(bench, model="default"):
    """(n, 3) in degrees, NaN where the face is not found; and (n,), whether its yaw is past 60°."""
    aligner, labels, angles = facefit.Aligner(model), _labels(bench, "test"), []
    for photo, (_, truth) in labels.items():
        faces = aligner(photo)
        angles.append(_of_labelled_face(faces.view, faces.points, truth))
    return _errors(np.array(angles), labels)


def _peer_errors(bench, peer):
    """FaceLandmarker gives a rotation, and FaceMesh's is fitted. The training faces set each one's zero."""
    convert, head = to_68(bench, peer), _mean_mesh(bench)

    def rotations(faces):
        if peer == "FaceMesh":
            return [_nearest_rotation(mesh[:468].T @ head) for mesh in faces.points]
        return [
            _to_sight(_FLIP @ matrix[:3, 3]) @ _FLIP @ matrix[:3, :3] @ _FLIP for matrix in faces.matrices
        ]

    def of_labelled_faces(labels):
        found = in_photos(bench, ON_PHOTOS[peer], labels)
        pairs = ((np.reshape(rotations(faces), (-1, 3, 3)), convert(faces)) for faces in found.values())
        truths = (truth for _, truth in labels.values())
        return np.array([_of_labelled_face(*pair, truth) for pair, truth in zip(pairs, truths, strict=True)])

    train, test = _labels(bench, "train"), _labels(bench, "test")
    truth = np.array([_to_rotation(np.radians(angles)) for angles, _ in train.values()])
    zero = _offset(of_labelled_faces(train), truth)
    return _errors(_to_angles(of_labelled_faces(test) @ zero), test)


def _labels(bench, split):
    """By each photo: its three angles in degrees, and its 51 inner points."""
    folder = bench.data / "aflw2000" / split
    return {
        folder / row["source"]: (
            [float(row[name]) for name in ("pitch", "yaw", "roll")],
            np.array([[float(row[f"{axis}_{i}"]) for axis in "xy"] for i in range(17, 68)]),
        )
        for row in bench.some(read_rows(folder / "labels.csv"))
    }


def _of_labelled_face(values, points, truth):
    """Of one value for each face, that of the face at `truth`, or NaN."""
    gaps = np.linalg.norm(points[:, 17:] - truth, axis=2).mean(axis=1) / np.ptp(truth, axis=0).max()
    return values[gaps.argmin()] if gaps.min(initial=1) < 0.4 else np.full(values.shape[1:], np.nan)


def _errors(radians, labels):
    truth = np.array([angles for angles, _ in labels.values()])
    return np.abs((np.degrees(radians) - truth + 180) % 360 - 180), np.abs(truth[:, 1]) > 60


def against_mesh(bench):
    """Against the rotation of FaceMesh's mesh, in frames where both are on the same face.

    Each clip's constant offset is removed, and every clip counts alike. The mesh's rotation is relative to
    the line of sight, and facefit's, like OpenFace's, to the camera's axis, so a face that moves across the
    picture parts them. The last rows take facefit's along the line of sight too.
    """
    head, meshes = _mean_mesh(bench), in_clips(bench, ON_CLIPS["FaceMesh"], one_face_clips(bench), N_FRAMES)
    clips = [_paired(clip, found, head) for clip, found in meshes.items()]
    title = f"{sum(len(poses) for poses, _ in clips):,} frames of {len(clips)} real clips"
    rows = [[title, "Pitch", "Yaw", "Roll", "Their mean", "Whole turn"]]
    ways = {
        "`pose`": lambda pose: _to_rotation(pose[3:]),
        "Along the line of sight": lambda pose: _to_sight(pose[:3]) @ _to_rotation(pose[3:]),
    }
    for name, rotation in ways.items():
        compared = [_compare(np.array(list(map(rotation, poses))), theirs) for poses, theirs in clips]
        gaps, ours, theirs = zip(*compared, strict=True)
        *angles, turn = np.mean(gaps, axis=0)
        rows.append([name, *(f"{gap:.1f}°" for gap in (*angles, np.mean(angles), turn))])
        both = np.corrcoef(np.vstack(ours).T, np.vstack(theirs).T)
        rows.append(["Its correlation", *(f"{both[axis, 3 + axis]:+.2f}" for axis in range(3)), "", ""])
    return rows


def _paired(clip, found, head):
    """facefit's poses, (n, 6), and the mesh's rotations, (n, 3, 3)."""
    pairs = [
        (face.pose, _nearest_rotation(mesh[:468].T @ head))
        for frame, meshes in zip(islice(facefit.track(clip), N_FRAMES), found, strict=True)
        for mesh in meshes.points
        for face in frame.faces
        if measures.errors(mesh[MESH_ANCHORS, :2], face.points[ANCHORS], measures.face_size(face.points)) < 20
    ]
    return tuple(map(np.array, zip(*pairs, strict=True)))


def _compare(ours, theirs):
    """The mean gap in each angle and as one turn, in degrees; then each side's angles about their mean."""
    ours = ours @ _offset(ours, theirs)
    turns = np.arccos((((ours * theirs).sum(axis=(1, 2)) - 1) / 2).clip(-1, 1))
    angles = [_to_angles(rotations) for rotations in (ours, theirs)]
    gaps = np.degrees(np.column_stack([np.abs(angles[0] - angles[1]), turns])).mean(axis=0)
    return gaps, *(side - side.mean(axis=0) for side in angles)


def _mean_mesh(bench):
    """FaceMesh's, (468, 3), centred, without the irises. Its axes are the picture's, as OpenFace's are."""
    meshes = training_meshes(bench, "FaceMesh")[0][:, :468]
    meshes -= meshes.mean(axis=1, keepdims=True)
    meshes /= np.linalg.norm(meshes, axis=(1, 2), keepdims=True)
    mean = meshes.mean(axis=0)
    return np.mean([mesh @ _nearest_rotation(mesh.T @ mean) for mesh in meshes], axis=0)


def _offset(rotations, others):
    """The turn of the head's own axes that best takes `rotations`, (n, 3, 3) or NaN, to `others`."""
    return _nearest_rotation(np.nansum(rotations.transpose(0, 2, 1) @ others, axis=0))


def _nearest_rotation(matrix):
    left, _, right = np.linalg.svd(matrix)
    return left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right


def _to_sight(place):
    """The rotation that turns the line of sight to `place` onto the camera's axis."""
    axis = np.cross(place / np.linalg.norm(place), (0, 0, 1))  # Its length is the angle's sine.
    return cv2.Rodrigues(axis / np.sinc(np.arcsin(np.linalg.norm(axis)) / np.pi))[0]


def _to_rotation(angles):
    """Pitch, yaw and roll -> R = Rx Ry Rz."""
    x, y, z = (cv2.Rodrigues(vector)[0] for vector in np.diag(angles).astype(float))
    return x @ y @ z


def _to_angles(r):
    """(n, 3, 3) -> (n, 3), undoing `_to_rotation`."""
    pitch, roll = np.arctan2(-r[:, 1, 2], r[:, 2, 2]), np.arctan2(-r[:, 0, 1], r[:, 0, 0])
    return np.column_stack([pitch, np.arcsin(r[:, 0, 2]), roll])
