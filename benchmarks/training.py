"""Time `facefit train` as a whole command, and score what it trains, beside dlib's trainer."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

import facefit
from benchmarks.accuracy.photos import label_files, subset_means
from benchmarks.harness.bench import write_points
from benchmarks.harness.processes import FACEFIT, measure
from benchmarks.peers.workers import peers_python
from facefit.io.labels import read_labels

BOX_NOISE = 0.04  # As in the test set's boxes.csv.


def command(bench):
    """The whole command, and its model's error with the bundled detector."""
    labels = _labels(bench)
    _train(bench, _write_csv(bench, _sample(labels, 8), "warm-up"), "--descriptor", "sift")  # It compiles.
    rows = [["Labels", "Descriptor", "Seconds", "CPU seconds", "Peak MB", "Common", "Challenging"]]
    for descriptor, some in (("learned", labels), ("learned", _sample(labels, 600)), ("sift", labels)):
        model, cost = _train(bench, _write_csv(bench, some, "timed"), "--descriptor", descriptor)
        rows.append([f"{len(some):,}", descriptor, *_cells(cost), *_errors(bench, model)])
    return rows


def ten_times(bench):
    """The training set, linked to under ten sets of names."""
    folder, copies = bench.work / "copies", []
    folder.mkdir(exist_ok=True)
    for number, label in enumerate(10 * _labels(bench)):
        copies.append(replace(label, source=folder / f"{number}.jpg"))
        copies[-1].source.unlink(missing_ok=True)
        copies[-1].source.symlink_to(label.source)
    _, cost = _train(bench, _write_csv(bench, copies, "copies"))
    return [["Labels", "CPU seconds", "Peak MB"], [f"{len(copies):,}", *_cells(cost)[1:]]]


def against_dlib(bench):
    """Every fit starts from the test set's boxes. dlib's trainer uses one core, so times are CPU times."""
    labels, boxes = _labels(bench), bench.data / "300w/test/boxes.csv"
    everything = f"{len(labels):,} of 300-W's"
    trained = {
        ("dlib, defaults", everything): _dlib(bench, labels),
        ("facefit, defaults", everything): _train(bench, _write_csv(bench, labels, "all")),
        ("facefit, `sift`, dlib's boxes", everything): _train(
            bench, _write_xml(bench, labels), "--own-boxes"
        ),
    }
    rows = (
        [*names, f"{cost.cpu_seconds:.0f}", *_errors(bench, model, boxes=boxes)]
        for names, (model, cost) in trained.items()
    )
    # LFPW's test photos, unlike its training ones, are new to the learned descriptor.
    few = _write_csv(bench, _sample(read_labels(bench.data / "300w/test/lfpw"), 50), "few")
    models = {
        "dlib, 500 training photos": _dlib(bench, _sample(labels, 500))[0],
        "facefit, 50 LFPW test photos": _train(bench, few)[0],
    }
    helen = facefit.evaluate(bench.data / "300w/test/helen", list(models.values()), boxes=boxes).scores
    return {
        "all": [["Trainer", "Photos", "CPU seconds", "Common", "Challenging"], *rows],
        "few": [
            ["Trainer", "Error on Helen's test photos"],
            *([name, f"{score.mean:.2f}"] for name, score in zip(models, helen, strict=True)),
        ],
    }


def new_schemes(bench):
    """600 photos each. Errors are in percent of the distance between the eyes' points, or outer corners."""
    mtfl = bench.some(_sample(read_labels(bench.data / "mtfl/points.csv"), 1200))
    order = np.random.default_rng(0).permutation(68)
    common = read_labels([path for path in label_files(bench) if path.parent.name != "ibug"])
    shuffled = (
        [replace(label, points=label.points[order]) for label in labels]
        for labels in (_sample(_labels(bench), 600), common)
    )
    schemes = {
        "MTFL's five points": (mtfl[::2], mtfl[1::2], "0,1"),
        "68 points, shuffled": (
            *shuffled,
            ",".join(str(order.tolist().index(corner)) for corner in (36, 45)),
        ),
    }
    rows = [["Error", "`learned`", "`sift`"]]
    for name, (labels, test, unit) in schemes.items():
        path = _write_csv(bench, labels, "scheme")
        models = [facefit.train(path, descriptor=descriptor) for descriptor in ("learned", "sift")]
        scores = facefit.evaluate(_write_csv(bench, test, "scheme-test"), models, unit=unit).scores
        rows.append([name, *(f"{score.mean:.2f}" for score in scores)])
    return rows


def _labels(bench):
    return bench.some(read_labels(bench.data / "300w/train"))


def _sample(labels, n):
    return [labels[index] for index in np.sort(np.random.default_rng(0).permutation(len(labels))[:n])]


def _train(bench, labels, *options):
    """The model that the command writes, and its cost."""
    path = bench.work / f"{labels.name}.facefit"
    cost = measure([*FACEFIT, "train", labels, "-o", path, *options])
    return facefit.load_model(path), cost


def _dlib(bench, labels):
    """The file of its fits to the test boxes, and the cost of training."""
    points = bench.work / f"dlib-{len(labels)}.csv"

    def train():
        trainer = [peers_python(bench), "-m", "benchmarks.peers.dlib_trainer"]
        return measure([*trainer, _write_xml(bench, labels), bench.data / "300w/test/boxes.csv", points])

    return points, bench.cached(("dlib's trainer", len(labels)), train)


def _errors(bench, model, **options):
    evaluation = facefit.evaluate(label_files(bench), model, **options)
    return (f"{mean:.2f}" for mean in subset_means(evaluation, evaluation[0]).values())


def _cells(cost):
    return f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{cost.megabytes:,.0f}"


def _write_csv(bench, labels, name):
    return write_points(bench.work / f"{name}.csv", [(label.source, None, label.points) for label in labels])


def _write_xml(bench, labels):
    """For dlib's trainer, with boxes made as the test set's are."""
    rng, dataset = np.random.default_rng(0), ElementTree.Element("dataset")
    images = ElementTree.SubElement(dataset, "images")
    for label in labels:
        low, high = label.points.min(axis=0), label.points.max(axis=0)
        sides = (high - low) * rng.normal(1, BOX_NOISE)
        corner = (low + high - sides) / 2 + np.sqrt(sides.prod()) * rng.normal(0, BOX_NOISE, 2)
        place = zip(("left", "top", "width", "height"), (*corner, *sides + 1), strict=True)
        image = ElementTree.SubElement(images, "image", file=str(label.source))
        box = ElementTree.SubElement(image, "box", {name: str(round(value)) for name, value in place})
        for index, (x, y) in enumerate(label.points.tolist()):
            ElementTree.SubElement(box, "part", name=f"{index:02}", x=str(round(x)), y=str(round(y)))
    path = bench.work / f"{len(labels)}.xml"
    ElementTree.ElementTree(dataset).write(path)
    return path
