"""Whole commands, from start to exit, against a script that does the same job with MediaPipe."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2

import facefit
from benchmarks.peers.bench import at_least, at_most, on_cores
from facefit.io.atomic import replacing
from facefit.io.video.reader import read_frames

FACEFIT = [sys.executable, "-m", "facefit"]


def whole(bench):
    script = [bench.peers_python, Path(__file__).with_name("script.py")]
    rows = [["Seconds", "facefit", "MediaPipe script", "Times as fast", "Decoding alone", "Target"]]
    photo, short = facefit.example_photo(), bench.data / "clips/carphone.mp4"
    _seconds(bench, [*FACEFIT, "track", short, "-o"])  # Compile the kernels.
    clips = {
        "4,998 frames of 360x288": bench.data / "clips/talking_face.webm",
        "1,219 of 1080p": _1080p(bench),
    }
    for name, clip in clips.items():
        commands = [*FACEFIT, "track", clip, "-o"], [*script, "track", clip], [*script, "decode", clip]
        ours, theirs, decoding = _in_turn(bench, commands, 3)
        verdict = at_least(theirs / ours, 2, "g") if ours > 1.15 * decoding else "within 15% of decoding"
        rows.append([f"`track`, {name}", *_compare(ours, theirs), f"{decoding:.2f}", verdict])
    ours, theirs = _in_turn(bench, ([*FACEFIT, "align", photo, "-o"], [*script, "align", photo]), 7)
    rows.append(["`align`, one photo", *_compare(ours, theirs), "", at_least(theirs / ours, 1, "g")])
    for command, source in (("align", photo), ("track", short)):
        with tempfile.TemporaryDirectory() as empty:  # Neither kernels nor any library's bytecode are cached.
            cold = {"NUMBA_CACHE_DIR": empty, "PYTHONPYCACHEPREFIX": empty}
            first = _seconds(bench, [*FACEFIT, command, source, "-o"], cold)
        verdict = at_most(first, 10, "g") if command == "align" else ""
        rows.append([f"`{command}`, first run after installing", f"{first:.2f}", "", "", "", verdict])
    files = Path(facefit.__file__).parent.rglob("*")
    size = (
        sum(path.stat().st_size for path in files if path.is_file() and "__pycache__" not in path.parts) / 1e6
    )
    return [*rows, ["The package's size, MB", f"{size:.1f}", "", "", "", at_most(size, 12, "g")]]


def _compare(ours, theirs):
    return f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}"


def _in_turn(bench, commands, n_rounds):
    rounds = [[_seconds(bench, command) for command in commands] for _ in range(n_rounds)]
    return map(statistics.median, zip(*rounds, strict=True))


def _seconds(bench, command, environment=()):
    """The command's last argument, a new table, is added here."""
    clock = (
        (lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
        if bench.cpu_time
        else time.perf_counter
    )
    with tempfile.TemporaryDirectory() as folder:
        start = clock()
        run = subprocess.run(
            [*command, f"{folder}/out.csv"],
            env=os.environ | dict(environment),
            capture_output=True,
            text=True,
            preexec_fn=on_cores(2),
        )
        if run.returncode:
            raise SystemExit(run.stderr)
        return clock() - start


def _1080p(bench):
    """Real clips one after another, enlarged, as H.264."""
    path = bench.work / "1080p.mp4"
    if not path.exists():
        with replacing(path) as draft, av.open(str(draft), "w") as container:
            stream = container.add_stream(
                "libx264", 30, width=1920, height=1080, options={"preset": "veryfast"}
            )
            for name in ("hand_over_face", "stage_cuts", "hand_over_face"):
                for frame in read_frames(bench.data / f"clips/{name}.mp4"):
                    large = cv2.resize(frame.rgb(), (1920, 1080))
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(large, "rgb24")))
            container.mux(stream.encode())
    return path
