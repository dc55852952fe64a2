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
from facefit.io.images.files import read_rgb

HEAD = 64
IN_PYTHON = "import sys, facefit\nfor frame in facefit.track(sys.argv[1]): pass"
# Made in another process, because a child's peak memory starts from its parent's.
MAKE_LARGE = "import sys\nfrom benchmarks.identity.load import write_large\nwrite_large(*sys.argv[1:])"


def crowd(data):
    """Portraits in a grid, each another person while they last, with one black frame in the third place."""
    heads = list(_heads(data / "portraits/test"))
    rows = [["Faces", "First frame, s", "Second", "Black", "The next", "Faces back in it", "With their ids"]]
    for count in (60, 240, 485):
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


def memory(data):
    rows = [["1920x1080, three faces", "150 frames, MB", "600 frames"]]
    with tempfile.TemporaryDirectory() as folder:
        clips = [Path(folder, f"{length}.mp4") for length in (150, 600)]
        for clip in clips:
            measure([sys.executable, "-c", MAKE_LARGE, data / "clips/three_people.mp4", clip, clip.stem])
        commands = {
            "`facefit.track`": lambda clip: [sys.executable, "-c", IN_PYTHON, clip],
            "`facefit track`": lambda clip: [*FACEFIT, "track", clip, "-o", clip.with_suffix(".csv")],
            "`facefit track --draw`, MP4": lambda clip: [
                *(*FACEFIT, "track", clip, "-o", clip.with_suffix(".jsonl")),
                *("--draw", clip.with_suffix(".drawn.mp4")),
            ],
        }
        for name, command in commands.items():
            rows.append([name, *(f"{measure(command(clip)).megabytes:.0f}" for clip in clips)])
    return rows


def write_large(source, target, length):
    import av

    with av.open(source) as small, av.open(target, "w") as large:
        stream = large.add_stream("libx264", 30, options={"preset": "superfast"})
        stream.width, stream.height = 1920, 1080
        for frame in islice(cycle(small.decode(video=0)), int(length)):
            frame = frame.reformat(1920, 1080, "yuv420p")
            large.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(), "yuv420p")))
        large.mux(stream.encode())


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
