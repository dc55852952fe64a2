"""Landmark error on the 300-W test photos. A miss, or an error over 20, counts as 20."""

import cmath

import cv2
import numpy as np

import facefit
from benchmarks.peers import landmarks, speed
from benchmarks.peers.bench import ROOT, at_most
from facefit.arrays import to_pairs, to_points
from facefit.evaluation import measures
from facefit.evaluation.matching import match
from facefit.geometry.similarity import Similarity
from facefit.io.labels import read_labels, with_pictures

TARGETS = {"common": 3.15, "challenging": 5.5}


def photos(bench):
    test, to_68 = bench.data / "300w/test", landmarks.mesh_map(bench)
    tables = [
        landmarks.write_table(
            bench.work / f"{tool}-300w.csv",
            (
                (path, None, convert(faces))
                for path, faces in landmarks.in_photos(bench, tool, "300w/test").items()
            ),
        )
        for tool, convert in (("MediaPipe", to_68), ("Dlib", np.asarray))
    ]
    whole = facefit.evaluate(test, ["default", "sift", *tables])
    boxed = facefit.evaluate(test, ["default", "sift"], boxes=test / "boxes.csv")
    means, boxed_means = ([subset_means(run, score) for score in run.scores] for run in (whole, boxed))
    names = ["facefit", "facefit, `sift`", "MediaPipe", "dlib (seems trained on these)"]
    _plot(bench, [measures.capped(score.errors).mean() for score in whole.scores])
    return [
        ["300-W, error by outer eye corners", *names, "Target"],
        *(
            [f"End to end, {name}", *(f"{mean[name]:.2f}" for mean in means), at_most(means[0][name], target)]
            for name, target in TARGETS.items()
        ),
        ["Faces missed", *(str(score.n_missed) for score in whole.scores), ""],
        ["Missed, or error over 8", *(f"{score.failure_rate:.1%}" for score in whole.scores), ""],
        ["AUC up to 8", *(f"{score.auc:.3f}" for score in whole.scores), ""],
        [
            *("From `boxes.csv`, common", *(f"{mean['common']:.2f}" for mean in boxed_means), "", ""),
            "`sift`: " + at_most(boxed_means[1]["common"], 4),
        ],
        [
            "From `boxes.csv`, challenging",
            *(f"{mean['challenging']:.2f}" for mean in boxed_means),
            "",
            "",
            "",
        ],
    ]


def subset_means(evaluation, score):
    """Helen and LFPW are "common", and iBUG is "challenging"."""
    hard = np.array([label.source.parent.name == "ibug" for label in evaluation.labels])
    errors = measures.capped(score.errors)
    return {"common": errors[~hard].mean(), "challenging": errors[hard].mean()}


def rolled(bench):
    labels = read_labels(bench.data / "300w/test")
    upright = rolled_error(labels, np.zeros(len(labels)))
    rolls = {
        "Any angle": np.random.default_rng(0).uniform(-180, 180, len(labels)),
        "45°": np.full(len(labels), 45),
        "90°": np.full(len(labels), 90),
        "Upside down": np.full(len(labels), 180),
    }
    rows = [
        ["All 300-W test photos", "Error", "Over upright", "Target"],
        ["Upright", f"{upright:.2f}", "", ""],
    ]
    for name, degrees in rolls.items():
        error = rolled_error(labels, degrees)
        rise = error / upright - 1
        rows.append([name, f"{error:.2f}", f"{rise:+.1%}", at_most(rise, 0.1, ".0%")])
    return rows


def rolled_error(labels, degrees):
    """The mean error end to end, with each photo turned on a canvas that holds all of it."""
    aligner, errors = facefit.Aligner(), []
    for (picture, (label,)), angle in zip(with_pictures(labels), degrees, strict=True):
        turn, size = cmath.rect(1, np.radians(angle)), complex(picture.width - 1, picture.height - 1)
        reach = to_pairs(np.array([size, size.conjugate()]) * turn)
        width, height = np.abs(reach).max(axis=0).round().astype(int).tolist()
        move = Similarity(turn, (complex(width, height) - turn * size) / 2)
        pixels = cv2.warpAffine(picture.pixels, move.matrix(), (width + 1, height + 1))
        truth = to_pairs(move(to_points(label.points)))[None]
        errors.append(
            measures.errors(match(aligner(pixels).points, truth), truth, measures.outer_eye_distance(truth))
        )
    return float(measures.capped(np.array(errors)).mean())


def _plot(bench, errors):
    """errors: those of default, sift, MediaPipe and dlib, over all the test photos."""
    import matplotlib
    from matplotlib.figure import Figure

    times = speed.on_test_photos(bench)
    names = ["facefit", "facefit, sift", "MediaPipe", "dlib (seems trained\non these photos)"]
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.add_subplot(xscale="log")
    colours = ("#2b7fe0", "#7fb2ec", "#e8801a", "#777f8c")
    for name, time, error, colour in zip(names, times, errors, colours, strict=True):
        axes.scatter(time, error, s=90, color=colour, zorder=3)
        axes.annotate(name, (time, error), (0, 9), textcoords="offset points", ha="center")
    ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(min(times) / 1.8, max(times) * 1.8), ylim=(min(errors) - 0.4, max(errors) + 0.5))
    axes.set_xlabel("Milliseconds a photo, on one core")
    axes.set_ylabel("Mean error, % of eye-corner distance")
    axes.set_title("The 300-W test photos, end to end: lower left is better", loc="left", fontsize=11)
    axes.minorticks_off()
    axes.grid(color="#e2e6ec")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "facefit"}):
        figure.savefig(ROOT / "docs/images/error-and-time.svg", metadata={"Date": None})
