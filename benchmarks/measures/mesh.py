"""The dense mesh: how near it lies to FaceLandmarker's, its shape in profile, and its steadiness in video."""

import numpy as np
from scipy.spatial import procrustes

import facefit
from benchmarks.peers.mesh import ANCHORS, MESH_ANCHORS
from benchmarks.peers.results import ON_PHOTOS, in_photos
from facefit.evaluation import measures
from facefit.geometry.mesh import N_SURFACE, mesh_model
from facefit.io.labels import read_labels
from recipes.sets import read_aflw

YAWS = (0, 30), (30, 60), (60, 180)
# The eyes' corners, the nose, the mouth's corners and the chin: in the mesh, and in AFLW2000's points.
_VERTICES, _POINTS = [33, 133, 362, 263, 168, 4, 2, 61, 291, 152], [36, 39, 42, 45, 27, 30, 33, 48, 54, 8]
_SAME_FACE = (
    15  # The most that a mesh lies from a label of its face, in percent of the eye corners' distance.
)
_N_FRAMES = 100


def tables(bench):
    return {
        "landmarker": against_landmarker(bench),
        "profiles": _as_table("Yaw", shapes_by_yaw(bench.data, bench.some), ".2f"),
        "video": _as_table("", {"Jitter": jitter(bench.some(_clips(bench.data)))}, ".3f"),
    }


def _as_table(title, rows, style):
    header = [title, *next(iter(rows.values()))]
    return [header, *([name, *(f"{cell:{style}}" for cell in row.values())] for name, row in rows.items())]


def against_landmarker(bench):
    """On 300-W's common photos, over the faces that all three find."""
    labels = bench.some(read_labels([bench.data / "300w/test/helen", bench.data / "300w/test/lfpw"]))
    photos, aligner, gaps = [label.source for label in labels], facefit.Aligner(), []
    peers = [in_photos(bench, ON_PHOTOS[peer], photos) for peer in ("FaceLandmarker", "FaceMesh")]
    for label in labels:
        found = *(peer[label.source].points for peer in peers), aligner(label.source).mesh
        teacher, *others = meshes = [_labelled_one(own, label) for own in found]
        if all(mesh is not None for mesh in meshes):
            offsets = np.array(others) - teacher
            offsets[..., 2] -= offsets[..., 2].mean(axis=1, keepdims=True)
            distances = np.linalg.norm(offsets[..., :2], axis=-1), np.abs(offsets[..., 2])
            gaps.append(100 * np.mean(distances, axis=-1) / measures.outer_eye_distance(label.points))
    rows = zip(("In the picture", "In depth"), np.mean(gaps, axis=0), strict=True)
    return [
        [f"From FaceLandmarker's mesh, on {len(gaps)} faces", "facefit", "FaceMesh"],
        *([name, f"{ours:.2f}", f"{theirs:.2f}"] for name, (theirs, ours) in rows),
    ]


def _labelled_one(meshes, label):
    """The surface of the mesh that lies on a label's face, or None."""
    unit = measures.outer_eye_distance(label.points)
    gaps = measures.errors(meshes[:, MESH_ANCHORS, :2], label.points[ANCHORS], unit)
    return meshes[gaps.argmin(), :N_SURFACE] if gaps.min(initial=np.inf) < _SAME_FACE else None


def shapes_by_yaw(data, some=list):
    """For each range of yaw, medians over AFLW2000's test faces, in percent of the eye corners' distance."""
    aligner, yaws, errors = facefit.Aligner(), [], []
    for photo, (angles, truth) in some(read_aflw(data / "aflw2000/test").items()):
        box = [*truth[:, :2].min(axis=0), *truth[:, :2].max(axis=0)]
        mesh = aligner(photo, [box]).mesh[0]
        offsets = mesh[_VERTICES] - truth[_POINTS]
        offsets[:, 2] -= offsets[:, 2].mean()
        from_labels = np.linalg.norm(offsets, axis=1).mean() / np.linalg.norm(truth[36] - truth[45])
        yaws.append(abs(np.degrees(angles[1])))
        errors.append([100 * from_labels, from_mean_head(mesh)])
    yaws, errors, names = np.array(yaws), np.array(errors), ("From the 3-D labels", "From the mean head")
    return {
        f"{low}° to {min(high, 90)}°": dict(zip(names, np.median(errors[chosen], axis=0), strict=True))
        for low, high in YAWS
        if (chosen := (low <= yaws) & (yaws < high)).any()
    }


def from_mean_head(mesh):
    """The mean distance from the mean mesh after Procrustes, in percent of the eye corners' distance."""
    mean, mesh, _ = procrustes(mesh_model().base[:N_SURFACE], mesh[:N_SURFACE])
    return 100 * np.linalg.norm(mesh - mean, axis=1).mean() / np.linalg.norm(mean[33] - mean[263])


def _clips(data):
    return sorted((data / "footage/test").iterdir())


def jitter(clips):
    """The mean second difference in time, in percent of the face's size, for each clip's first track."""
    rows = []
    for clip in clips:
        frames = zip(range(_N_FRAMES), facefit.track(clip, max_faces=1), strict=False)
        faces = [face for _, frame in frames for face in frame.faces if face.id == 0]
        if len(faces) > 2:
            points, meshes = (
                np.array([face.points for face in faces]),
                np.array([face.mesh for face in faces]),
            )
            paths = points, meshes[:, :N_SURFACE, :2], meshes[:, :N_SURFACE, 2:]
            bends = [np.linalg.norm(np.diff(path, 2, axis=0), axis=-1).mean() for path in paths]
            rows.append(100 * np.array(bends) / measures.face_size(points).mean())
    return dict(zip(("The 68 points", "The mesh", "Its depths"), np.mean(rows, axis=0), strict=True))
