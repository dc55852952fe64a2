"""Time through each tool's Python API, on one core, for RGB arrays that are already decoded.

The tools take turns every few pictures, so that a drift in the machine's speed hits them all alike.
"""

import csv
from contextlib import ExitStack
from itertools import islice

import cv2
import numpy as np

from benchmarks.peers.bench import at_least, at_most
from facefit.io.images.files import read_rgb, write_photo
from facefit.io.video.reader import read_frames

ONE_FACE = (
    *("book_over_face", "carphone", "grimaces", "hand_over_face", "lighting", "signing"),
    *("stage_cuts", "talking_face", "toddler_fast", "turning_away", "ytc_0686", "ytc_1034"),
)
N_FRAMES, TURN = 150, 30
HEADER = ["Milliseconds", "facefit", "Peer", "Peer's time", "Times as fast", "Target"]


def one_face_clips(bench):
    clips = sorted((bench.data / "clips").iterdir())
    return [clip for clip in clips if clip.stem in ONE_FACE and clip.suffix != ".csv"]


def usual(bench, environment=()):
    def race(method, runs, *entrants):
        return _race(bench, environment, method, runs, entrants)

    plain_mesh = ("MediaPipe", {"refine": False})
    frame, *meshes = race("follow", _clips(bench), ("Facefit", {}), ("MediaPipe", {}), plain_mesh)
    footage = _clips(bench, sorted((bench.data / "footage/test").iterdir()))
    short, short_mesh = race("follow", footage, ("Facefit", {}), ("MediaPipe", {}))
    finders = ("Facefit", {"min_face": 96}), ("Facefit", {}), ("MediaPipe", {}), ("Dlib", {})
    near, photo, mesh, dlib = race("find", [_portraits(bench)], *finders)
    crowds = [(_within(read_rgb(path)),) for path in sorted(bench.data.glob("wider/val/*.jpg"))[::4]]
    crowd, dlib_crowd = race("find", [crowds], ("Facefit", {}), ("Dlib", {}))
    fitters = ("Facefit", {"model": "sift"}), ("Facefit", {}), ("Dlib", {})
    sift, learned, trees = race("fit", [_boxed(bench)], *fitters)
    return [
        HEADER,
        _row("A tracked 640x480 frame", frame, "MediaPipe", meshes[0], 2.5),
        _row("The same", frame, "MediaPipe, no irises", meshes[1]),
        _row("A tracked frame of `footage/test`, at that size", short, "MediaPipe", short_mesh, 2.5),
        _row("A 640x480 photo, `min_face=96`", near, "MediaPipe", mesh, 2),
        _row("The same, default `min_face`", photo, "dlib", dlib, 5),
        _row("A 640x480 photo from `wider/val`", crowd, "dlib", dlib_crowd),
        _row("A fit from a box, `sift`", sift, "dlib", trees, 3),
        _row("The same, `default`", learned, "dlib", trees),
    ]


def plain(bench):
    """NumPy, numba and OpenCV are held to AVX2, and OpenBLAS to its kernels for SSE.

    The networks are not: neither ONNX Runtime nor MediaPipe's XNNPACK has a switch for it.
    """
    from numpy._core._multiarray_umath import __cpu_dispatch__

    return usual(
        bench,
        {
            "NPY_DISABLE_CPU_FEATURES": " ".join(n for n in __cpu_dispatch__ if "512" in n or "V4" in n),
            "NUMBA_CACHE_DIR": str(bench.work / "numba-avx2"),
            "NUMBA_CPU_FEATURES": "+avx2,+fma",
            "NUMBA_CPU_NAME": "haswell",
            "OPENBLAS_CORETYPE": "Nehalem",
            "OPENCV_CPU_DISABLE": "AVX512-SKX",
            "OPENCV_IPP": "avx2",
        },
    )


