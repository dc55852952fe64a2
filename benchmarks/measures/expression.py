"""Blendshapes beside those of MediaPipe's FaceLandmarker, and action units on calm faces."""

import numpy as np

import facefit
from benchmarks.peers.results import ON_CLIPS, in_clips, in_photos
from benchmarks.peers.workers import setup
from recipes.faces import BLENDSHAPES

N_LIVELY, N_PHOTOS = 36, 1500
PARTS = {"brows": "brow", "eyes": "eye", "mouth and jaw": ("mouth", "jaw")}
_COMMON = [facefit.BLENDSHAPES.index(name) for name in BLENDSHAPES]
_PRESENCE = [name.endswith("_c") for name in facefit.ACTION_UNITS]


def agreement(bench):
    """Correlations with MediaPipe, over the faces that it finds. The liveliest vary most there."""
    photos = bench.some(sorted((bench.given("fairface") / "fair_face/val").glob("*.jpg"))[:N_PHOTOS])
    found = in_photos(bench, setup("FaceLandmarker", measure=True), photos)
    photos, aligner = [p for p in photos if len(found[p].points)], facefit.Aligner(measure="expression")
    theirs = _firsts(found[photo].blendshapes for photo in photos)
    ours = _firsts(aligner(photo).blendshapes[:, _COMMON] for photo in photos)
    lively, known = np.argsort(-theirs.std(axis=0))[:N_LIVELY], np.isfinite(ours)
    each = {
        i: np.corrcoef(ours[known[:, i], i], theirs[known[:, i], i])[0, 1]
        for i in np.flatnonzero(known.any(axis=0))
    }
    groups = {f"The {N_LIVELY} that vary most": lively}
    for part, start in PARTS.items():
        groups[f"Of those, the {part}"] = [i for i in lively if BLENDSHAPES[i].startswith(start)]
    groups["The others that are given, such as `jawLeft`"] = [i for i in each if i not in lively]
    rows = (
        [name, f"{np.mean([each[i] for i in group]):.3f}", f"{1 - known[:, group].mean():.1%}"]
        for name, group in groups.items()
    )
    return [[f"On {len(photos):,} of FairFace's validation photos", "Correlation", "Empty"], *rows]


def noise(bench):
    """In clips of still photos."""
    clips, changes = bench.some(sorted(bench.data.glob("moving/*still*/vid.*"))), []
    for clip, frames in in_clips(bench, ON_CLIPS["FaceLandmarker"], clips).items():
        tracked = facefit.track(clip, max_faces=1, measure="expression")
        ours = _firsts(frame.faces.blendshapes[:, _COMMON] for frame in tracked)
        steps = np.abs(np.diff([ours, _firsts(faces.blendshapes for faces in frames)], axis=1))
        changes.append(steps[:, np.isfinite(steps).all(axis=0)].mean(axis=1))
    cells = (f"{change:.5f}" for change in np.mean(changes, axis=0))
    return [["", "facefit", "FaceLandmarker"], ["A still face's mean change from frame to frame", *cells]]


def presence(bench):
    """MUCT's sitters were asked for a neutral face, though some smile. The footage is of people who talk."""
    names = [name for name in facefit.ACTION_UNITS if name.endswith("_c")]
    clips = bench.some(sorted(bench.data.glob("footage/test/talk*")))
    frames = (frame for clip in clips for frame in facefit.track(clip, max_faces=1, measure="expression"))
    sets = {
        "MUCT's calm faces": calm_units(bench.photos("pupils/test")),
        "Frames of talk": np.vstack([frame.faces.action_units[:, _PRESENCE] for frame in frames]),
    }
    rows = (
        [name, f"{np.nansum(units, axis=1).mean():.2f}", *(f"{s:.0%}" for s in np.nanmean(units, axis=0))]
        for name, units in sets.items()
    )
    return [["Present in", "Units a face", *(str(int(name[2:4])) for name in names)], *rows]


def calm_units(photos):
    """(n_faces, n_units): which are present."""
    aligner = facefit.Aligner(measure="expression")
    return np.vstack([aligner(photo).action_units[:1, _PRESENCE] for photo in photos])


def _firsts(results):
    """Each result's first row, or NaN."""
    return np.array([rows[0] if len(rows) else np.full(len(BLENDSHAPES), np.nan) for rows in results])
