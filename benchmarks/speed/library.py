"""Time through each tool's Python API, on one core, for RGB arrays that are already decoded.

The tools take turns every few pictures, so that a drift in the machine's speed hits them all alike.
"""

from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.peers.results import MESHES, ON_PHOTOS
from benchmarks.peers.tools import within
from benchmarks.peers.workers import setup, worker
from benchmarks.speed import inputs
from facefit.io.images.files import read_rgb

TURN = 30
PEERS = (*MESHES, "dlib", "YuNet")
ours, mesh, landmarker = (partial(setup, tool) for tool in ("facefit", *MESHES))


class Timing(NamedTuple):
    """fitted: for facefit's tracker, the share of faces that ran the face's network."""

    milliseconds: float
    fitted: float | None


def photos(bench):
    dlib, yunet = setup("dlib"), setup("YuNet")
    portraits = {
        "640x480, `min_face=96`": (ours(min_face=96), mesh(), landmarker(), dlib, yunet),
        'The same, `measure="all"`': (ours(min_face=96, measure="all"), landmarker(measure=True)),
        "640x480, default `min_face`": (ours(), dlib, yunet),
    }
    scenes = {"640x480, from `wider/val`": (ours(), dlib, yunet)}
    scored = {
        "A 300-W photo": (ours(), ON_PHOTOS["FaceMesh"], landmarker(max_faces=50), ON_PHOTOS["dlib"]),
        "A 300-W photo, `sift`": (ours(model="sift"), ON_PHOTOS["dlib"]),
    }
    boxes = {"A fit from a box": (ours(), dlib), "A fit from a box, `sift`": (ours(model="sift"), dlib)}
    rows = [
        *_compare(bench, portraits, [_calls(inputs.portraits(bench))]),
        *_compare(bench, scenes, [_calls(within(read_rgb(path)) for path in bench.photos("wider/val")[::4])]),
        *_compare(bench, scored, [_calls(map(read_rgb, bench.photos("300w/test")[::3]))]),
        *_compare(bench, boxes, [inputs.boxed(bench)], "fit"),
    ]
    return _table("Milliseconds a photo", rows, PEERS)


def large_photos(bench):
    """From the file, decoding included. 300 pixels are to 6000 what the default `min_face` is to 640."""
    files, decoding = _calls(inputs.large_photos(bench)), setup("Pillow")
    peers = mesh(max_faces=100), landmarker(max_faces=100), setup("dlib"), setup("YuNet")
    jobs = {
        "24 megapixels": (ours(), decoding, *peers),
        "The same, `min_face=300`": (ours(min_face=300), decoding),
    }
    rows = [*_compare(bench, jobs, [files], "open", turn=1, warm_up=[(inputs.crowd(bench),)])]
    crowd = (ours(), decoding, *peers[:2], ON_PHOTOS["dlib"], peers[3])
    calls = bench.some(3 * [(inputs.crowd(bench),)])
    rows += _compare(bench, {"A crowd of 60, at 1080p": crowd}, [calls], "open", turn=1)
    found = {}
    for chosen in crowd[:1] + crowd[2:]:
        with worker(bench, chosen) as call:
            found[chosen.tool] = str(len(call("faces", read_rgb(inputs.crowd(bench))).points))
    return _table("Milliseconds a JPEG", [*rows, ("Faces found in it", found)], ("Pillow", *PEERS))


