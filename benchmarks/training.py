"""Time `facefit train` as a whole command, and score what it trains, beside dlib's trainer.

    python -m benchmarks.training DATA [--only SECTION...] [--env FOLDER]

Run it from the repository's root, on Linux, with two idle cores. It prints Markdown tables. dlib's training
takes ten minutes the first time, and is then cached in the work folder.
"""

import argparse
import csv
import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import facefit
from benchmarks.commands import FACEFIT, Cost, measure
from benchmarks.peers.bench import ROOT, at_most, markdown, peers_python
from facefit.io.labels import read_labels

BOX_NOISE = 0.04  # As in the test set's boxes.csv.


class Bench:
    def __init__(self, data, work, env):
        self.data, self.work, self.env = data, work, env
        self.test = data / "300w/test"
        self.common, self.challenging = [self.test / "helen", self.test / "lfpw"], self.test / "ibug"
        self.labels = read_labels(data / "300w/train")
        self._trained = {}

    def train(self, labels, *options):
        """The model that the command writes, and its cost. Each is trained once."""
        key = labels, options
        if key not in self._trained:
            model = self.work / f"{len(self._trained)}.facefit"
            self._trained[key] = model, measure([*FACEFIT, "train", labels, "-o", model, *options])
        return self._trained[key]

    def error(self, labels, model, *, boxes=False, **options):
        return facefit.evaluate(labels, model, boxes=self.test / "boxes.csv" if boxes else None, **options)[
            0
        ].mean

    def some(self, n, labels=None):
        labels = labels or self.labels
        return [labels[index] for index in np.sort(np.random.default_rng(0).permutation(len(labels))[:n])]

    def write_csv(self, name, labels, order=slice(None)):
        path = self.work / f"{name}.csv"
        with path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["source", *(f"{a}_{i}" for i in range(len(labels[0].points)) for a in "xy")])
            table.writerows([label.source, *label.points[order].ravel()] for label in labels)
        return path

    def write_xml(self, labels):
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
        path = self.work / f"{len(labels)}.xml"
        ElementTree.ElementTree(dataset).write(path)
        return path

    def dlib(self, n):
        """The cost of training on n photos, and the file of its fits to the test boxes."""
        points, cost = self.work / f"dlib-{n}.csv", self.work / f"dlib-{n}.json"
        if not cost.exists():
            script, python = (
                Path(__file__).with_name("dlib_trainer.py"),
                peers_python(self.env, self.work.parent / "peers"),
            )
            cost.write_text(
                json.dumps(
                    measure([python, script, self.write_xml(self.some(n)), self.test / "boxes.csv", points])
                )
            )
        return points, Cost(*json.loads(cost.read_text()))


def whole(bench):
    """The whole command, and its model's error with the bundled detector."""
    bench.train(bench.write_csv("warm-up", bench.some(8)), "--descriptor", "sift")  # Compiles the kernels.
    rows = [["Labels", "Descriptor", "Seconds", "CPU seconds", "Peak MB", "Common", "Challenging", "Targets"]]
    for descriptor, target in (("learned", 3.5), ("sift", 3.9)):
        for labels, n in (
            (bench.data / "300w/train", len(bench.labels)),
            (bench.write_csv("600", bench.some(600)), 600),
        ):
            model, cost = bench.train(labels, "--descriptor", descriptor)
            common, challenging = (bench.error(test, model) for test in (bench.common, bench.challenging))
            targets = [f"{at_most(cost.seconds, 30 if n == 600 else 60, 'd')} s"]
            if n > 600:
                targets += [
                    f"{at_most(cost.megabytes, 2000, ',')} MB",
                    f"common {at_most(common, target, '.1f')}",
                ]
            rows.append(
                [
                    f"{n:,}",
                    descriptor,
                    *cells(cost),
                    f"{common:.2f}",
                    f"{challenging:.2f}",
                    "; ".join(targets),
                ]
            )
    return rows


