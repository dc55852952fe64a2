"""The PIEFA paper's experiments (its section 5), on clips with exact landmarks."""

import tracemalloc

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy.stats import mannwhitneyu

import facefit
from benchmarks.peers.bench import at_least
from benchmarks.piefa.setting import ADAPTED, ALONE, UNADAPTED, Run, error, failed, jitter, lost

KINDS = ("still", "calm", "fast", "covered", "dark")
ALIGNERS = {"default": "`default`", "sift": "SIFT PO-CR", "sdm": "SDM", "esr": "ESR"}
WAYS = {"Alone": ALONE, "PIEFA": UNADAPTED, "PIEFA and adaptation": ADAPTED}


def kinds(setting):
    model, runs, marked = setting.model("default"), [], []
    for clip in setting.clips():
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


def aligners(setting):
    """The paper's figure 3. No run is smoothed, and all search for lost faces alike."""
    models = {name: setting.model(name) for name in ALIGNERS}
    runs = {(name, way): [] for name in ALIGNERS for way in WAYS}
    for clip in setting.clips():
        for (name, way), done in runs.items():
            done.append(Run.of(clip, models[name], **WAYS[way]))

    def chosen(name, way, kinds):
        return [run for run in runs[name, way] if run.kind in kinds]

    figure = Figure((9, 3), layout="constrained")
    for panel, name in zip(figure.subplots(1, 4, sharey=True), ALIGNERS, strict=True):
        for shift, way in enumerate(WAYS, -1):
            heights = [error(chosen(name, way, [kind])) for kind in KINDS]
            panel.bar(np.arange(len(KINDS)) + 0.27 * shift, heights, 0.27, label=way)
        panel.set_xticks(range(len(KINDS)), KINDS, rotation=45)
        panel.set(title=ALIGNERS[name].strip("`"), ylabel="Error")
        panel.label_outer()
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    _save(figure, setting.pictures / "piefa-aligners.svg")

    rows = [["Error (jitter)", *WAYS, "Less error", "Target"]]
    cases = [(name, KINDS, ALIGNERS[name], 0.15) for name in ("sift", "sdm", "esr")]
    for name, some, title, target in [*cases, ("default", KINDS[2:], "`default`: fast, covered, dark", 0.1)]:
        groups = [chosen(name, way, some) for way in WAYS]
        gain = 1 - error(groups[-1]) / error(groups[0])
        cells = [f"{error(group):.2f} ({jitter(group):.2f})" for group in groups]
        rows.append([title, *cells, f"{gain:.1%}", at_least(gain, target, ".0%")])
    return rows


def particles(setting):
    """Section 5.1, on the first clip of each kind. None is the default: as many as each frame needs."""
    clips, counts = list(setting.clips("*_1")), (None, 1, 2, 5, 10, 30, 100, 200)
    figure, rows = Figure((7, 2.8), layout="constrained"), [["K", *(str(k or "As needed") for k in counts)]]
    panels = figure.subplots(1, 2)
    for name in ("default", "sdm", "esr"):
        model = setting.model(name)
        runs = [[Run.of(clip, model, particles=k, smooth=False) for clip in clips] for k in counts]
        errors, times = (
            list(map(error, runs)),
            [np.mean([run.milliseconds for run in group]) for group in runs],
        )
        for panel, values, title in zip(panels, (errors, times), ("error", "ms a frame"), strict=True):
            panel.plot(counts[1:], values[1:], ".-", label=ALIGNERS[name].strip("`"))
            panel.set(xscale="log", xlabel="Particles", ylabel=title.replace("error", "Error"))
            rows.append([f"{ALIGNERS[name]}: {title}", *(f"{value:.2f}" for value in values)])
    panels[1].legend(frameon=False)
    _save(figure, setting.pictures / "piefa-particles.svg")
    return rows


def length(setting):
    """The paper's figure 5: the first clip of each kind, played back and forth, with default settings."""
    model, lengths = setting.model("default"), (16, 32, 64, 125, 250, 500, 1000)
    clips = [clip.back_and_forth(lengths[-1]) for clip in setting.clips("*_1")]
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
    _save(figure, setting.pictures / "piefa-length.svg")
    return [
        ["Frames", *map(str, lengths)],
        *([title, *(f"{v:.2f}" for v in curves[title])] for title in curves),
    ]


def drift(setting):
    """Four whole rounds, of 238 frames each, at the start and at the end of 21."""
    model, rows = setting.model("default"), [["Error", "First 952 frames", "Last 952", "All"]]
    clips = [clip.back_and_forth(5000) for clip in setting.clips("*_1")]
    for title, options in (
        ("Without adaptation", UNADAPTED),
        ("With it", ADAPTED),
        ("With it, smoothed", {}),
    ):
        errors = np.mean([Run.of(clip, model, **options).errors for clip in clips], axis=0)
        rows.append([title, *(f"{part.mean():.3f}" for part in (errors[:952], errors[-952:], errors))])
    return rows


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


def _save(figure, path):
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "facefit"}):
        figure.savefig(path, metadata={"Date": None})
