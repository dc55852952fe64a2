"""Search for better constants of the default follower, on real clips that are given random faults.

    python -m benchmarks.piefa.tune DATA [--clips FOLDER] [--generations N] [--set NAME=VALUE...] [--test]

Each clip of footage/tune plays as it is, and then with each fault. Its errors are distances from the
default model's fits of the clean frames. Clips from benchmarks/animate.py add true labels. The networks'
answers are kept and replayed, so that one trial takes seconds. Constants that are compiled into the kernels,
and those that set the cost, are not searched.
"""

import argparse
from collections import defaultdict
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np

import facefit
from benchmarks.harness.tables import markdown
from benchmarks.piefa.faults import FAULTS
from benchmarks.piefa.footage import events
from benchmarks.piefa.runs import labelled_clips
from facefit.arrays import to_pairs, to_points
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import Refiner
from facefit.evaluation import measures
from facefit.geometry.similarity import Similarity
from facefit.io.video.reader import read_frames
from facefit.picture import Picture
from facefit.records import take
from facefit.tracking.following import appearance, kalman, parts, personal, trust
from facefit.tracking.following.regions import COMPILED_LOOPS

N_CLEAN, N_FRAMES = 55, 100
# Each constant that is searched, and its module.
SEARCHED = {
    name: module
    for module, names in {
        personal: "EASY SURPRISING MOST_DRIFT",
        appearance: "MEMORY GATE HABITUATION",
        trust: "COVERED HARMFUL_BLUR HARMFUL_COVER HARMFUL_CONTRAST COVERED_VARIANCE",
        kalman: "FIT_ERROR DETAIL",
        parts: "MOTION",
    }.items()
    for name in names.split()
}
# What each figure adds to the loss. `gone` is the share of frames with a face, once it is wholly hidden.
WEIGHTS = {"clean": 0.6, "dim": 0.33, "blur": 0.33, "cover": 0.33, "gone": 2, "error": 0.8, "jitter": 0.8}
WEIGHTS |= {"fitted": 1.5, "depth": -2}
MODEL = facefit.load_model("default")
SURE = 0.8  # The confidence that a face needs if its pixels were not followed.


class Run(NamedTuple):
    """truth: (n_frames, n_points), complex."""

    pictures: list
    truth: np.ndarray
    interval: float


class Replay:
    """The networks' answers for one face in each picture. One serves again if it is asked for from nearby."""

    def __init__(self, tolerance):
        self._tolerance = tolerance
        self._answers = defaultdict(list)

    def __call__(self, picture, transforms, ask):
        place = Similarity(*transforms[0].tolist())
        for old, answer in self._answers[picture]:
            if old.inverse().after(place).departure() < self._tolerance:
                return answer
        self._answers[picture].append((place, answer := ask()))
        return answer


class ReplayedCascade:
    mean, solver, stages = MODEL.cascade.mean, MODEL.cascade.solver, MODEL.cascade.stages
    _replay = Replay(0.12)

    def fit(self, picture, transforms, *starts, **options):
        return self._replay(picture, transforms, lambda: MODEL.cascade.fit(picture, transforms))


class ReplayedDescriptor:
    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._replay = Replay(0.03)

    def look(self, picture, transforms, mirrored):
        return self._replay(picture, transforms, lambda: self._descriptor.look(picture, transforms, mirrored))


CASCADE, REFINER = ReplayedCascade(), Refiner(MODEL.regions, MODEL.scheme.n_points, COMPILED_LOOPS)
for group in REFINER._groups:
    group._descriptor = ReplayedDescriptor(group._descriptor)


def real_clips(data, folder):
    """For each clip whose face is sure throughout: its clean start, and its end under each fault."""
    aligner = facefit.Aligner(MODEL, min_face=48)
    sceneries = [cv2.imread(str(path), 0) for path in sorted((data / "no_faces/train").iterdir())[:100]]
    for seed, path in enumerate(sorted((data / "footage" / folder).iterdir())):
        frames = list(islice(read_frames(path), N_FRAMES))
        found = aligner.finder.search(frames[0].picture)
        if not len(found.points):
            continue
        faces = [take(found, [0])]
        for frame in frames[1:]:
            faces.append(MODEL.cascade.fit(frame.picture, faces[-1].transforms))
        if len(faces) < N_FRAMES or min(face.confidence[0] for face in faces) < 0.7:
            continue
        pairs, rng, interval = (
            list(zip(frames, faces, strict=True)),
            np.random.default_rng(seed),
            frames[1].time,
        )
        truth, ends = (
            np.array([MODEL.refiner.refine(frame.picture, face).points[0] for frame, face in pairs]),
            {},
        )
        for name, fault in FAULTS.items():
            spoil = fault(rng, sceneries)
            greys = (
                spoil(
                    np.float32(frame.picture.pixels),
                    Similarity(*face.transforms[0].tolist()),
                    step * interval,
                )
                for step, (frame, face) in enumerate(pairs[N_CLEAN:], 1)
            )
            pictures = [Picture(np.uint8(np.clip(grey + 0.5, 0, 255))) for grey in greys]
            ends[name] = Run(pictures, truth[N_CLEAN:], interval)
        yield Run([frame.picture for frame in frames[:N_CLEAN]], truth[:N_CLEAN], interval), ends


