"""The PIEFA paper's experiments (its section 5), on clips with exact landmarks."""

import tracemalloc

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu

import facefit
from benchmarks.piefa.runs import ALONE, PAPER, Run, error, failed, jitter, labelled_clips, lost

KINDS = ("still", "calm", "fast", "covered", "dark")
ALIGNERS = {"default": "`default`", "sift": "SIFT PO-CR", "sdm": "SDM", "esr": "ESR"}
WAYS = {
    "Alone": ALONE,
    "The paper, unadapted": PAPER | {"adapt": False},
    "The paper": PAPER,
    "adapt=False": {"adapt": False},
    "Default": {},
}


def kinds(bench):
    model, runs, marked = _model(bench, "default"), [], []
    for clip in _clips(bench):
        runs.append(Run.of(clip, model))
        if clip.hidden is not None:
            marked.append((np.nan_to_num(runs[-1].visibility), clip.hidden))
    visibility, hidden = (np.concatenate(column) for column in zip(*marked, strict=True))
    area = mannwhitneyu(visibility[~hidden], visibility[hidden]).statistic / hidden.sum() / (~hidden).sum()
    rows = [["Clips", "Error", "Jitter", "Lost", "Lost, or error over 20", "Visibility, ROC AUC"]]
    for kind in (*KINDS, "all"):
        some = [run for run in runs if kind in (run.kind, "all")]
        cells = f"{error(some):.2f}", f"{jitter(some):.2f}", f"{lost(some):.2%}", f"{failed(some):.2%}"
        rows.append([kind, *cells, f"{area:.3f}" if kind == "covered" else ""])
    return rows


def aligners(bench):
    """The paper's figure 3, on the first two clips of each kind. All runs search for lost faces alike."""
    models = {name: _model(bench, name) for name in ALIGNERS}
    runs = {(name, way): [] for name in ALIGNERS for way in WAYS}
    for clip in _clips(bench, "*_[12]"):
        for (name, way), done in runs.items():
            done.append(Run.of(clip, models[name], **WAYS[way]))

    figure = Figure((9, 3), layout="constrained")
    for panel, name in zip(figure.subplots(1, 4, sharey=True), ALIGNERS, strict=True):
        for shift, way in enumerate(WAYS, -2):
            heights = [error([run for run in runs[name, way] if run.kind == kind]) for kind in KINDS]
            panel.bar(np.arange(len(KINDS)) + 0.17 * shift, heights, 0.17, label=way)
        panel.set_xticks(range(len(KINDS)), KINDS, rotation=45)
        panel.set(title=ALIGNERS[name].strip("`"), ylabel="Error")
        panel.label_outer()
    figure.legend(
        *panel.get_legend_handles_labels(), loc="outside lower center", ncols=len(WAYS), frameon=False
    )
    bench.save_chart(figure, "piefa-aligners")

    rows = [["Error (jitter)", *WAYS]]
    for name, title in ALIGNERS.items():
        rows.append(
            [title, *(f"{error(runs[name, way]):.2f} ({jitter(runs[name, way]):.2f})" for way in WAYS)]
        )
    return rows


def particles(bench):
    """Section 5.1: the paper's method, on the first clip of each kind."""
    clips, counts = list(_clips(bench, "*_1")), (1, 2, 5, 10, 30, 100)
    figure, rows = Figure((7, 2.8), layout="constrained"), [["K", *map(str, counts)]]
    panels = figure.subplots(1, 2)
    for name in ("default", "sdm", "esr"):
        model = _model(bench, name)
        Run.of(clips[0].at(range(3)), model, **PAPER)  # Loads the kernels.
        runs = [[Run.of(clip, model, **PAPER | {"particles": k}) for clip in clips] for k in counts]
        errors, times = (
            list(map(error, runs)),
            [np.mean([run.milliseconds for run in group]) for group in runs],
        )
        for panel, values, title in zip(panels, (errors, times), ("error", "ms a frame"), strict=True):
            panel.plot(counts, values, ".-", label=ALIGNERS[name].strip("`"))
            panel.set(xscale="log", xlabel="Particles", ylabel=title.replace("error", "Error"))
            rows.append([f"{ALIGNERS[name]}: {title}", *(f"{value:.2f}" for value in values)])
    panels[1].legend(frameon=False)
    bench.save_chart(figure, "piefa-particles")
    return rows


def length(bench):
    """The paper's figure 5: the first clip of each kind, played back and forth, with default settings.

    From 119 frames up, each length holds every frame equally often.
    """
    model, lengths = _model(bench, "default"), (30, 119, 238, 476, 952)[: 1 if bench.quick else None]
    clips = [clip.back_and_forth(lengths[-1]) for clip in _clips(bench, "*_1")]
    Run.of(clips[0], model)  # Loads the kernels.
    runs, memory = (
        [Run.of(clip, model) for clip in clips],
        np.mean([_peaks(clip, model) for clip in clips], axis=0),
    )
    curves = {
        "Error": [np.mean([run.errors[:n] for run in runs]) for n in lengths],
        "ms a frame": [np.mean([run.milliseconds[:n] for run in runs]) for n in lengths],
        "Peak memory, MB": [memory[n - 1] / 1e6 for n in lengths],
    }
    figure = Figure((9, 2.5), layout="constrained")
    for panel, (title, values) in zip(figure.subplots(1, 3), curves.items(), strict=True):
        panel.plot(lengths, values, ".-")
        panel.set(xscale="log", xlabel="Frames", ylabel=title, ylim=(0, 1.2 * max(values)))
    bench.save_chart(figure, "piefa-length")
    return [
        ["Frames", *map(str, lengths)],
        *([title, *(f"{v:.2f}" for v in curves[title])] for title in curves),
    ]


def _peaks(clip, model):
    """The most bytes that Python, NumPy and numba have held for the tracker, as of each frame."""
    peaks = np.zeros(len(clip.pictures))
    tracemalloc.start()
    tracker = facefit.Tracker(model)
    for n, picture in enumerate(clip.pictures):
        tracker.update(picture)
        peaks[n] = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peaks


def _model(bench, name):
    """SDM and ESR are trained on first use."""

    def train(path):
        descriptor, backgrounds = "sift" if name == "sdm" else None, bench.data / "no_faces/train"
        labels = bench.data / "300w/train"
        facefit.train(labels, method=name, descriptor=descriptor, backgrounds=backgrounds).save(path)

    return facefit.load_model(bench.file(f"{name}.facefit", train) if name in ("sdm", "esr") else name)


def _clips(bench, pattern="*"):
    """A quick run takes a few frames of one clip of each kind."""
    clips = labelled_clips(bench.data / "moving", "*_1" if bench.quick else pattern)
    return (clip.at(range(0, 120, 30)) for clip in clips) if bench.quick else clips
