"""The machine, and the README's tables and the chart, whose figures are read from the manual."""

import os
import re
import subprocess
from pathlib import Path

from matplotlib.figure import Figure

import facefit
from benchmarks.harness.bench import BenchmarkError
from benchmarks.harness.tables import read_tables
from benchmarks.peers.workers import peers_python

TOOLS = ("facefit", "FaceMesh", "FaceLandmarker", "dlib")
# For each row: its table, and the rows there whose cells it joins.
HEADLINES = {
    "Error on 300-W, common / challenging": ("landmarks", "Error, common", "Error, challenging"),
    "Error of the eyes / lips on full-size photos": (
        "regions",
        "Helen at full size: error of the eyes",
        "Helen at full size: error of the lips",
    ),
    "Head pose up to full profile: error / faces found": ("pose", "Their mean", "Faces found"),
    "Faces of 32 pixels and more found in WIDER FACE": ("detection", "`wider/val`: faces reported"),
    "Error / jitter in video": ("tracking", "Error", "Jitter"),
    "A tracked 640x480 frame, ms": ("video-speed", "`footage/test` at 640x480"),
    "A 640x480 photo, large faces only, ms": ("photo-speed", "640x480, `min_face=96`"),
}
_PACKAGES = {"MediaPipe": "mediapipe", "dlib": "dlib-bin", "OpenCV, for YuNet": "opencv-contrib-python"}


def machine(bench):
    ask = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    versions = subprocess.check_output(
        [peers_python(bench), "-c", ask, *_PACKAGES.values()], text=True
    ).split()
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", about)
    flags = {"avx2": "AVX2", "avx512f": "AVX-512", "(avx|avx512)_vnni": "VNNI"}
    extensions = ", ".join(title for flag, title in flags.items() if re.search(rf"\b{flag}\b", about))
    return [
        ["Processor", "Its extensions", "facefit", *_PACKAGES],
        [name[1] if name else os.uname().machine, extensions, facefit.__version__, *versions],
    ]


def headlines(bench):
    tables, rows = read_tables(), [["", *TOOLS]]
    for title, (table, *names) in HEADLINES.items():
        cells = ([_cell(tables, table, name, tool) for name in names] for tool in TOOLS)
        rows.append([title, *(" / ".join(filter(None, parts)) for parts in cells)])
    return rows


def gains(bench):
    """What each paper adds to the default model and tracker."""
    tables, hard = read_tables(), "Mean of the last three"
    errors = (
        " / ".join(_cell(tables, "stages", row, subset) for subset in ("Common", "Challenging"))
        for row in ("The network's guess", "With PO-CR's steps")
    )

    def personal(column):
        return (_cell(tables, "personal", row, column) for row in ("`adapt=False`", "Default"))

    return [
        ["", "Without", "With"],
        ["PO-CR's steps: error on 300-W, common / challenging", *errors],
        ["PIEFA's personal subspace: error in dim, blurred and covered frames", *personal(hard)],
        [
            "The same: clean frames that run the face's network",
            *personal("Clean frames that the cascade fits"),
        ],
    ]


def chart(bench):
    tables = read_tables()
    times = {tool: _cell(tables, "photo-speed", "A 300-W photo", tool) for tool in TOOLS}
    times["facefit, `sift`"] = _cell(tables, "photo-speed", "A 300-W photo, `sift`", "facefit")
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", xmargin=0.15, ymargin=0.2)
    for (tool, cell), colour in zip(
        times.items(), ("#2b7fe0", "#e8801a", "#c2410c", "#777f8c", "#7fb2ec"), strict=True
    ):
        place = float(cell.split()[0]), float(_cell(tables, "landmarks", "Error, all", tool))
        axes.scatter(*place, s=90, color=colour, zorder=3)
        axes.annotate(tool.replace("`", ""), place, (0, 9), textcoords="offset points", ha="center")
    low, high = axes.get_xlim()
    ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200) if low <= tick <= high]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(xlabel="Milliseconds a photo, on one core", ylabel="Mean error, % of eye-corner distance")
    axes.set_title("The 300-W test photos, end to end: lower left is better", loc="left", fontsize=11)
    axes.minorticks_off()
    axes.grid(color="#e2e6ec")
    axes.spines[["top", "right"]].set_visible(False)
    bench.save_chart(figure, "error-and-time")
    return {}


def _cell(tables, table, name, column):
    """Empty if the table has no such column."""
    rows = tables.get(table, [])
    for row in rows[1:]:
        if row[0] == name:
            return dict(zip(rows[0], row, strict=True)).get(column, "")
    raise BenchmarkError(f"the manual's table `{table}` has no row {name!r}: run it with --update first")
