"""The outcome of an evaluation: every face's error, and the field's summaries of them."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Integers
from facefit.evaluation import measures
from facefit.evaluation.matching import points_of, successive
from facefit.evaluation.protocol import Yardstick
from facefit.io.labels import Label


class Entry(NamedTuple):
    """One model's points, in the labels' order: (n_faces, n_points, 2), with NaN for a miss."""

    name: str
    start: str
    points: Floats


@dataclass(frozen=True, eq=False)
class Score:
    """How one model did. Errors are in percent of the evaluation's unit.

    mean: a miss, or an error over 20, counts as 20.
    mean_found: over the faces that were found, however large their errors, as papers give it.
    median: a miss counts as worse than any fit.
    auc: the area under the cumulative error curve up to the bound, from 0 to 1.
    failure_rate: the share of faces that were missed, or have an error over the bound.
    jitter: the mean change of a point's error vector from one frame to the next; NaN without clips.
    points: (n_faces, n_points, 2), the fits. errors: (n_faces,). Both are NaN for a miss.
    point_errors: (n_counted,), each point's mean error over the faces that were found, at most 20 for each.
    """

    name: str
    start: str
    mean: float
    mean_found: float
    median: float
    auc: float
    failure_rate: float
    n_missed: int
    jitter: float
    points: Floats = field(repr=False)
    errors: Floats = field(repr=False)
    point_errors: Floats = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A `Score` for each model, in the order given: `evaluation[0]`, or by name, `evaluation["default"]`.

    labels: the faces that were scored, in the order of each score's `errors`.
    n_left_out: faces that were not, because the points that give their unit are unlabelled.
    """

    labels: list[Label]
    scores: list[Score]
    yardstick: Yardstick
    n_left_out: int

    @classmethod
    def of(cls, labels: Sequence[Label], yardstick: Yardstick, entries: Sequence[Entry]) -> "Evaluation":
        scorable = np.flatnonzero(np.isfinite(yardstick.lengths))
        kept = [labels[index] for index in scorable.tolist()]
        yardstick = replace(yardstick, lengths=yardstick.lengths[scorable])
        truth, pairs = points_of(kept), successive(kept)
        scores = [
            _score(entry._replace(points=entry.points[scorable]), truth, pairs, yardstick)
            for entry in entries
        ]
        return cls(kept, scores, yardstick, len(labels) - len(kept))

    def __getitem__(self, key: int | str) -> Score:
        return {score.name: score for score in self.scores}[key] if isinstance(key, str) else self.scores[key]

    def __repr__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join((str.ljust if i < 2 else str.rjust)(cell, widths[i]) for i, cell in enumerate(row))
            for row in rows
        ]
        return "\n".join([*lines, "", *self.notes()])

    def table(self) -> list[list[str]]:
        """The summary as text: a header, then a row for each model."""
        bound = f"{self.yardstick.bound:g}"
        header = ["Model", "Start", "Mean", "If found", "Median", f"AUC@{bound}", f"Failed@{bound}", "Missed"]
        rows = [[*header, "Jitter"]] + [
            [
                *(score.name, score.start, *map(as_text, (score.mean, score.mean_found, score.median))),
                *(
                    f"{score.auc:.3f}",
                    f"{score.failure_rate:.1%}",
                    f"{score.n_missed:,}",
                    as_text(score.jitter),
                ),
            ]
            for score in self.scores
        ]
        has_clips = any(label.frame for label in self.labels)
        return rows if has_clips else [row[:-1] for row in rows]

    def notes(self) -> list[str]:
        """What the table's figures are of."""
        pictures = {(label.source, label.frame) for label in self.labels}
        clips = {source for source, frame in pictures if frame}
        n_photos = sum(frame is None for _, frame in pictures)
        places = [_count(n_photos, "photo")] * (n_photos > 0) + [_count(len(clips), "clip")] * bool(clips)
        faces, points = _count(len(self.labels), "face"), _count(len(self.yardstick.points), "point")
        notes = [
            f"{faces} in {' and '.join(places)}, {points}.",
            f"Errors are in percent of {self.yardstick.unit}.",
            f"In the mean, a miss or an error over {measures.WORST:g} counts as {measures.WORST:g}.",
        ]
        if self.n_left_out:
            notes.append(f"Left out, with the points for that unlabelled: {_count(self.n_left_out, 'face')}.")
        return notes

    @cached_property
    def names(self) -> list[Path]:
        """Each face's photo or clip, below the folder that holds them all."""
        sources = [label.source.absolute() for label in self.labels]
        drives = {source.anchor for source in sources}
        root = os.path.commonpath({source.parent for source in sources}) if len(drives) == 1 else None
        return [source.relative_to(root) if root else source for source in sources]

    def groups(self) -> dict[str, Integers]:
        """The faces' indices, by their photos' folder or by their clip."""
        groups: dict[str, list[int]] = {}
        for index, (label, name) in enumerate(zip(self.labels, self.names, strict=True)):
            groups.setdefault((name if label.frame else name.parent).as_posix(), []).append(index)
        return {name: np.array(indices) for name, indices in groups.items()}

    def save_report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page, with error curves, error by landmark and the worst cases."""
        from facefit.evaluation.report import save_report

        save_report(self, Path(path))


def as_text(value: float) -> str:
    return f"{value:.2f}" if math.isfinite(value) else "-"


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def _score(entry: Entry, truth: Floats, pairs: Integers, yardstick: Yardstick) -> Score:
    fitted, truth = entry.points[:, yardstick.points], truth[:, yardstick.points]
    lacking = (np.isnan(fitted) & ~np.isnan(truth)).any(axis=(1, 2), keepdims=True)
    fitted = np.where(lacking, np.nan, fitted)
    offsets = measures.offsets(fitted, truth, yardstick.lengths)
    errors = measures.errors(fitted, truth, yardstick.lengths)
    return Score(
        name=entry.name,
        start=entry.start,
        mean=float(measures.capped(errors).mean()),
        mean_found=float(measures.known_mean(errors)),
        median=float(np.median(np.where(np.isnan(errors), np.inf, errors))),
        auc=measures.area_under_curve(errors, yardstick.bound),
        failure_rate=measures.failure_rate(errors, yardstick.bound),
        n_missed=int(np.isnan(errors).sum()),
        jitter=measures.jitter(offsets[pairs[:, 0]], offsets[pairs[:, 1]]),
        points=entry.points,
        errors=errors,
        point_errors=measures.known_mean(
            np.minimum(np.linalg.norm(offsets, axis=-1), measures.WORST), axis=0
        ),
    )
