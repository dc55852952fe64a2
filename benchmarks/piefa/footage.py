"""Checks on real clips, which have no landmarks to compare with."""

from itertools import islice
from unittest.mock import patch

import numpy as np
from scipy.signal import find_peaks

import facefit
from benchmarks.peers import landmarks
from benchmarks.peers.bench import Bench, peers_python
from benchmarks.piefa.setting import ALONE
from facefit.io.video.reader import read_frames
from facefit.tracking.track import Track

N_FRAMES = 300  # Of each clip, so that a long one does not decide.
BOXED = ("book_over_face", "toddler_fast", "turning_away")
# A blink or a syllable moves the opening by this much, within this many frames, and lasts this many.
DEPTH, WINDOW, SHORTEST = 0.1, 121, 2


def blinks(setting):
    """The default tracker's eye and mouth opening, at the peaks of that of plain unsmoothed fits."""
    rows = [["", "Events", "Depth kept, mean", "The least", "Timing within a frame"]]
    for name in ("talking_face", "grimaces"):
        plain, ours = (_openings(_clip(setting, name), options) for options in (ALONE, {}))
        for part, column in (("blinks", 0), ("mouth", 1)):
            depths, lags = np.array(list(events(plain[:, column], ours[:, column]))).T
            cells = f"{depths.mean():.0%}", f"{depths.min():.0%}", f"{np.mean(np.abs(lags) <= 1):.0%}"
            rows.append([f"`{name}`: {part}", str(len(depths)), *cells])
    return rows


def events(plain, ours):
    """For each peak of `plain`: the share of its depth that `ours` keeps, and how many frames it lags.

    The lag is that of the moments at which the peak's two flanks pass half its depth.
    """
    peaks, found = find_peaks(plain, prominence=DEPTH, wlen=WINDOW, width=SHORTEST)
    for peak, left, right in zip(peaks, found["left_bases"], found["right_bases"], strict=True):
        (depth, middle), (our_depth, our_middle) = (
            _peak(line[left : right + 1], peak - left) for line in (plain, ours)
        )
        yield our_depth / depth, our_middle - middle


def _peak(line, near):
    top = near - 1 + int(np.argmax(line[near - 1 : near + 2]))
    depth = line[top] - max(line[: top + 1].min(), line[top:].min())
    low = np.flatnonzero(line <= line[top] - depth / 2)
    return depth, (low[low <= top].max() + low[low >= top].min()) / 2


def rests(setting):
    """How often the default tracker runs the cascade for a face that it follows."""
    rows, advance, fitted = [["Clips", "Faces followed", "Fitted by the cascade"]], Track.advance, []

    def counted(track, *frame):
        advance(track, *frame)
        fitted.append(track.fitted)

    for folder in ("footage/test", "clips"):
        fitted.clear()
        with patch.object(Track, "advance", counted):
            for clip in sorted((setting.data / folder).iterdir()):
                tracker = facefit.Tracker()
                for frame in islice(read_frames(clip), N_FRAMES) if clip.suffix != ".csv" else ():
                    tracker.update(frame.picture, frame.time)
        rows.append([f"`{folder}`", f"{len(fitted):,}", f"{np.mean(fitted):.0%}"])
    return rows


def boxes(setting):
    """A frame counts if the middle of a face's points lies in its box. Each tool follows one face."""
    bench = Bench(setting.data, setting.work, peers_python(setting.env, setting.work), None, False)
    meshes = landmarks.meshes_in_clips(bench, "boxes", [_clip(setting, name) for name in BOXED])
    rows = [["Clip", "Frames with a box", "facefit", "facefit, any number of faces", "MediaPipe"]]
    for clip, theirs in meshes.items():
        marked = np.loadtxt(clip.with_suffix(".csv"), delimiter=",", skiprows=1)
        ours = ([frame.faces.points for frame in facefit.track(clip, max_faces=most)] for most in (1, None))
        hits = (
            sum(_hits(frames[int(number) - 1], box) for number, *box in marked) for frames in (*ours, theirs)
        )
        rows.append([f"`{clip.stem}`", str(len(marked)), *map(str, hits)])
    return rows


def _hits(faces, box):
    return any(box[0] <= x <= box[2] and box[1] <= y <= box[3] for x, y in faces[..., :2].mean(axis=1))


def _clip(setting, name):
    return next(path for path in (setting.data / "clips").glob(f"{name}.*") if path.suffix != ".csv")


def _openings(clip, options):
    """(n_frames, 2): how far the eyes are shut, and how far the mouth is open."""
    openings = np.array([frame.faces.openings[0] for frame in facefit.track(clip, max_faces=1, **options)])
    openings = np.where(np.isnan(openings), np.nanmedian(openings, axis=0), openings)  # Hidden is no event.
    return np.column_stack([-openings[:, :2].mean(axis=1), openings[:, 2]])
