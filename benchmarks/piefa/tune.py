"""Search for better `Settings` of the tracker, on real clips that are given random faults.

    python -m benchmarks.piefa.tune DATA [--clips FOLDER] [--generations N] [--set NAME=VALUE...] [--test]

Each clip of footage/tune plays as it is, and then with each fault. Its errors are distances from the
default model's fits of the clean frames. Clips from benchmarks/animate.py add true labels. The networks'
answers are kept and replayed, so that one trial takes seconds. The whole-number settings, which set the
cost, and `rest`, which bounds drift, are not searched: try them with --set.
"""

import argparse
from collections import defaultdict
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import facefit
from benchmarks.harness.tables import markdown
from benchmarks.piefa.faults import FAULTS
from benchmarks.piefa.footage import events
from benchmarks.piefa.runs import labelled_clips
from facefit.arrays import to_pairs, to_points
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace, fit_regions, refine
from facefit.evaluation import measures
from facefit.geometry.similarity import Similarity
from facefit.io.video.reader import read_frames
from facefit.picture import Picture
from facefit.tracking.method import Method
from facefit.tracking.parts import Parts
from facefit.tracking.settings import Settings
from facefit.tracking.track import Track

N_CLEAN, N_FRAMES = 55, 100
SEARCHED = Settings._fields[Settings._fields.index("surprising") : Settings._fields.index("least_change")]
# What each figure adds to the loss. `gone` is the share of frames with a face, once it is wholly hidden.
WEIGHTS = {"clean": 0.6, "dim": 0.33, "blur": 0.33, "cover": 0.33, "gone": 2, "error": 0.8, "jitter": 0.8}
WEIGHTS |= {"fitted": 1.5, "depth": -2}
MODEL = facefit.load_model("default")


class Run(NamedTuple):
    """truth: (n_frames, n_points), complex."""

    pictures: list
    truth: np.ndarray
    interval: float


class Replay:
    """A network's answers for each picture. One serves again wherever it would be asked from nearby."""

    def __init__(self):
        self._answers = defaultdict(list)

    def __call__(self, picture, place, tolerance, ask):
        for old, answer in self._answers[picture]:
            if old.inverse().after(place).departure() < tolerance:
                return answer
        self._answers[picture].append((place, answer := ask()))
        return answer

    def __deepcopy__(self, _):
        return self


FITS, REGIONS = Replay(), {region: Replay() for region in MODEL.regions}


def replayed_fit(picture, frame):
    return FITS(
        picture, frame, 0.12, lambda: FittedFace.of(MODEL.cascade.fit(picture, frame))._replace(view=None)
    )


def replayed_region(picture, face, region):
    def ask():
        return [shape._replace(view=None) for shape in fit_regions(face, [region], picture)]

    return REGIONS[region](picture, region.frame(face.frame, face.points.tolist()), 0.06, ask)


class ReplayedTrack(Track):
    def _run_cascade(self, picture, frame, *_, **__):
        return replayed_fit(picture, frame)

    def _run_regions(self, picture, face):
        return [shape for region in REGIONS for shape in replayed_region(picture, face, region)]


def real_clips(data, folder):
    """For each clip whose face is sure throughout: its clean start, and its end under each fault."""
    aligner = facefit.Aligner(MODEL, min_face=48)
    sceneries = [cv2.imread(str(path), 0) for path in sorted((data / "no_faces/train").iterdir())[:100]]
    for seed, path in enumerate(sorted((data / "footage" / folder).iterdir())):
        frames = list(islice(read_frames(path), N_FRAMES))
        faces = aligner.search(frames[0].picture)[:1]
        for frame in frames[1:] if faces else ():
            faces.append(FittedFace.of(MODEL.cascade.fit(frame.picture, faces[-1].frame))._replace(view=None))
        if len(faces) < N_FRAMES or min(face.confidence for face in faces) < 0.7:
            continue
        pairs, rng, interval = (
            list(zip(frames, faces, strict=True)),
            np.random.default_rng(seed),
            frames[1].time,
        )
        truth, ends = (
            np.array([refine(face, MODEL.regions, frame.picture).points for frame, face in pairs]),
            {},
        )
        for name, fault in FAULTS.items():
            spoil = fault(rng, sceneries)
            greys = (
                spoil(np.float32(frame.picture.pixels), face.frame, step * interval)
                for step, (frame, face) in enumerate(pairs[N_CLEAN:], 1)
            )
            pictures = [Picture(np.uint8(np.clip(grey + 0.5, 0, 255))) for grey in greys]
            ends[name] = Run(pictures, truth[N_CLEAN:], interval)
        yield Run([frame.picture for frame in frames[:N_CLEAN]], truth[:N_CLEAN], interval), ends