def against_dlib(bench):
    """The same photos, and every fit from the test set's boxes."""
    entrants = {
        "dlib, defaults": bench.dlib(len(bench.labels)),
        "facefit, defaults": bench.train(bench.data / "300w/train", "--descriptor", "learned"),
        "facefit, `sift`, dlib's training boxes": bench.train(bench.write_xml(bench.labels), "--own-boxes"),
    }
    slowest = entrants["dlib, defaults"][1].cpu_seconds  # dlib's trainer uses one core.
    rows = [["Trainer", "Seconds", "Times as fast", "Common", "Challenging"]]
    for name, (model, cost) in entrants.items():
        seconds = slowest if name.startswith("dlib") else cost.seconds
        errors = [bench.error(test, model, boxes=True) for test in (bench.common, bench.challenging)]
        rows.append(
            [name, f"{seconds:.0f}", f"{slowest / seconds:.1f}", *(f"{error:.2f}" for error in errors)]
        )
    return rows


def few_photos(bench):
    fifty = bench.write_csv("50", bench.some(50, read_labels(bench.test / "lfpw")))
    models = {
        "dlib, 500 training photos": bench.dlib(500)[0],
        "facefit, 50 LFPW test photos": bench.train(fifty)[0],
    }
    errors = (
        [name, f"{bench.error(bench.test / 'helen', model, boxes=True):.2f}"]
        for name, model in models.items()
    )
    return [["Trainer", "Error on Helen test, from its boxes"], *errors]


def new_schemes(bench):
    """600 photos each. Errors are in percent of the distance between the eyes' points, or outer corners."""
    mtfl, order = (
        bench.some(1200, read_labels(bench.data / "mtfl/points.csv")),
        np.random.default_rng(0).permutation(68),
    )
    corners = ",".join(str(order.tolist().index(corner)) for corner in (36, 45))
    schemes = {
        "MTFL's five points": (
            bench.write_csv("five", mtfl[::2]),
            bench.write_csv("five-test", mtfl[1::2]),
            "0,1",
        ),
        "68 points, shuffled": (
            bench.write_csv("shuffled", bench.some(600), order),
            bench.write_csv("shuffled-test", read_labels(bench.common), order),
            corners,
        ),
    }
    rows = [["Scheme", "`learned`", "`sift`"]]
    for name, (labels, test, unit) in schemes.items():
        models = (bench.train(labels, "--descriptor", descriptor)[0] for descriptor in ("learned", "sift"))
        rows.append([name, *(f"{bench.error(test, model, unit=unit):.2f}" for model in models)])
    return rows


def ten_times(bench):
    """The training set, linked to under ten sets of names."""
    folder, copies = bench.work / "copies", []
    folder.mkdir(exist_ok=True)
    for number, label in enumerate(10 * bench.labels):
        copies.append(replace(label, source=folder / f"{number}.jpg"))
        copies[-1].source.unlink(missing_ok=True)
        copies[-1].source.symlink_to(label.source)
    once = bench.train(bench.data / "300w/train", "--descriptor", "learned")[1]
    cost = bench.train(bench.write_csv("copies", copies))[1]
    targets = f"{at_most(cost.seconds, 10 * once.seconds, '.0f')} s; {at_most(cost.megabytes, 8000, ',')} MB"
    return [
        ["Labels", "Seconds", "CPU seconds", "Peak MB", "Targets"],
        [f"{len(bench.labels):,}", *cells(once), ""],
        [f"{len(copies):,}", *cells(cost), targets],
    ]


def cells(cost):
    return f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{cost.megabytes:,.0f}"


SECTIONS = {
    "whole": ("The whole command", whole),
    "dlib": ("Against dlib's trainer", against_dlib),
    "few": ("Few photos", few_photos),
    "schemes": ("Schemes that the descriptor never saw", new_schemes),
    "scale": ("Ten times the photos", ten_times),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with 300w and mtfl")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--work", type=Path, default=ROOT / "build/training", help="for models and caches")
    parser.add_argument("--env", type=Path, help="an environment that has dlib; by default one is made")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data.resolve(), options.work.resolve(), options.env)
    for name in options.only:
        title, run = SECTIONS[name]
        print(f"\n### {title}\n\n{markdown(run(bench))}", flush=True)


if __name__ == "__main__":
    main()
