"""Tune the `Settings` of the search and of identity on footage/tune, one constant at a time.

    python -m benchmarks.identity.tune DATA [--only identity search]

It prints each constant's errors at several values, and marks the best. The thresholds of identity are
replayed over tracks that are followed once. The search's constants are tried on whole clips.
"""

import argparse
import time
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

import facefit
from benchmarks.identity import replay, trials
from benchmarks.identity.coverage import Coverage
from benchmarks.identity.footage import as_frames, clips_in
from facefit.tracking.people import People
from facefit.tracking.settings import Settings

N_FRAMES, N_CHANGES, N_TRIALS = 160, 150, 400
# What a hundredth of each kind of trial gone wrong costs. To take two people for one is the worst.
COSTS = {
    "stranger kept, gradual": 3,
    "stranger kept, abrupt": 3,
    "covered face lost": 1,
    "clips split": 0.3,
    "people merged": 2,
    "people not all right": 0.5,
    "missed": 10,
    "cuts missed": 0.5,
    "false cuts per clip": 0.5,
    "ms a frame": 0.1,
}


def identity_errors(natural, changes, embedding, settings):
    rng, n = np.random.default_rng(0), trials.SHOT
    tracks = partial(replay.tracks, settings=settings, embedding=embedding)

    def piece(steps, start, length, time):
        part = steps[start : start + length]
        part = [step._replace(time=round(step.time - part[0].time + time, 6)) for step in part]
        return [part[0]._replace(unbroken=False), *part[1:]]

    def is_one(steps):
        return len(tracks(steps)) == 1

    def all_linked(clips):
        starts = [rng.integers(len(steps) - 2 * (n + trials.RATE)) for steps in clips]
        starts += [
            rng.integers(a + n + 2 * trials.RATE, len(steps) - n + 1)
            for a, steps in zip(starts, clips, strict=True)
        ]
        people, ids = People(settings), [set(), set(), set()]
        for shot, start in enumerate(starts):
            for identity in tracks(piece(clips[shot % 3], start, n, shot)):
                people.number([identity], shot)
                ids[shot % 3].add(identity.person_id)
        merged = len(set().union(*ids)) < sum(map(len, ids))
        return merged, merged or sum(map(len, ids)) > 3

    outcomes = []
    for _ in range(N_TRIALS):
        one, other, third = (natural[k] for k in rng.choice(len(natural), 3, replace=False))
        start = rng.integers(len(one) - 3 * n)
        before, stranger = piece(one, start, n, 0), piece(other, rng.integers(len(other)), 1, 1)
        kept = [
            len(tracks(before + after)) == len(tracks(before))
            for after in (stranger, piece(one, start + n + trials.COVERED, 1, 1))
        ]
        outcomes.append([kept[0], not kept[1], *all_linked([one, other, third])])
    names = "stranger kept, abrupt", "covered face lost", "people merged", "people not all right"
    return {
        "stranger kept, gradual": np.mean([is_one(steps) for steps in changes]),
        "clips split": np.mean([not is_one(steps) for steps in natural]),
        **dict(zip(names, np.mean(outcomes, axis=0), strict=True)),
    }


def search_errors(clips, settings):
    with patch.object(facefit.Tracker, "_settings", settings):
        began, results = time.process_time(), [Coverage.of(clip) for clip in clips]
        seconds = time.process_time() - began
        return {
            "missed": sum(len(result.missed) for result in results) / sum(result.sure for result in results),
            "false cuts per clip": np.mean([result.cuts for result in results]),
            "cuts missed": 1 - trials.links(clips, 10, causal=True)[:, 2].mean(),
            "ms a frame": 1000 * seconds / sum(len(clip.greys) for clip in clips),
        }


def tune(settings, errors, steps):
    """steps: by a constant's name, the changes to try."""
    for name, changes in steps.items():
        tried = [
            settings._replace(**{name: round(getattr(settings, name) + change, 3)}) for change in changes
        ]
        results = [errors(candidate) for candidate in tried]
        best = np.argmin([sum(COSTS[kind] * value for kind, value in result.items()) for result in results])
        for n, (candidate, result) in enumerate(zip(tried, results, strict=True)):
            cells = "; ".join(f"{kind} {value:.3f}" for kind, value in result.items())
            print(f"{'*' if n == best else ' '} {name} = {getattr(candidate, name)}: {cells}", flush=True)
        settings = tried[best]
    return settings


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with footage/tune")
    parser.add_argument("--only", nargs="+", choices=("identity", "search"), default=("identity", "search"))
    options, settings, rng = parser.parse_args(), Settings(), np.random.default_rng(1)
    cv2.setNumThreads(1)
    clips = clips_in(options.data / "footage/tune", 4)
    if "identity" in options.only:
        natural = [replay.record(islice(clip.read(), N_FRAMES)) for clip in clips]
        natural = [steps for steps in natural if len(steps) > 2 * (trials.SHOT + trials.RATE)]
        changed = (trials.stranger("dissolve" if n % 4 else "wipe", clips, rng) for n in range(N_CHANGES))
        changes = [replay.record(as_frames(greys[: first + 1], trials.RATE)) for greys, first in changed]
        steps = dict.fromkeys(("keep", "resume", "link"), (0, -0.06, -0.03, 0.03, 0.06))
        steps |= {"recheck": (0, -0.05, 0.03), "abrupt": (0, -0.1, 0.1), "sure": (0, -0.05, 0.05)}
        settings = tune(
            settings,
            partial(identity_errors, natural, changes, facefit.load_model("default").identity),
            steps,
        )
    if "search" in options.only:
        steps = {"least_change": (0, -3, 4), "quick_search": (0, -32, 48), "same_shot": (0, -0.05, 0.05)}
        settings = tune(settings, partial(search_errors, clips[::4]), steps)
    print(settings)


if __name__ == "__main__":
    main()
