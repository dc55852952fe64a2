"""Every face's error, the field's summaries of them, and those as a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from facefit.arrays import Floats, Integers
from facefit.evaluation import measures
from facefit.evaluation.matching import Predictions
from facefit.evaluation.protocol import Protocol
from facefit.io.labels import Label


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


def score(predictions: Predictions, truth: Floats, pairs: Integers, protocol: Protocol) -> Score:
    """truth: the protocol's faces, (n_faces, n_points, 2). pairs: those of them that are `successive`."""
    points = predictions.points[protocol.faces]
    fitted, truth = points[:, protocol.points], truth[:, protocol.points]
    lacking = (np.isnan(fitted) & ~np.isnan(truth)).any(axis=(1, 2), keepdims=True)
    fitted = np.where(lacking, np.nan, fitted)
    offsets = measures.offsets(fitted, truth, protocol.lengths)
    errors = measures.errors(fitted, truth, protocol.lengths)
    distances = np.minimum(np.linalg.norm(offsets, axis=-1), measures.WORST)
    return Score(
        name=predictions.name,
        start=predictions.start,
        mean=float(measures.capped(errors).mean()),
        mean_found=float(measures.known_mean(errors)),
        median=float(np.median(np.where(np.isnan(errors), np.inf, errors))),
        auc=measures.area_under_curve(errors, protocol.bound),
        failure_rate=measures.failure_rate(errors, protocol.bound),
        n_missed=int(np.isnan(errors).sum()),
        jitter=measures.jitter(offsets[pairs[:, 0]], offsets[pairs[:, 1]]),
        points=points,
        errors=errors,
        point_errors=measures.known_mean(distances, axis=0),
    )


def summary(labels: Sequence[Label], scores: Sequence[Score], protocol: Protocol) -> list[list[str]]:
    """A header, then a row of text for each model."""
    bound, has_clips = f"{protocol.bound:g}", any(label.frame for label in labels)
    header = ["Model", "Start", "Mean", "If found", "Median", f"AUC@{bound}", f"Failed@{bound}", "Missed"]
    rows = [header + ["Jitter"] * has_clips]
    for one in scores:
        errors = map(as_text, (one.mean, one.mean_found, one.median))
        row = [one.name, one.start, *errors, f"{one.auc:.3f}", f"{one.failure_rate:.1%}", f"{one.n_missed:,}"]
        rows.append(row + [as_text(one.jitter)] * has_clips)
    return rows


def notes(labels: Sequence[Label], protocol: Protocol) -> list[str]:
    """What the summary's figures are of."""
    n_photos = len({label.source for label in labels if not label.frame})
    n_clips = len({label.source for label in labels if label.frame})
    places = " and ".join(plural(n, noun) for n, noun in ((n_photos, "photo"), (n_clips, "clip")) if n)
    lines = [
        f"{plural(len(labels), 'face')} in {places}, {plural(len(protocol.points), 'point')}.",
        f"Errors are in percent of {protocol.unit}.",
        f"In the mean, a miss or an error over {measures.WORST:g} counts as {measures.WORST:g}.",
    ]
    if protocol.n_left_out:
        lines.append(
            f"Left out, for want of labels that give the unit: {plural(protocol.n_left_out, 'face')}."
        )
    return lines


def as_text(value: float) -> str:
    return f"{value:.2f}" if math.isfinite(value) else "-"


def plural(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
