"""Measure which faces the tracker follows, and who it takes them for.

    python -m benchmarks.identity DATA [--only SECTION...] [--footage tune] [--trials N] [--causal]

Run it from the repository's root. It prints Markdown tables. `memory` needs Linux, and a run of
its own, as a process inherits its parent's peak.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.harness.tables import markdown
from benchmarks.identity import load, trials
from benchmarks.identity.coverage import Coverage
from benchmarks.identity.footage import Clip, clips_in, tracked
from facefit.io.video.reader import VideoFrame
from facefit.picture import Picture
from facefit.tracking import scene
from facefit.tracking.track import Track


def ids(options):
    rows = [["Trials in which it is kept", "`face_id`", "`person_id`"]]
    makers = {"The same person, covered for 0.5 s": trials.covered}
    makers |= {f"A stranger: {kind}": partial(trials.stranger, kind) for kind in trials.CHANGES}
    for name, make in makers.items():
        kept = trials.kept_ids(make, _footage(options), options.trials, options.causal)
        rows.append([name, *(f"{share:.0%}" for share in kept.mean(axis=0))])
    return rows


def links(options):
    shares = trials.links(_footage(options), options.trials, options.causal).mean(axis=0)
    titles = ["Three person ids, all right", "Two people share one", "The five cuts, and no other"]
    return [titles, [f"{share:.0%}" for share in shares]]


def coverage(options):
    rows = [
        [
            "",
            "Sure faces",
            "Missed or misplaced",
            "Faces reported",
            "Splits",
            "Face ids",
            "Person ids",
            "Cuts",
        ]
    ]
    groups = {f"`footage/{options.footage}`": _footage(options)}
    groups |= {f"`{clip.name}`": [clip] for clip in _named(options)}
    totals = []
    for name, clips in groups.items():
        counts = [
            (sure, len(missed), *rest)
            for sure, missed, *rest in (Coverage.of(clip, options.causal) for clip in clips)
        ]
        totals.append(np.sum(counts, axis=0))
        rows.append([name, *(f"{count:,}" for count in totals[-1])])
    return [*rows, ["All", *(f"{count:,}" for count in np.sum(totals, axis=0))]]


def cost(options):
    """All that a frame costs but following each face and measuring it. Frames are stretched to each size."""
    rows = [["Processor time, ms a frame", "Mean", "The median clip", "Mean, less each clip's first frame"]]
    for size, step in (((640, 480), 1), ((1920, 1080), 4)):
        clips = [_overheads(clip, size) for clip in (_footage(options) + _named(options)[:-1])[::step]]
        means = (
            np.hstack(clips).mean(),
            np.median([c.mean() for c in clips]),
            np.hstack([c[1:] for c in clips]).mean(),
        )
        rows.append(["{}x{}".format(*size), *(f"{1000 * mean:.2f}" for mean in means)])
    return rows


def _overheads(clip, size):
    seconds = []

    def timed(function, sign):
        def call(*arguments):
            began, result = time.process_time(), function(*arguments)
            seconds[-1] += sign * (time.process_time() - began)
            return result

        return call

    def frames():
        for frame in clip.read():
            seconds.append(0.0)
            yield VideoFrame(frame.number, frame.time, Picture(cv2.resize(frame.picture.pixels, size)), None)

    with (
        patch.multiple(
            scene.Scene, **{n: timed(getattr(scene.Scene, n), 1) for n in ("step", "look_back", "number")}
        ),
        patch.multiple(Track, **{n: timed(getattr(Track, n), -1) for n in ("__init__", "advance")}),
    ):
        tracked(frames())
    return np.array(seconds)


def _footage(options):
    return clips_in(options.data / "footage" / options.footage, 4)


def _named(options):
    return [*clips_in(options.data / "clips", 1), Clip(options.data / "cases/timelapse.mp4", 1)]


SECTIONS = {
    "ids": ids,
    "links": links,
    "coverage": coverage,
    "cost": cost,
    "crowd": lambda options: load.crowd(options.data),
    "memory": lambda options: load.memory(options.data),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with footage, clips, cases and portraits")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--footage", choices=("test", "tune"), default="test")
    parser.add_argument("--trials", type=int, default=100, help="of each kind")
    parser.add_argument("--causal", action="store_true", help="as `Tracker.update`, without looking back")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    for name in options.only:
        print(f"\n### {name}\n\n{markdown(SECTIONS[name](options))}", flush=True)


if __name__ == "__main__":
    main()