def play(method, run, track=None, restart=True):
    """The last track, the points (NaN while it is lost), and the share of frames that were fitted."""
    points, fitted = np.full_like(run.truth, np.nan), 0
    for n, picture in enumerate(run.pictures):
        if track is not None:
            track.advance(picture, run.interval)
        elif restart:  # As a search would.
            track = ReplayedTrack(
                method, picture, replayed_fit(picture, Similarity.between(MODEL.cascade.mean, run.truth[n]))
            )
        if track is not None and track.confidence >= (FOUND if track.unbroken else 0.8):
            points[n], fitted = track.points, fitted + track.fitted
        else:
            track = None
    return track, points, fitted / len(points)


def score(settings, real, labelled, adapt=True):
    method = Method.of(MODEL.cascade, MODEL.regions, None, None, adapt, True)
    method, figures = method._replace(parts=Parts(MODEL.cascade, MODEL.regions, settings)), defaultdict(list)
    for start, ends in real:
        track, points, _ = play(method, start)
        for name, run in ends.items():
            copy = deepcopy(track, {id(shared): shared for shared in (method, method.parts)})
            _, found, fitted = play(method, run, copy, restart=name != "gone")
            figures[name].append(
                np.isfinite(found).mean() if name == "gone" else _error(_offsets(found, run))
            )
            if name == "clean":
                figures["fitted"].append(fitted)
                figures["depth"] += _depths(np.r_[start.truth, run.truth], np.r_[points, found])
    for run in labelled:
        offsets = _offsets(play(method, run)[1], run)
        figures["error"].append(_error(offsets))
        figures["jitter"].append(measures.jitter(offsets[:-1], offsets[1:]))
    figures = {name: float(np.nanmean(figures[name] or 0)) for name in WEIGHTS}
    return figures | {"loss": sum(WEIGHTS[name] * figure for name, figure in figures.items())}


def _offsets(points, run):
    truth = to_pairs(run.truth)
    return measures.offsets(to_pairs(points), truth, measures.outer_eye_distance(truth))


def _error(offsets):
    return measures.capped(np.linalg.norm(offsets, axis=2).mean(axis=1)).mean()


def _depths(truth, points):
    """The share that is kept of each blink and syllable."""
    if not np.isfinite(points).all():
        return []
    lines = (
        MODEL.scheme.measure_openings(to_pairs(shapes)).T * [[-1], [-1], [1]] for shapes in (truth, points)
    )
    return [min(depth, 1) for pair in zip(*lines, strict=True) for depth, _ in events(*pair)]


def search(settings, real, labelled, n_generations, n_trials=12, spread=0.25):
    """An evolution strategy over the settings' logarithms. Each generation plays a third of the clips."""
    rng, centre = np.random.default_rng(0), np.log([getattr(settings, name) for name in SEARCHED])
    shares = np.log(n_trials / 2 + 0.5) - np.log(np.arange(1, n_trials // 2 + 1))

    def at(logs):
        values = (float(f"{value:.3g}") for value in np.exp(logs))
        return settings._replace(**dict(zip(SEARCHED, values, strict=True)))

    for generation in range(n_generations):
        steps, some = rng.normal(0, spread, (n_trials // 2, len(centre))), slice(generation % 3, None, 3)
        steps = np.r_[steps, -steps]
        losses = [score(at(centre + step), real[some], labelled[some])["loss"] for step in steps]
        centre += shares @ steps[np.argsort(losses)[: len(shares)]] / shares.sum()
    return at(centre)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with footage and no_faces")
    parser.add_argument("--clips", type=Path, help="clips from benchmarks/animate.py")
    parser.add_argument("--generations", type=int, default=9, help="0 only scores the settings")
    parser.add_argument("--test", action="store_true", help="only score, and on footage/test")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="start from these")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    pairs = (pair.split("=") for pair in options.set)
    settings = Settings(**{name: type(getattr(Settings(), name))(value) for name, value in pairs})
    real = list(real_clips(options.data, "test" if options.test else "tune"))
    clips = labelled_clips(options.clips) if options.clips else ()
    labelled = [Run(clip.pictures, to_points(clip.truth), 1 / 30) for clip in clips]
    rows = {"adapt=False": score(settings, real, labelled, False), "As set": score(settings, real, labelled)}
    if options.generations and not options.test:
        settings = search(settings, real, labelled, options.generations)
        rows["As found"] = score(settings, real, labelled)
    cells = ([title, *(f"{figure:.3f}" for figure in row.values())] for title, row in rows.items())
    print(markdown([[f"{len(real)} clips", *WEIGHTS, "loss"], *cells]), settings, sep="\n\n")


if __name__ == "__main__":
    main()
