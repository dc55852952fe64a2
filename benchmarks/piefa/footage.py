"""Checks on real clips, which have no landmarks to compare with."""

from itertools import islice

import numpy as np
from scipy.signal import find_peaks

import facefit
from benchmarks.piefa.runs import ALONE, record_fits
from facefit.io.video.reader import read_frames

N_FRAMES = 300  # Of each clip, so that a long one does not decide.
# A blink or a syllable moves the opening by this much, within this many frames, and lasts this many.
DEPTH, WINDOW, SHORTEST = 0.1, 121, 2


def blinks(bench):
    """The default tracker's eye and mouth opening, at the peaks of that of plain unsmoothed fits."""
    rows = [["", "Events", "Depth kept, mean", "The least", "Timing within a frame"]]
    for name in ("talking_face", "grimaces")[bench.quick :]:
        plain, ours = (openings(bench.clip(name), options) for options in (ALONE, {}))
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


def skips(bench):
    """How often the default tracker runs the cascade for a face that it follows."""
    rows, fitted = [["Clips", "Faces followed", "Fitted by the cascade"]], record_fits()
    for folder in ("footage/test", "clips"):
        fitted.clear()
        for clip in bench.some(p for p in sorted((bench.data / folder).iterdir()) if p.suffix != ".csv"):
            tracker = facefit.Tracker()
            for frame in islice(read_frames(clip), N_FRAMES):
                tracker.update(frame.picture, frame.time)
        rows.append([f"`{folder}`", f"{len(fitted):,}", f"{np.mean(fitted):.0%}"])
    return rows


def openings(clip, options):
    """(n_frames, 2): how far the eyes are shut, and how far the mouth is open."""
    ratios = np.array([frame.faces.openings[0] for frame in facefit.track(clip, max_faces=1, **options)])
    ratios = np.where(np.isnan(ratios), np.nanmedian(ratios, axis=0), ratios)  # Hidden is no event.
    return np.column_stack([-ratios[:, :2].mean(axis=1), ratios[:, 2]])
