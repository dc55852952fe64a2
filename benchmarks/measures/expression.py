"""Blendshapes and action units, and the time that every measure takes, beside MediaPipe's FaceLandmarker."""

import pickle
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

import facefit
from facefit.io.images.files import read_rgb
from facefit.io.video.reader import read_frames
from recipes.faces import BLENDSHAPES

N_LIVELY, N_FRAMES = 36, 150
_COMMON = [facefit.BLENDSHAPES.index(name) for name in BLENDSHAPES]
_PRESENCE = [name.endswith("_c") for name in facefit.ACTION_UNITS]


class Landmarker(NamedTuple):
    """The interpreter that has mediapipe, and face_landmarker.task."""

    python: Path
    task: Path

    def __call__(self, pictures, times=None):
        """(n, 51) blendshapes, and the CPU seconds taken. With `times`, the pictures are a video's frames."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "pictures"
            file.write_bytes(pickle.dumps(([np.ascontiguousarray(rgb) for rgb in pictures], times), 4))
            script = Path(__file__).with_name("landmarker.py")
            subprocess.run([self.python, script, self.task, file], check=True, stderr=subprocess.DEVNULL)
            shapes, seconds = pickle.loads(file.read_bytes())
        return np.array(shapes), seconds


def first_faces(pictures, model, times=None, measure="expression"):
    """The first face of each picture, or None; and the CPU seconds taken."""
    if times is None:
        run, columns = facefit.Aligner(model, measure=measure), [pictures]
    else:
        run, columns = facefit.Tracker(model=model, max_faces=1, measure=measure).update, [pictures, times]
    start, results = time.process_time(), list(map(run, *columns))
    return [faces[0] if len(faces) else None for faces in results], time.process_time() - start


def blendshapes_of(faces):
    return np.array([np.full(52, np.nan) if face is None else face.blendshapes for face in faces])[:, _COMMON]


def read_clip(path):
    frames = [(frame.rgb(), frame.time) for frame in islice(read_frames(path), N_FRAMES)]
    return [list(column) for column in zip(*frames, strict=True)]


def calm_units(data, model="default"):
    """MUCT's sitters were asked for a neutral face, though some smile."""
    faces, _ = first_faces(sorted((data / "pupils/test").glob("*.jpg")), model)
    present = np.array([face.action_units[_PRESENCE] for face in faces if face is not None])
    return {"Units present on a face of MUCT": np.nansum(present, axis=1).mean()}


def agreement(photos, landmarker, model="default"):
    """Correlations with MediaPipe, over the faces that it finds, of the blendshapes that vary most there."""
    pictures = [read_rgb(photo) for photo in photos]
    theirs, ours = landmarker(pictures)[0], blendshapes_of(first_faces(pictures, model)[0])
    theirs, ours = (shapes[np.isfinite(theirs[:, 0])] for shapes in (theirs, ours))
    spreads, known = theirs.std(axis=0), np.isfinite(ours)
    lively = np.argsort(-spreads)[:N_LIVELY]
    each = {
        i: np.corrcoef(ours[known[:, i], i], theirs[known[:, i], i])[0, 1]
        for i in np.flatnonzero(known.any(axis=0))
    }
    figures = {f"The {N_LIVELY} liveliest": np.mean([each[i] for i in lively])}
    for part in ("brow", "eye", ("mouth", "jaw")):
        name = f"Those that start with {part if isinstance(part, str) else ' or '.join(part)}"
        figures[name] = np.mean([each[i] for i in lively if BLENDSHAPES[i].startswith(part)])
    figures["The others that are given"] = np.mean([each[i] for i in each if i not in lively])
    return figures | {"The share of the liveliest that is not empty": known[:, lively].mean()}


def noise(clips, landmarker, model="default"):
    """A blendshape's mean change between frames, in thousandths, in clips of still photos."""
    changes = []
    for pictures, times in map(read_clip, clips):
        both = blendshapes_of(first_faces(pictures, model, times)[0]), landmarker(pictures, times)[0]
        steps = np.abs(np.diff(both, axis=1))
        changes.append(1000 * steps[:, np.isfinite(steps).all(axis=0)].mean(axis=1))
    return dict(zip(("facefit", "MediaPipe"), np.mean(changes, axis=0), strict=True))


def frame_time(clip, landmarker, model="default"):
    """Milliseconds of CPU time for a tracked frame: the least of three runs."""
    pictures, times = read_clip(clip)
    runs = [
        [first_faces(pictures, model, times, measure)[1] for measure in (None, "all")]
        + [landmarker(pictures, times)[1]]
        for _ in range(3)
    ]
    names = "facefit", 'facefit, `measure="all"`', "`FaceLandmarker` with blendshapes"
    return dict(zip(names, 1000 * np.min(runs, axis=0) / len(pictures), strict=True))