def large(bench):
    photos = _large_photos(bench)
    rows = [["Milliseconds", "facefit", "Against", "Its time", "Ratio", "Target"]]
    for min_face in (300, 32):  # 300 is to 6000 pixels what the default is to 640.
        with bench.worker("Facefit", min_face=min_face) as call:
            call("seconds", "find", photos[:1])
            times = [[call("seconds", method, [path]) for method in ("find", "decode")] for path in photos]
        ours, decoding = 1000 * np.mean(times, axis=0)
        rows.append(
            _ratio(f"A 24-megapixel JPEG, `min_face={min_face}`", ours, "Pillow decoding it", decoding, 1.5)
        )
    with bench.worker("Facefit") as small, bench.worker("Facefit", min_face=32 * 2160 / 480) as big:
        totals, clips = np.zeros(2), [[rgb for (rgb,) in islice(clip, 60)] for clip in _clips(bench)]
        for number, frames in enumerate([clips[0], *clips]):  # The first run loads the kernels.
            for index, (call, size) in enumerate([(big, (3840, 2160)), (small, (640, 480))]):
                call("reset")
                totals[index] += call("seconds_to_follow_at", size, frames) * bool(number)
    big_time, small_time = 1000 * totals / sum(map(len, clips))
    return [
        *rows,
        _ratio("A tracked 4K frame, `min_face=144`", big_time, "The same at 640x480", small_time, 2),
    ]


def on_test_photos(bench):
    """Milliseconds a photo for default, sift, MediaPipe and dlib, set as they are for scoring."""
    photos = [(read_rgb(path),) for path in sorted(bench.data.glob("300w/test/*/*.jpg"))[::3]]
    entrants = ("Facefit", {}), ("Facefit", {"model": "sift"}), ("MediaPipe", {"max_faces": 50}), ("Dlib", {})
    return _race(bench, (), "find", [photos], entrants)


def _race(bench, environment, method, runs, entrants):
    """Each entrant's mean milliseconds a call. runs: lists of arguments; a tracker is reset before each."""
    with ExitStack() as stack:
        calls = [
            stack.enter_context(bench.worker(tool, environment, **options)) for tool, options in entrants
        ]
        totals, n_calls = np.zeros(len(calls)), 0
        for number, run in enumerate(map(list, runs)):
            for call in calls:
                if number == 0:  # Load the models and kernels.
                    call("seconds", method, *zip(*run[:TURN], strict=True))
                if method == "follow":
                    call("reset")
            for start in range(0, len(run), TURN):
                columns = list(zip(*run[start : start + TURN], strict=True))
                totals += [call("seconds", method, *columns) for call in calls]
            n_calls += len(run)
    return 1000 * totals / n_calls


def _row(name, ours, peer, theirs, target=None):
    verdict = at_least(theirs / ours, target, "g") if target else ""
    return [name, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{theirs / ours:.2f}", verdict]


def _ratio(name, ours, other, theirs, target):
    return [
        name,
        f"{ours:.2f}",
        other,
        f"{theirs:.2f}",
        f"{ours / theirs:.2f}",
        at_most(ours / theirs, target, "g"),
    ]


def _clips(bench, paths=None):
    for clip in paths or one_face_clips(bench):
        yield ((_within(frame.rgb()),) for frame in islice(read_frames(clip), N_FRAMES))


def _portraits(bench):
    """Half are test photos, and half are frames from the clips, with their whole scenes."""
    frames = [frame for clip in _clips(bench) for frame in islice(clip, 0, None, 15)]
    paths = sorted(bench.data.glob("300w/test/*/*.jpg"))[::6]
    return frames + [(_within(read_rgb(path)),) for path in paths]


def _boxed(bench):
    with (bench.data / "300w/test/boxes.csv").open(newline="") as file:
        _, *rows = csv.reader(file)
    return [(read_rgb(bench.data / "300w/test" / name), list(map(float, box))) for name, *box in rows]


def _large_photos(bench):
    """Validation photos, enlarged, with a sensor's grain so that they cost what a camera's do to decode."""
    paths = []
    for source in sorted(bench.data.glob("wider/val/*.jpg"))[::60]:
        paths.append(bench.work / f"large-{source.name}")
        if not paths[-1].exists():
            pixels = cv2.resize(read_rgb(source), (6000, 4000), interpolation=cv2.INTER_CUBIC)
            grain = np.random.default_rng(0).integers(0, 7, (4000, 6000, 1), np.uint8).repeat(3, axis=2)
            write_photo(paths[-1], cv2.add(pixels, grain))
    return paths


def _within(rgb, width=640, height=480):
    """The picture as large as fits, on black."""
    scale = min(width / rgb.shape[1], height / rgb.shape[0])
    fitted = cv2.resize(rgb, (round(rgb.shape[1] * scale), round(rgb.shape[0] * scale)))
    x, y = width - fitted.shape[1], height - fitted.shape[0]
    return cv2.copyMakeBorder(fitted, y // 2, y - y // 2, x // 2, x - x // 2, cv2.BORDER_CONSTANT)
