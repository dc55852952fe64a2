"""Whole commands on two cores, from start to exit, against scripts that do the same job with the peers."""

import statistics
import tempfile
from pathlib import Path

import facefit
from benchmarks.harness.processes import FACEFIT, measure
from benchmarks.peers.results import MESHES
from benchmarks.peers.workers import peers_python, script, setup
from benchmarks.speed import inputs
from benchmarks.speed.library import beside

_LIVELY = ("hand_over_face", "stage_cuts", "hand_over_face")
# `{}` is an empty folder.
_OPTIONS = {
    "To CSV": ["-o", "{}/out.csv"],
    "To Parquet": ["-o", "{}/out.parquet"],
    "`--measure all`": ["-o", "{}/out.csv", "--measure", "all"],
    "`--crops`": ["-o", "{}/out.csv", "--crops", "{}/crops"],
    "`--draw`": ["-o", "{}/out.csv", "--draw", "{}/drawn"],
}
_TO_CSV = _OPTIONS["To CSV"]


def against_peers(bench):
    """The scripts write only 68 of a mesh's points, so that their tables cost no more than facefit's."""
    _compile(bench)
    n_photos, n_small, n_large = (10, 10, 10) if bench.quick else (300, 1200, 1219)
    jobs = {
        "`align`, one photo": ("align", facefit.example_photo(), 5),
        f"`align`, {n_photos} of 300-W's": ("align", inputs.photo_folder(bench, n_photos), 1),
        f"`track`, {n_small:,} frames of 360x288": (
            "track",
            inputs.video(bench, ["talking_face"], (360, 288), n_small),
            1,
        ),
        f"`track`, {n_large:,} frames of 1080p": ("track", _full_hd(bench, n_large), 3),
    }
    columns = (*MESHES, "dlib", "YuNet", "Decoding alone")
    rows = [["Seconds", "facefit", *columns]]
    for name, (verb, source, n_rounds) in jobs.items():
        peers = [setup(peer, video=verb == "track", n_points=68) for peer in MESHES]
        peers += [setup("dlib"), setup("YuNet")] if verb == "align" else []
        commands = {"facefit": [*FACEFIT, verb, source, *_TO_CSV]}
        commands |= {peer.tool: [*script(bench, peer), source, "{}/out.csv"] for peer in peers}
        if verb == "track":
            commands["Decoding alone"] = [peers_python(bench), "-m", "benchmarks.peers.script", source]
        seconds = _in_turn(commands, 1 if bench.quick else n_rounds)
        own = seconds["facefit"]
        rows.append([name, f"{own:.2f}", *(beside(seconds[c], own) if c in seconds else "" for c in columns)])
    return rows


def options(bench):
    _compile(bench)
    n = 10 if bench.quick else 300
    jobs = {
        f"{n} of 300-W's photos": ("align", inputs.photo_folder(bench, n)),
        "A 24-megapixel JPEG": ("align", inputs.large_photos(bench)[0]),
        "A crowd of 60, at 1080p": ("align", inputs.crowd(bench)),
        f"`track`, {n} frames of 1080p": ("track", _full_hd(bench, n)),
    }

    def cells(ending, cores=2):
        costs = (_run([*FACEFIT, *job, *ending], cores) for job in jobs.values())
        return (f"{cost.seconds:.2f} ({cost.megabytes:,.0f})" for cost in costs)

    return [
        ["Seconds (peak MB)", *jobs],
        *([name, *cells(ending)] for name, ending in _OPTIONS.items()),
        ["To CSV, on one core", *cells(_TO_CSV, 1)],
    ]


def first_runs(bench):
    """With no kernel compiled, and no library's bytecode cached."""
    cold = {"NUMBA_CACHE_DIR": "{}", "PYTHONPYCACHEPREFIX": "{}"}
    jobs = {"align": facefit.example_photo(), "track": bench.clip("carphone")}
    seconds = (_run([*FACEFIT, *job, *_TO_CSV], environment=cold).seconds for job in jobs.items())
    files = (path for path in Path(facefit.__file__).parent.rglob("*") if "__pycache__" not in path.parts)
    size = sum(path.stat().st_size for path in files if path.is_file())
    return [
        ["The first `align`, of one photo", "The first `track`, of 120 small frames", "The package"],
        [*(f"{time:.1f} s" for time in seconds), f"{size / 1e6:.1f} MB"],
    ]


def _full_hd(bench, n_frames):
    return inputs.video(bench, _LIVELY, inputs.FULL_HD, n_frames)


def _compile(bench):
    _run([*FACEFIT, "track", bench.clip("carphone"), *_OPTIONS["`--measure all`"]])


def _in_turn(commands, n_rounds):
    """Each command's median seconds."""
    rounds = [[_run(command).seconds for command in commands.values()] for _ in range(n_rounds)]
    return dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def _run(command, cores=2, environment=None):
    with tempfile.TemporaryDirectory() as folder:
        variables = {name: value.replace("{}", folder) for name, value in (environment or {}).items()}
        return measure([str(word).replace("{}", folder) for word in command], cores, variables)
