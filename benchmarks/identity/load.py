"""What a crowd costs in time, and a large video in memory."""

import math
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import facefit
from benchmarks.harness.processes import FACEFIT, measure
from benchmarks.speed import inputs
from facefit.io.images.files import read_rgb

HEAD = 64
IN_PYTHON = "import sys, facefit\nfor frame in facefit.track(sys.argv[1]): pass"
LENGTHS = 150, 600


def crowd(bench):
    """Portraits in a grid, each another person while they last, with one black frame in the third place."""
    heads = list(_heads(bench.data / "portraits/test"))
    rows = [["Faces", "First frame, s", "Second", "Black", "The next", "Faces back in it", "With their ids"]]
    for count in bench.some((60, 485)):
        frame, tracker, seconds, results = _grid(list(islice(cycle(heads), count))), facefit.Tracker(), [], []
        tracker.update(heads[0]), tracker.update(heads[0]), tracker.reset()  # It compiles on first use.
        for grey in (frame, frame, 0 * frame, frame):
            began = time.process_time()
            results.append(tracker.update(grey))
            seconds.append(f"{time.process_time() - began:.2f}")
        before, after = (
            {(face.id, *(face.points.mean(axis=0) // HEAD)) for face in results[n]} for n in (1, 3)
        )
        rows.append([str(len(before)), *seconds, str(len(after)), str(len(before & after))])
    return rows


def memory(bench):
    rows = [["Peak MB, for three faces at 1920x1080", *(f"{length} frames" for length in LENGTHS)]]
    clips = [inputs.video(bench, ["three_people"] * 2, inputs.FULL_HD, length) for length in LENGTHS]
    with tempfile.TemporaryDirectory() as folder:
        to_csv = ["-o", Path(folder, "rows.csv"), "--overwrite"]
        commands = {
            "`facefit.track`": [sys.executable, "-c", IN_PYTHON],
            "`facefit track`": [*FACEFIT, "track", *to_csv],
            "With `--draw`, to MP4": [*FACEFIT, "track", *to_csv, "--draw", Path(folder, "drawn.mp4")],
        }
        for name, command in commands.items():
            rows.append([name, *(f"{measure([*command, clip]).megabytes:.0f}" for clip in clips)])
    return rows


def _heads(folder):
    for photo in sorted(folder.iterdir()):
        grey = cv2.cvtColor(read_rgb(photo), cv2.COLOR_RGB2GRAY)
        for x0, y0, x1, y1 in facefit.align(grey, min_face=64).boxes[:1].tolist():
            head = cv2.getRectSubPix(grey, (round(1.5 * (x1 - x0)),) * 2, ((x0 + x1) / 2, (y0 + y1) / 2))
            yield cv2.resize(head, (HEAD, HEAD), interpolation=cv2.INTER_AREA)


def _grid(heads):
    across = math.ceil(math.sqrt(len(heads)))
    heads += [0 * heads[0]] * (-len(heads) % across)
    return np.vstack([np.hstack(heads[n : n + across]) for n in range(0, len(heads), across)])
