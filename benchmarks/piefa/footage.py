"""Checks on real clips, which have no landmarks to compare with."""

from itertools import islice

import cv2
import numpy as np
from scipy.signal import find_peaks

import facefit
from benchmarks.peers import landmarks
from benchmarks.peers.bench import Bench, peers_python
from benchmarks.piefa.setting import ADAPTED, ALONE, UNADAPTED
from facefit.evaluation import measures
from facefit.io.video.reader import read_frames

SPOILED = ("carphone", "grimaces", "lighting", "talking_face", "ytc_0686", "ytc_1034")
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


def spoiled(setting):
    """How far each tracker's points on a spoiled clip lie from its own on the clip as it is."""
    ways = {"Alone": ALONE, "PIEFA": UNADAPTED, "And adaptation": ADAPTED, "And smoothing": {}}
    spoilers = {"One frame in four": _dropped, "Darkened": _darkened, "Covered": _covered}
    gaps = {(spoiler, way): [] for spoiler in spoilers for way in ways}
    for name in SPOILED:
        clip = [
            (frame.time, frame.picture.pixels) for frame in islice(read_frames(_clip(setting, name)), 300)
        ]
        references = {way: _points(clip, options) for way, options in ways.items()}
        for title, spoil in spoilers.items():
            frames = spoil(clip, references["Alone"])
            for way, options in ways.items():
                truth = references[way][np.isin([time for time, _ in clip], [time for time, _ in frames])]
                errors = measures.errors(_points(frames, options), truth, measures.outer_eye_distance(truth))
                gaps[title, way].append(measures.capped(errors).mean())
    return [
        ["", *ways],
        *([title, *(f"{np.mean(gaps[title, way]):.2f}" for way in ways)] for title in spoilers),
    ]


def _dropped(clip, reference):
    return clip[::4]


def _darkened(clip, reference):
    """The light swings between a twentieth and a half, under the same sensor noise."""
    rng = np.random.default_rng(0)
    lit = ((time, grey * 0.16 * 3 ** np.cos(3 * time) + rng.normal(8, 3, grey.shape)) for time, grey in clip)
    return [(time, np.uint8(grey.clip(0, 255))) for time, grey in lit]


def _covered(clip, reference):
    """A mottled disc, two thirds as wide as the face, swings across it."""
    mottle = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
    frames = []
    for (time, grey), points, size in zip(clip, reference, measures.face_size(reference), strict=True):
        x, y = points.mean(axis=0) + np.array([size * np.cos(2 * time), 0])
        place = np.array([[size / 16, 0, x - size / 2], [0, size / 16, y - size / 2]])
        disc = np.hypot(np.arange(grey.shape[1]) - x, np.arange(len(grey))[:, None] - y) < size / 3
        frames.append((time, np.where(disc, cv2.warpAffine(mottle, place, grey.shape[::-1]), grey)))
    return frames


def ids(setting):
    rows = [["Clip", "Frames", "With a face", "Ids", "The last frame with a face"]]
    for clip in sorted((setting.data / "clips").iterdir()):
        if clip.suffix != ".csv":
            frames = [frame.faces.ids.tolist() for frame in facefit.track(clip)]
            found = [number for number, here in enumerate(frames, 1) if here]
            counts = len(frames), len(found), len(set().union(*frames)), max(found, default=0)
            rows.append([f"`{clip.stem}`", *(f"{count:,}" for count in counts)])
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


def _points(frames, options):
    tracker = facefit.Tracker(max_faces=1, **options)
    found = (tracker.update(grey, time).points for time, grey in frames)
    return np.array([points[0] if len(points) else np.full((68, 2), np.nan) for points in found])


def _openings(clip, options):
    """(n_frames, 2): how far the eyes are shut, and how far the mouth is open."""
    openings = np.array([frame.faces.openings[0] for frame in facefit.track(clip, max_faces=1, **options)])
    openings = np.where(np.isnan(openings), np.nanmedian(openings, axis=0), openings)  # Hidden is no event.
    return np.column_stack([-openings[:, :2].mean(axis=1), openings[:, 2]])
