"""An evaluation as one HTML page that needs no other file, and runs no script."""

import os
from collections.abc import Sequence
from datetime import date
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np

from facefit.arrays import Floats, Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.evaluation import charts, measures
from facefit.evaluation.cases import crop_faces, draw_case, worst_cases
from facefit.evaluation.matching import points_of
from facefit.evaluation.protocol import Protocol
from facefit.evaluation.scores import Score, as_text, notes, plural, summary
from facefit.io.atomic import replacing
from facefit.io.labels import Label
from facefit.version import __version__

_N_FITS, _N_MISSES = 8, 4
_MAX_GROUPS = 200
_MAX_NAMED = 3  # Of the files and folders of labels.


def check_report_path(path: Path) -> None:
    """The ending keeps a report from ever replacing labels, photos or a model."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise FacefitError(f"{path}: the report must be a file whose name ends in .html")


def write_report(
    path: Path,
    labels: Sequence[Label],
    scores: Sequence[Score],
    protocol: Protocol,
    data: Sequence[Path],
    day: date,
) -> None:
    check_report_path(path)
    names = _short_names(labels)
    header, *rows = summary(labels, scores, protocol)
    page = Template((resources.files("facefit.evaluation") / "report.html").read_text("utf-8")).substitute(
        data=escape(_name_data(data)),
        day=day.isoformat(),
        notes=escape(" ".join(notes(labels, protocol))),
        summary=_table(
            header,
            [[_key(number, row[0]), *map(escape, row[1:])] for number, row in enumerate(rows)],
            "summary",
        ),
        bound=f"{protocol.bound:g}",
        legend="".join(_key(number, score.name) for number, score in enumerate(scores)),
        curves=charts.error_curves(scores, protocol.bound),
        groups=_groups(labels, names, scores),
        landmarks=charts.landmark_errors(scores, protocol.points),
        maps=_maps(labels, scores, protocol),
        cases=_cases(labels, names, scores, protocol.bound),
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "replace")


def _key(number: int, name: str) -> str:
    return f'<span class="key {charts.colour(number)}">{escape(name)}</span>'


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], kind: str) -> str:
    """The header is text, and the cells are HTML. Each cell names its column, for a narrow screen to show."""
    names = [escape(name) for name in header]
    head = "".join(f"<th>{name}</th>" for name in names)
    lines = ("".join(map('<td data-name="{}">{}</td>'.format, names, row, strict=False)) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="card"><table class="{kind}"><thead><tr>{head}</tr></thead>{body}</table></div>'


def _name_data(data: Sequence[Path]) -> str:
    """As they were given, unless that is only dots."""
    names = [
        path.resolve().name if path.name in ("", "..") else path.as_posix() for path in data[:_MAX_NAMED]
    ]
    return ", ".join(names) + (f" and {len(data) - _MAX_NAMED:,} more" if len(data) > _MAX_NAMED else "")


def _short_names(labels: Sequence[Label]) -> list[Path]:
    """Each face's photo or clip, below the folder that holds them all."""
    sources = [label.source.absolute() for label in labels]
    drives = {source.anchor for source in sources}
    root = os.path.commonpath({source.parent for source in sources}) if len(drives) == 1 else None
    return [source.relative_to(root) if root else source for source in sources]


def _groups(labels: Sequence[Label], names: Sequence[Path], scores: Sequence[Score]) -> str:
    groups: dict[str, list[int]] = {}
    for index, (label, name) in enumerate(zip(labels, names, strict=True)):
        groups.setdefault((name if label.frame else name.parent).as_posix(), []).append(index)
    if not 2 <= len(groups) <= _MAX_GROUPS:
        return ""
    header = ["Folder or clip", "Faces", *(score.name for score in scores)]
    rows = [
        [
            escape(name),
            f"{len(faces):,}",
            *(as_text(float(measures.capped(s.errors[faces]).mean())) for s in scores),
        ]
        for name, faces in groups.items()
    ]
    return "<h2>Mean error by folder or clip</h2>" + _table(header, rows, "groups")


def _maps(labels: Sequence[Label], scores: Sequence[Score], protocol: Protocol) -> str:
    counted = list(protocol.points)
    shape = _typical_shape(to_points(points_of(labels)), protocol.lengths)[counted]
    return "".join(
        f"<figure>{charts.landmark_map(shape, counted, score.point_errors / 100, number)}"
        f"<figcaption>{_key(number, score.name)}</figcaption></figure>"
        for number, score in enumerate(scores)
    )


def _typical_shape(shapes: Points, lengths: Floats) -> Points:
    """The mean of the faces that have the most points labelled, each centred and measured in its own unit."""
    counts = np.isfinite(shapes).sum(axis=1)
    centred = (shapes - np.nanmean(shapes, axis=1, keepdims=True)) / lengths[:, None]
    return measures.known_mean(to_pairs(centred[counts == counts.max()]), axis=0) @ (1, 1j)


def _cases(labels: Sequence[Label], names: Sequence[Path], scores: Sequence[Score], bound: float) -> str:
    chosen = [worst_cases(labels, score.errors, _N_FITS, _N_MISSES) for score in scores]
    crops = crop_faces([labels[index] for index in sorted(set().union(*chosen))])
    parts = []
    for number, (score, indices) in enumerate(zip(scores, chosen, strict=True)):
        parts.append(f"<h3>{_key(number, score.name)}</h3><p>{_count_failures(score, indices, bound)}</p>")
        parts.append('<div class="cases">')
        for index in indices:
            label, error = labels[index], score.errors[index]
            name = names[index].as_posix() + (f", frame {label.frame}" if label.frame else "")
            caption = f"<b>{'Missed' if np.isnan(error) else as_text(error)}</b> {escape(name)}"
            picture = draw_case(crops[label], label.points, score.points[index])
            parts.append(f"<figure>{picture}<figcaption>{caption}</figcaption></figure>")
        parts.append("</div>")
    return "".join(parts)


def _count_failures(score: Score, shown: Sequence[int], bound: float) -> str:
    failed = measures.failed(score.errors, bound)
    n_failed, n_shown = int(failed.sum()), int(failed[list(shown)].sum())
    if not n_failed:
        return "No face failed. These have the largest errors."
    kinds = f"{n_failed - score.n_missed:,} with an error over {bound:g}, and {score.n_missed:,} missed"
    rest = f"Shown here: {n_shown}. Not shown: {n_failed - n_shown:,}"
    return f"{plural(n_failed, 'face')} failed: {kinds}. {rest}."
