"""A command's work as one task for each input, checked before anything is written."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from facefit.batch.boxes import Boxes
from facefit.batch.formats import ENDINGS, Output, names_folder
from facefit.batch.inputs import Input, Stamp
from facefit.batch.naming import output_names, source_cell
from facefit.batch.work import Task
from facefit.errors import FacefitError
from facefit.io.folders import DRAWN_MARK
from facefit.io.images.files import PHOTO_ENDINGS, WRITTEN_PHOTO_ENDINGS
from facefit.io.video.reader import VIDEO_ENDINGS


def plan(
    inputs: Sequence[Input], boxes: Sequence[Boxes | None], output: Output, draw: str | None, videos: bool
) -> list[Task]:
    names = output_names(inputs) if output.is_folder or draw else []
    tables = _tables(inputs, names, output, videos)
    drawings = [None] * len(inputs) if draw is None else _drawings(inputs, names, draw, videos)
    real = cache(os.path.realpath)
    tasks = []
    for item, its_boxes, table, drawing in zip(inputs, boxes, tables, drawings, strict=True):
        home = Path() if output.is_stream else (table or output.path or Path()).parent
        tasks.append(Task(item, source_cell(item, real(home)), its_boxes, table, drawing))
    return tasks


def spare_inputs(tasks: Sequence[Task], output: Output, others: Sequence[Path]) -> None:
    """Refuse a plan that would write over an input, or over one of the `others` that the command reads."""
    read = {stamp.identity for task in tasks for stamp in task.input.stamps}
    read.update(Stamp.of(path).identity for path in others)
    for path in (output.path, *(path for task in tasks for path in (task.table, task.drawing))):
        if path and path.is_file() and Stamp.of(path).identity in read:
            raise FacefitError(f"{path}: this is one of the inputs; choose another place for the output")


def set_drawings_apart(tasks: Sequence[Task], arguments: Sequence[str], draw: str) -> None:
    """Keep drawings that go inside an input folder from becoming the next run's inputs."""
    folder = Path(draw).resolve()
    searched = (Path(argument).resolve() for argument in arguments if Path(argument).is_dir())
    if tasks[0].drawing == Path(draw) or not any(folder.is_relative_to(top) for top in searched):
        return
    if any(task.input.path.resolve().is_relative_to(folder) for task in tasks):
        raise FacefitError(f"{draw}: this folder holds inputs; choose another for the drawings")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DRAWN_MARK).touch()


def _tables(
    inputs: Sequence[Input], names: Sequence[str], output: Output, videos: bool
) -> Sequence[Path | None]:
    """Each input's own table; None where its rows join the others' or go to a stream."""
    if output.path and output.is_folder:
        return [output.path / f"{name}{ENDINGS[output.format]}" for name in names]
    alone = len(inputs) == 1 and not output.is_stream
    if output.format == "pts" and (videos or not alone):
        raise FacefitError(".pts takes a file for each face, so give a folder: -o FOLDER --format pts")
    return [output.path if alone else None] * len(inputs)


def _drawings(
    inputs: Sequence[Input], names: Sequence[str], draw: str, videos: bool
) -> Sequence[Path | None]:
    path = Path(draw)
    if names_folder(draw) or path.suffix.lower() not in PHOTO_ENDINGS | VIDEO_ENDINGS:
        endings = [".mp4" if videos else _photo_ending(item) for item in inputs]
        return [path / f"{name}{ending}" for name, ending in zip(names, endings, strict=True)]
    if len(inputs) > 1:
        raise FacefitError(f"{path}: there are {len(inputs):,} inputs to draw, so give a folder")
    if path.suffix.lower() not in (endings := _written_endings(videos)):
        raise FacefitError(f"{path}: a drawing must end in {', '.join(endings)}, or in / for a folder")
    return [path]


def _photo_ending(item: Input) -> str:
    return item.name.suffix if item.name.suffix.lower() in WRITTEN_PHOTO_ENDINGS else ".jpg"


def _written_endings(videos: bool) -> list[str]:
    if not videos:
        return sorted(WRITTEN_PHOTO_ENDINGS)
    from facefit.io.video.writer import WRITTEN_VIDEO_ENDINGS

    return sorted(WRITTEN_VIDEO_ENDINGS)