def video(bench):
    """facefit searches for new faces all the while. MediaPipe only does until it has as many as it may."""

    def followers(n_faces=1, **options):
        peers = mesh(video=True, max_faces=n_faces), landmarker(video=True, max_faces=n_faces)
        return ours(video=True, **options), *peers

    def compare(jobs, clips, n_frames=inputs.N_FRAMES, size=None):
        return _compare(bench, jobs, (_calls(inputs.frames(bench, c, n_frames)) for c in clips), size=size)

    clips, footage = inputs.one_face_clips(bench), bench.some(sorted((bench.data / "footage/test").iterdir()))
    jobs = {
        "`clips` at 640x480": followers(),
        "The same, FaceMesh without irises": (ours(video=True), mesh(video=True, irises=False)),
        "The same, `max_faces=1`": followers(max_faces=1),
        'The same, `measure="all"`': (ours(video=True, measure="all"), landmarker(video=True, measure=True)),
    }
    crowd = read_rgb(inputs.crowd(bench))
    panned = _calls(np.roll(crowd, 2 * step, axis=1) for step in range(3 if bench.quick else 30))
    rows = [
        *compare(jobs, clips),
        *compare({"`footage/test` at 640x480": followers()}, footage),
        *compare({"`clips` at 4K, `min_face=144`": followers(min_face=144)}, clips[::2], 60, (3840, 2160)),
        *compare({"Three faces at 1080p": followers(3)}, [bench.clip("three_people")], size=inputs.FULL_HD),
        *_compare(bench, {"A crowd of 60 at 1080p": [ours(video=True)]}, [panned]),
    ]
    return _table("Milliseconds a frame", rows, ("Network runs on", *MESHES))


def features(bench):
    """What each option, or each call on the result, makes of the time."""
    options = {"Points, irises and pose": {}}
    options |= {f'`measure="{name}"`': {"measure": name} for name in ("gaze", "3d", "expression", "all")}
    options |= {f"With `faces.{name}`": {"then": name} for name in ("draw", "crops")}
    talk = inputs.frames(bench, bench.clip("talking_face"))
    jobs = {
        "A 640x480 photo": ({}, talk[::5]),
        "A crowd of 60, at 1080p": ({}, [read_rgb(inputs.crowd(bench))]),
        "A tracked 640x480 frame": ({"video": True}, talk),
    }
    columns = []
    for mode, pictures in jobs.values():
        timings = race(bench, [ours(**mode, **option) for option in options.values()], [_calls(pictures)])
        columns.append([_figure(timing.milliseconds) for timing in timings.values()])
    return [["Milliseconds", *jobs], *zip(options, *columns, strict=True)]


def race(bench, setups, runs, method="find", size=None, turn=TURN, warm_up=None):
    """A `Timing` of the mean call, by each `Setup`.

    runs: lists of the calls' arguments; a tracker is reset before each. size: see `Tool.seconds`.
    warm_up: the calls that load models and kernels, and are not timed. By default, the first turn's.
    """
    with ExitStack() as stack:
        workers = {one: stack.enter_context(worker(bench, one, timed=True)) for one in dict.fromkeys(setups)}
        trackers = [one for one in workers if one.tool == "facefit" and ("video", True) in one.options]
        totals, n_calls = np.zeros(len(workers)), 0
        for run in runs:
            for one, call in workers.items():
                if not n_calls:
                    call("seconds", method, warm_up or run[:turn], size)
                    if one in trackers:
                        call("share_fitted")
                call("reset")
            for start in range(0, len(run), turn):
                totals += [
                    call("seconds", method, run[start : start + turn], size) for call in workers.values()
                ]
            n_calls += len(run)
        return {
            one: Timing(1000 * total / n_calls, call("share_fitted") if one in trackers else None)
            for (one, call), total in zip(workers.items(), totals, strict=True)
        }


def beside(theirs, own):
    """A peer's time, and how many times facefit's that is."""
    return f"{_figure(theirs)} ({theirs / own:.2f}×)"


def _compare(bench, jobs, *arguments, **options):
    """For each job's name, its cells by their columns. A job is facefit's `Setup`, and then its peers'."""
    timings = race(bench, [one for job in jobs.values() for one in job], *arguments, **options)
    for name, (first, *peers) in jobs.items():
        own, fitted = timings[first]
        cells = {"facefit": _figure(own), "Network runs on": "" if fitted is None else f"{fitted:.0%}"}
        yield name, cells | {peer.tool: beside(timings[peer].milliseconds, own) for peer in peers}


def _table(title, rows, columns):
    columns = ("facefit", *columns)
    return [[title, *columns], *([name, *(cells.get(key, "") for key in columns)] for name, cells in rows)]


def _figure(time):
    return f"{time:,.{2 if time < 10 else 1 if time < 100 else 0}f}"


def _calls(pictures):
    return [(picture,) for picture in pictures]
