"""Tracking on clips with exact landmarks, and head pose on real ones."""

from itertools import islice

import cv2
import numpy as np

import facefit
from benchmarks.peers import landmarks
from benchmarks.peers.bench import at_least, at_most
from benchmarks.peers.speed import one_face_clips
from facefit.evaluation import measures
from facefit.io.video.reader import read_frames

N_POSE_FRAMES = 600


def tracking(bench):
    to_68 = landmarks.mesh_map(bench)
    meshes = landmarks.meshes_in_clips(bench, "moving", sorted(bench.data.glob("moving/*/vid.avi")))
    table = landmarks.write_table(
        bench.work / "MediaPipe-moving.csv",
        ((clip, number, to_68(faces)) for clip in meshes for number, faces in enumerate(meshes[clip], 1)),
    )
    ours, _ = scores = facefit.evaluate(bench.data / "moving", ["default", table]).scores
    lost = [measures.failure_rate(score.errors, measures.WORST) for score in scores]
    talk = bench.data / "clips/talking_face.webm"
    frames = [frame.faces.ids.tolist() for frame in facefit.track(talk)]
    n_ids, n_frames = len(set().union(*frames)), sum(1 for _ in read_frames(talk))
    found = sum(map(bool, frames)) / n_frames
    return [
        ["Measure", "facefit", "MediaPipe", "Target"],
        ["`moving`: error", *(f"{score.mean:.2f}" for score in scores), at_most(ours.mean, 4.6)],
        ["`moving`: jitter", *(f"{score.jitter:.2f}" for score in scores), at_most(ours.jitter, 0.75)],
        ["`moving`: missed, or error over 20", *(f"{s:.1%}" for s in lost), at_most(lost[0], 0.01, ".0%")],
        ["`talking_face`: frames given", f"{len(frames):,}", "", at_least(len(frames), n_frames, ",")],
        ["`talking_face`: frames with a face", f"{found:.1%}", "", at_least(found, 0.99, ".0%")],
        ["`talking_face`: ids", str(n_ids), "", at_most(n_ids, 1, "d")],
    ]


def pose(bench):
    """Against the rotation of MediaPipe's mesh, in frames where both are on the same face.

    Each clip's constant offset is removed, and every clip counts alike. The mesh's rotation is relative to
    the line of sight, and facefit's, like OpenFace's, to the camera's axis, so a face that moves across the
    picture parts them. The last rows take facefit's along the line of sight too.
    """
    head = _mean_mesh(landmarks.training_meshes(bench)[0])
    meshes = landmarks.meshes_in_clips(bench, "pose", one_face_clips(bench), N_POSE_FRAMES)
    clips = [_paired(clip, found, head) for clip, found in meshes.items()]
    n_frames = sum(len(poses) for poses, _ in clips)
    rows = [
        [
            f"{n_frames:,} frames of {len(clips)} real clips",
            "Pitch",
            "Yaw",
            "Roll",
            "Their mean",
            "Whole turn",
            "Target",
        ]
    ]
    for name, rotation in (("As reported", _in_camera), ("Along the line of sight", _along_sight)):
        compared = [_compare(np.array(list(map(rotation, poses))), theirs) for poses, theirs in clips]
        gaps, ours, theirs = zip(*compared, strict=True)
        *angles, turn = np.mean(gaps, axis=0)
        cells = [f"{gap:.1f}°" for gap in (*angles, np.mean(angles), turn)]
        rows.append([name, *cells, f"mean {at_most(np.mean(angles), 4, 'g')}; whole {at_most(turn, 4, 'g')}"])
        both = np.corrcoef(np.vstack(ours).T, np.vstack(theirs).T)
        rows.append(
            ["Its correlation", *(f"{both[axis, 3 + axis]:+.2f}" for axis in range(3)), "", "", "positive"]
        )
    return rows


def _paired(clip, found, head):
    """facefit's poses, (n, 6), and the mesh's rotations, (n, 3, 3)."""
    pairs = [
        (face.pose, _nearest_rotation(mesh[:468].T @ head))
        for frame, meshes in zip(islice(facefit.track(clip), N_POSE_FRAMES), found, strict=True)
        for mesh in meshes
        for face in frame.faces
        if _same_face(face.points, mesh)
    ]
    return tuple(map(np.array, zip(*pairs, strict=True)))


def _compare(ours, theirs):
    """The mean gap in each angle and as one turn, in degrees; then each side's angles about their mean."""
    ours = ours @ _nearest_rotation((ours.transpose(0, 2, 1) @ theirs).sum(axis=0))
    turns = np.arccos((((ours * theirs).sum(axis=(1, 2)) - 1) / 2).clip(-1, 1))
    angles = [_to_angles(rotations) for rotations in (ours, theirs)]
    gaps = np.degrees(np.column_stack([np.abs(angles[0] - angles[1]), turns])).mean(axis=0)
    return gaps, *(side - side.mean(axis=0) for side in angles)


def _same_face(points, mesh):
    unit = measures.face_size(points)
    return measures.errors(mesh[landmarks.MESH_ANCHORS, :2], points[landmarks.ANCHORS], unit) < 20


def _mean_mesh(meshes):
    """(468, 3), centred, without the irises. Its axes are the picture's, as OpenFace's are."""
    meshes = meshes[:, :468] - meshes[:, :468].mean(axis=1, keepdims=True)
    meshes /= np.linalg.norm(meshes, axis=(1, 2), keepdims=True)
    mean = meshes.mean(axis=0)
    return np.mean([mesh @ _nearest_rotation(mesh.T @ mean) for mesh in meshes], axis=0)


def _nearest_rotation(matrix):
    left, _, right = np.linalg.svd(matrix)
    return left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right


def _in_camera(pose):
    x, y, z = (cv2.Rodrigues(vector)[0] for vector in np.diag(pose[3:]).astype(float))
    return x @ y @ z


def _along_sight(pose):
    axis = np.cross(pose[:3] / np.linalg.norm(pose[:3]), (0, 0, 1))  # Its length is the angle's sine.
    return cv2.Rodrigues(axis / np.sinc(np.arcsin(np.linalg.norm(axis)) / np.pi))[0] @ _in_camera(pose)


def _to_angles(r):
    """(n, 3, 3) -> (n, 3): pitch, yaw and roll, for R = Rx Ry Rz."""
    pitch, roll = np.arctan2(-r[:, 1, 2], r[:, 2, 2]), np.arctan2(-r[:, 0, 1], r[:, 0, 0])
    return np.column_stack([pitch, np.arcsin(r[:, 0, 2]), roll])
