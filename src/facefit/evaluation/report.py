"""An evaluation as one HTML page that needs no other file, and runs no script."""

from collections.abc import Sequence
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np

from facefit.arrays import Floats, Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.evaluation import charts, measures
from facefit.evaluation.cases import cut_out, draw_case, worst
from facefit.evaluation.matching import points_of
from facefit.evaluation.results import Evaluation, as_text
from facefit.io.atomic import replacing
from facefit.version import __version__

_N_FITS, _N_MISSES = 8, 4
_MOST_GROUPS = 200


def check_report_path(path: Path) -> None:
    """The ending keeps a report from ever replacing labels, photos or a model."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise FacefitError(f"{path}: the report must be a file whose name ends in .html")


def save_report(evaluation: Evaluation, path: Path) -> None:
    check_report_path(path)
    scores, yardstick = evaluation.scores, evaluation.yardstick
    header, *rows = evaluation.table()
    page = Template((resources.files("facefit.evaluation") / "report.html").read_text("utf-8")).substitute(
        notes=escape(" ".join(evaluation.notes())),
        summary=_table(
            [escape(cell) for cell in header],
            [[_key(number, row[0]), *map(escape, row[1:])] for number, row in enumerate(rows)],
            "summary",
        ),
        bound=f"{yardstick.bound:g}",
        legend="".join(_key(number, score.name) for number, score in enumerate(scores)),
        curves=charts.error_curves(scores, yardstick.bound),
        groups=_groups(evaluation),
        landmarks=charts.landmark_errors(scores, yardstick.points),
        maps=_maps(evaluation),
        cases=_cases(evaluation),
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "replace")


def _key(number: int, name: str) -> str:
    return f'<span class="key {charts.colour(number)}">{escape(name)}</span>'


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], kind: str) -> str:
    """The cells are HTML already."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="card"><table class="{kind}"><tr>{head}</tr>{body}</table></div>'


def _groups(evaluation: Evaluation) -> str:
    groups, scores = evaluation.groups(), evaluation.scores
    if not 2 <= len(groups) <= _MOST_GROUPS:
        return ""
    header = ["Folder or clip", "Faces", *(_key(number, score.name) for number, score in enumerate(scores))]
    rows = [
        [escape(name), f"{len(faces):,}", *(as_text(measures.capped(s.errors[faces]).mean()) for s in scores)]
        for name, faces in groups.items()
    ]
    return "<h2>Mean error by folder or clip</h2>" + _table(header, rows, "groups")


def _maps(evaluation: Evaluation) -> str:
    counted = evaluation.yardstick.points
    shape = _typical_shape(to_points(points_of(evaluation.labels)), evaluation.yardstick.lengths)[
        list(counted)
    ]
    return "".join(
        f"<figure>{charts.landmark_map(shape, counted, score.point_errors / 100, number)}"
        f"<figcaption>{_key(number, score.name)}</figcaption></figure>"
        for number, score in enumerate(evaluation.scores)
    )


def _typical_shape(shapes: Points, lengths: Floats) -> Points:
    """The mean of the faces that have the most points labelled, each centred and measured in its own unit."""
    counts = np.isfinite(shapes).sum(axis=1)
    centred = (shapes - np.nanmean(shapes, axis=1, keepdims=True)) / lengths[:, None]
    return measures.known_mean(to_pairs(centred[counts == counts.max()]), axis=0) @ (1, 1j)


def _cases(evaluation: Evaluation) -> str:
    labels = evaluation.labels
    chosen = [worst(labels, score.errors, _N_FITS, _N_MISSES) for score in evaluation.scores]
    cuts = cut_out([labels[index] for index in sorted(set().union(*chosen))])
    parts = []
    for number, (score, indices) in enumerate(zip(evaluation.scores, chosen, strict=True)):
        parts.append(f'<h3>{_key(number, score.name)}</h3><div class="cases">')
        for index in indices:
            label, error = labels[index], score.errors[index]
            name = evaluation.names[index].as_posix() + (f", frame {label.frame}" if label.frame else "")
            caption = f"<b>{'Missed' if np.isnan(error) else as_text(error)}</b> {escape(name)}"
            picture = draw_case(cuts[label], label.points, score.points[index])
            parts.append(f"<figure>{picture}<figcaption>{caption}</figcaption></figure>")
        parts.append("</div>")
    return "".join(parts)
