"""The peers' faces in photos and clips. They are cached, so a rerun only waits for facefit."""

from contextlib import ExitStack
from functools import cache
from itertools import islice

import numpy as np

from benchmarks.peers.mesh import ANCHORS, GHOST_ANCHORS, MESH_ANCHORS, MeshMap
from benchmarks.peers.workers import setup, worker
from facefit.evaluation import measures
from facefit.io.images.files import read_rgb
from facefit.io.labels import read_labels
from facefit.io.video.reader import read_frames

MESHES = ("FaceMesh", "FaceLandmarker")
# For scoring. dlib enlarges each photo once, as its examples do.
ON_PHOTOS = {
    "FaceMesh": setup("FaceMesh", max_faces=50),
    "FaceLandmarker": setup("FaceLandmarker", max_faces=50, measure=True),
    "dlib": setup("dlib", upsample=1),
    "YuNet": setup("YuNet", threshold=0.6),
    "GhostOne": setup("GhostOne"),
}
# MediaPipe follows one face, as only then does FaceLandmarker smooth. The others search every frame.
ON_CLIPS = {
    "FaceMesh": setup("FaceMesh", video=True),
    "FaceLandmarker": setup("FaceLandmarker", video=True, measure=True),
    "dlib": setup("dlib"),
    "YuNet": ON_PHOTOS["YuNet"],
}


def in_photos(bench, chosen, photos, read=read_rgb):
    """By each of `photos`, the `faces` of a `Setup`'s tool in `read(photo)`."""
    return _cached(bench, chosen, photos, lambda call, photo: call("faces", read(photo)))


def in_clips(bench, chosen, clips, n_frames=None):
    """By each of `clips`, a list of its frames' `faces`."""

    def follow(call, clip):
        call("reset")
        return [call("faces", frame.rgb(), frame.time) for frame in islice(read_frames(clip), n_frames)]

    return _cached(bench, chosen, clips, follow, n_frames)


def _cached(bench, chosen, items, run, *key):
    with ExitStack() as stack:
        start = cache(lambda: stack.enter_context(worker(bench, chosen)))
        return {
            item: bench.cached((chosen, item, *key), lambda item=item: run(start(), item)) for item in items
        }


def to_68(bench, peer):
    """A function from the peer's `faces` to (n, 68, 2)."""
    if peer not in (*MESHES, "GhostOne"):
        return lambda faces: faces.points
    convert = bench.cached(("mesh map", peer), lambda: MeshMap(*training_meshes(bench, peer)))
    return lambda faces: convert(faces.points)


def training_meshes(bench, peer):
    """The peer's own points, and the true ones, (n, 68, 2), of the training faces that it finds."""
    anchors = GHOST_ANCHORS if peer == "GhostOne" else MESH_ANCHORS
    labels, pairs = read_labels(bench.data / "300w/train"), []
    found = in_photos(bench, ON_PHOTOS[peer], [label.source for label in labels])
    for label in labels:
        meshes, unit = found[label.source].points, measures.outer_eye_distance(label.points)
        gaps = measures.errors(meshes[:, anchors, :2], label.points[ANCHORS], unit)
        if len(gaps) and gaps.min() < 15:
            pairs.append((meshes[gaps.argmin()], label.points))
    return tuple(map(np.array, zip(*pairs, strict=True)))
