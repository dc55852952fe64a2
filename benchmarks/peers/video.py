"""Tracking on clips with exact landmarks, and head pose on real ones."""

from itertools import islice

import cv2
import numpy as np

import facefit
from benchmarks.peers import landmarks
from benchmarks.peers.bench import at_least, at_most
from benchmarks.peers.speed import one_face_clips
from facefit.evaluation import measures
from facefit.io.video import read_frames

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

    The mesh is seen along the line of sight, and facefit's pose is in the camera's frame, so a face that
    moves across the picture adds to the gap. Each clip's constant offset is removed.
    """
    head = _mean_mesh(landmarks.training_meshes(bench)[0])
    meshes = landmarks.meshes_in_clips(bench, "pose", one_face_clips(bench), N_POSE_FRAMES)
    rows, everything = [["Clip", "Frames", "Pitch", "Yaw", "Roll", "Whole turn", "Target"]], []
    for clip, found in meshes.items():
        pairs = [
            (_from_angles(face.pose[3:]), _nearest_rotation(mesh[:468].T @ head))
            for frame, faces in zip(islice(facefit.track(clip), N_POSE_FRAMES), found, strict=True)
            for mesh in faces
            for face in frame.faces
            if _same_face(face.points, mesh)
        ]
        ours, theirs = map(np.array, zip(*pairs, strict=True))
        ours = ours @ _nearest_rotation((ours.transpose(0, 2, 1) @ theirs).sum(axis=0))
        turns = np.arccos((((ours * theirs).sum(axis=(1, 2)) - 1) / 2).clip(-1, 1))
        angles = [_to_angles(rotations) for rotations in (ours, theirs)]
        gaps = np.degrees(np.column_stack([np.abs(angles[0] - angles[1]), turns])).mean(axis=0)
        everything.append((gaps, *(side - side.mean(axis=0) for side in angles)))
        rows.append([f"`{clip.stem}`", str(len(pairs)), *(f"{gap:.1f}°" for gap in gaps), ""])
    gaps, ours, theirs = zip(*everything, strict=True)
    mean, both = np.mean(gaps, axis=0), np.corrcoef(np.vstack(ours).T, np.vstack(theirs).T)
    return [
        *rows,
        ["Mean of the clips", "", *(f"{gap:.1f}°" for gap in mean), at_most(mean[3], 4, "g")],
        ["Correlation", "", *(f"{both[axis, 3 + axis]:+.2f}" for axis in range(3)), "", ""],
    ]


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


def _from_angles(angles):
    x, y, z = (cv2.Rodrigues(vector)[0] for vector in np.diag(angles).astype(float))
    return x @ y @ z


def _to_angles(r):
    """(n, 3, 3) -> (n, 3): pitch, yaw and roll, for R = Rx Ry Rz."""
    pitch, roll = np.arctan2(-r[:, 1, 2], r[:, 2, 2]), np.arctan2(-r[:, 0, 1], r[:, 0, 0])
    return np.column_stack([pitch, np.arcsin(r[:, 0, 2]), roll])