def play(follower, run, following=False, restart=True):
    """The points (NaN while the face is lost), and the share of frames that the cascade fitted.

    following: the follower holds the face already. restart: find a lost face again, as a search would.
    """
    points, n_fitted = np.full_like(run.truth, np.nan), 0
    for n, picture in enumerate(run.pictures):
        if following:
            fits, (continuous,), (fitted,), *_ = follower.advance(picture, run.interval)
        elif restart:
            fits = follower.start(picture, CASCADE.fit(picture, run.truth[n : n + 1].dot(CASCADE.solver)))
            continuous, fitted = False, True
        else:
            break
        following = fits.confidence[0] >= (FOUND if continuous else SURE)
        if following:
            points[n] = fits.points[0]
            n_fitted += fitted
        else:
            follower.keep([])
    return points, n_fitted / len(points)


def score(real, labelled, adapt=True, **constants):
    """Each of `WEIGHTS`' figures, and their loss, with some of the `SEARCHED` constants changed."""
    with ExitStack() as stack:
        for name, value in constants.items():
            stack.enter_context(patch.object(SEARCHED[name], name, value))
        return _score(real, labelled, adapt)


def _score(real, labelled, adapt):
    shared = CASCADE, REFINER, parts.Parts(MODEL.cascade, MODEL.regions)
    new_follower = partial(personal.PersonalFollower, *shared, adapt=adapt, smooth=True)
    figures = defaultdict(list)
    for start, ends in real:
        points, _ = play(follower := new_follower(), start)
        for name, run in ends.items():
            copy = deepcopy(follower, {id(part): part for part in shared})
            found, fitted = play(copy, run, np.isfinite(points[-1, 0]), restart=name != "gone")
            figures[name].append(
                np.isfinite(found).mean() if name == "gone" else _error(_offsets(found, run))
            )
            if name == "clean":
                figures["fitted"].append(fitted)
                figures["depth"] += _depths(np.r_[start.truth, run.truth], np.r_[points, found])
    for run in labelled:
        offsets = _offsets(play(new_follower(), run)[0], run)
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


def search(constants, real, labelled, n_generations, n_trials=12, spread=0.25):
    """An evolution strategy over the constants' logarithms. Each generation plays a third of the clips."""
    rng, centre = np.random.default_rng(0), np.log(list(constants.values()))
    shares = np.log(n_trials / 2 + 0.5) - np.log(np.arange(1, n_trials // 2 + 1))

    def at(logs):
        return {name: float(f"{value:.3g}") for name, value in zip(constants, np.exp(logs), strict=True)}

    for generation in range(n_generations):
        steps, some = rng.normal(0, spread, (n_trials // 2, len(centre))), slice(generation % 3, None, 3)
        steps = np.r_[steps, -steps]
        losses = [score(real[some], labelled[some], **at(centre + step))["loss"] for step in steps]
        centre += shares @ steps[np.argsort(losses)[: len(shares)]] / shares.sum()
    return at(centre)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with footage and no_faces")
    parser.add_argument("--clips", type=Path, help="clips from benchmarks/animate.py")
    parser.add_argument("--generations", type=int, default=9, help="0 only scores the constants")
    parser.add_argument("--test", action="store_true", help="only score, and on footage/test")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="start from these")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    pairs = (pair.split("=") for pair in options.set)
    constants = {name: getattr(module, name) for name, module in SEARCHED.items()}
    constants |= {name: float(value) for name, value in pairs}
    real = list(real_clips(options.data, "test" if options.test else "tune"))
    clips = labelled_clips(options.clips) if options.clips else ()
    labelled = [Run(clip.pictures, to_points(clip.truth), 1 / 30) for clip in clips]
    rows = {
        "adapt=False": score(real, labelled, False, **constants),
        "As set": score(real, labelled, **constants),
    }
    if options.generations and not options.test:
        constants = search(constants, real, labelled, options.generations)
        rows["As found"] = score(real, labelled, **constants)
    cells = ([title, *(f"{figure:.3f}" for figure in row.values())] for title, row in rows.items())
    print(markdown([[f"{len(real)} clips", *WEIGHTS, "loss"], *cells]), constants, sep="\n\n")


if __name__ == "__main__":
    main()
