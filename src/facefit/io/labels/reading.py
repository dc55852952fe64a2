"""Label files and folders of them, in any mix of formats."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from facefit import limits
from facefit.errors import FacefitError, explain
from facefit.io.labels.checks import valid_labels
from facefit.io.labels.coco import read_coco
from facefit.io.labels.imglab import read_imglab
from facefit.io.labels.label import Label
from facefit.io.labels.ljson import read_ljson
from facefit.io.labels.placeholders import without_placeholders
from facefit.io.labels.problems import NotLabels, Problems
from facefit.io.labels.pts import read_pts
from facefit.io.labels.sources import Sources, files_under
from facefit.io.labels.table import read_table

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

_READERS = {
    ".pts": read_pts,
    ".json": read_coco,
    ".xml": read_imglab,
    ".ljson": read_ljson,
    ".csv": read_table,
    ".tsv": read_table,
}
_KINDS = ", ".join(_READERS)


def read_labels(paths: Paths, excluded: Sequence[Path] = ()) -> list[Label]:
    """The labelled faces in label files, and in folders at any depth. All have the same number of points.

    Raises one error that lists the bad labels, each with its file and cause.
    excluded: files and folders to pass over where they lie inside a folder of `paths`.
    """
    given = as_paths(paths)
    sources, problems = Sources([path for path in given if path.is_dir()]), Problems()
    labels = valid_labels(_read(given, excluded, sources, problems), sources, problems)
    problems.raise_any()
    if not labels:
        raise FacefitError(f"{', '.join(map(str, given))}: no labelled faces found; facefit reads {_KINDS}")
    return labels


def read_points(path: Path, near: Sequence[Path]) -> list[Label]:
    """A tool's results in any label format, however wrong they are. near: the labels of the same pictures."""
    folders = [place if place.is_dir() else place.parent for place in near]
    problems = Problems()
    found = _read([path], (), Sources(folders), problems)
    problems.raise_any()
    return found


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]


def holds_labels(path: Path) -> bool:
    """Whether `path` is a folder, or has a label file's ending."""
    return path.suffix.lower() in _READERS or path.is_dir()


def _read(
    paths: Iterable[Path], excluded: Sequence[Path], sources: Sources, problems: Problems
) -> list[Label]:
    labels = []
    for path in paths:
        in_folder = path.is_dir()
        for file in _label_files(path, excluded, problems) if in_folder else [path]:
            with problems.at(file):
                try:
                    labels += _read_file(file, sources, problems)
                except NotLabels:
                    if not in_folder:
                        raise
    return without_placeholders(labels, problems)


def _label_files(folder: Path, excluded: Sequence[Path], problems: Problems) -> Iterator[Path]:
    real = folder.resolve()
    inside = [path for path in map(Path.resolve, excluded) if path != real and path.is_relative_to(real)]
    for file in files_under(folder, lambda error: problems.add(error.filename, explain(error))):
        if file.suffix.lower() in _READERS and not any(file.resolve().is_relative_to(p) for p in inside):
            yield file


def _read_file(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    size = path.stat().st_size
    if path.suffix.lower() not in _READERS or not path.is_file():
        raise NotLabels(f"not a label file; facefit reads {_KINDS}")
    if size == 0:
        raise FacefitError("the file is empty")
    if size > limits.MAX_LABEL_BYTES:
        raise FacefitError(f"the file is larger than the limit of {limits.MAX_LABEL_BYTES:,} bytes")
    return _READERS[path.suffix.lower()](path, sources, problems)
