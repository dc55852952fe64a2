"""Tracking on clips with exact landmarks, and on real ones with a box around the face."""

import numpy as np

import facefit
from benchmarks.harness.bench import write_points
from benchmarks.peers.results import MESHES, ON_CLIPS, in_clips, to_68
from facefit.evaluation import measures

BOXED = ("book_over_face", "toddler_fast", "turning_away")


def tracking(bench):
    """`evaluate` drives `Tracker.update`, which cannot look back as `track` does."""
    clips = bench.some(sorted(bench.data.glob("moving/*/vid.avi")))
    found = {"facefit, looking back": {clip: [f.faces.points for f in facefit.track(clip)] for clip in clips}}
    for peer in (*MESHES, "dlib"):
        convert, frames = to_68(bench, peer), in_clips(bench, ON_CLIPS[peer], clips)
        found[peer] = {clip: list(map(convert, frames[clip])) for clip in clips}
    tables = [
        write_points(
            bench.work / f"{name}-moving.csv",
            [(clip, n, face) for clip in clips for n, faces in enumerate(frames[clip], 1) for face in faces],
        )
        for name, frames in found.items()
    ]
    scores = facefit.evaluate([clip.parent for clip in clips], ["default", *tables]).scores
    lost = (measures.failure_rate(score.errors, measures.WORST) for score in scores)
    return [
        ["`moving`", "facefit", *found],
        ["Error", *(f"{score.mean:.2f}" for score in scores)],
        ["Jitter", *(f"{score.jitter:.2f}" for score in scores)],
        ["Missed, or error over 20", *(f"{share:.1%}" for share in lost)],
    ]


def boxes(bench):
    """A frame counts if the middle of a face's points lies in its box."""
    clips = [bench.clip(name) for name in bench.some(BOXED)]
    theirs = [in_clips(bench, chosen, clips) for chosen in ON_CLIPS.values()]
    rows = [["Frames on the face", "Of", "facefit", "facefit, `max_faces=1`", *ON_CLIPS]]
    for clip in clips:
        marked = np.loadtxt(clip.with_suffix(".csv"), delimiter=",", skiprows=1)
        ours = ([frame.faces for frame in facefit.track(clip, max_faces=most)] for most in (None, 1))
        hits = (
            sum(_hit(frames[int(number) - 1].points, box) for number, *box in marked)
            for frames in (*ours, *(found[clip] for found in theirs))
        )
        rows.append([f"`{clip.stem}`", str(len(marked)), *map(str, hits)])
    return rows


def _hit(faces, box):
    return any(box[0] <= x <= box[2] and box[1] <= y <= box[3] for x, y in faces[..., :2].mean(axis=1))
