"""An `align` or `track` command as one task for each input, checked before anything is written."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from facefit.batch.boxes import Boxes, boxes_for
from facefit.batch.clip_list import CLIP_LIST, check_clips
from facefit.batch.crops import existing_crops, stem_of
from facefit.batch.formats import ENDINGS, Output, names_folder
from facefit.batch.inputs import Input, Stamp, find_inputs, full_path
from facefit.batch.jobs import Job
from facefit.batch.naming import PtsNames, digest, face_stem, output_names, source_cell, with_tail
from facefit.batch.tasks import Task
from facefit.errors import FacefitError
from facefit.io.atomic import is_held_open
from facefit.io.folders import DRAWN_MARK
from facefit.io.images.files import PHOTO_ENDINGS, WRITTEN_PHOTO_ENDINGS
from facefit.io.video.reader import VIDEO_ENDINGS, source_name
from facefit.version import __version__


class Reporter(Protocol):
    n_problems: int

    def note(self, message: str) -> None:
        """Something worth knowing, which is no failure."""

    def report(self, problem: str) -> None:
        """An input that could not be done, or not all of it."""

    def show(self, done: float, total: int | None) -> None:
        """How many inputs are done, counting shares of a video."""


@dataclass(frozen=True)
class Command:
    """n_processes: None for one on each core. cluster: a Dask scheduler's address."""

    arguments: Sequence[str]
    job: Job
    output: Output
    draw: str | None = None
    boxes: Path | None = None
    n_processes: int | None = None
    cluster: str | None = None
    overwrite: bool = False
    crops: str | None = None

    @property
    def named(self) -> set[Path]:
        """The outputs whose names the user typed, as against those that facefit derives."""
        return {Path(name) for name in (self.output.path, self.draw) if name}

    @property
    def clip_list(self) -> Path | None:
        return Path(self.crops, CLIP_LIST) if self.crops and self.job.tracks else None


def plan(command: Command, reporter: Reporter) -> list[Task]:
    """No tasks if no input can be found. Whatever is wrong with one is reported."""
    job = command.job
    if job.layout.measures and command.output.format == "pts":
        raise FacefitError(".pts holds only the points, so --measure needs another format")
    inputs = find_inputs(command.arguments, job.tracks, reporter.report)
    if not inputs:
        return []
    boxes: Sequence[Boxes | None] = [None] * len(inputs)
    if command.boxes:
        boxes = boxes_for([item.path for item in inputs], command.boxes, reporter.report, reporter.note)
    tasks = _tasks(command, inputs, boxes, alone=len(inputs) == 1 and not reporter.n_problems)
    _check_crops(command, tasks)
    _check_outputs(command, tasks)
    if job.needs_boxes and not command.boxes:
        remedy = "give boxes to Tracker.update in Python" if job.tracks else "give them with --boxes"
        reporter.note(f"this model learned from its labels' boxes; if the face detector finds none, {remedy}")
    if command.draw and tasks[0].drawing != Path(command.draw):
        _mark_folder(tasks, command.arguments, command.draw, "drawings")
    if command.crops:
        _mark_folder(tasks, command.arguments, command.crops, "crops")
    return tasks


def _tasks(
    command: Command, inputs: Sequence[Input], boxes: Sequence[Boxes | None], alone: bool
) -> list[Task]:
    """alone: the command has one input, and not just one that could be found."""
    job, output, draw = command.job, command.output, command.draw
    settings = digest((__version__, job, output.format))
    names = output_names(inputs) if output.is_folder or draw or command.crops else []
    tables: Sequence[Path | None] = [output.path if alone and not output.is_stream else None] * len(inputs)
    if output.path and output.is_folder:
        tables = [with_tail(output.path / name, ENDINGS[output.format]) for name in names]
    elif output.format == "pts" and (job.tracks or not tables[0]):
        raise FacefitError(".pts takes a file for each face, so give a folder: -o FOLDER --format pts")
    drawings = [None] * len(inputs) if draw is None else _drawings(inputs, names, draw, job.tracks)
    crops: Sequence[Path | None] = [None] * len(inputs)
    if command.crops:
        crops = [face_stem(Path(command.crops, name + _range_mark(job))) for name in names]
    real = cache(os.path.realpath)
    tasks = []
    for item, its_boxes, table, drawing, stem in zip(inputs, boxes, tables, drawings, crops, strict=True):
        home = Path() if output.is_stream else (table or output.path or Path()).parent
        fields = source_cell(item, real(home)), its_boxes, table, drawing, stem
        # A file's identity is left out, as a restart may renumber the disks. A pipe's times mean nothing.
        stamps = [(stamp.size, stamp.times) for stamp in item.stamps if stamp.size]
        place = source_name(item.place) if item.is_live else full_path(item.place)
        tasks.append(Task(item, *fields, digest((settings, place, stamps, fields))))
    return tasks


def _range_mark(job: Job) -> str:
    """_10-20s, which keeps the crops of that part of a video apart from those of other parts."""
    if not job.picks or not (job.picks.start or job.picks.end):
        return ""
    start, end = job.picks.start or 0, job.picks.end
    return f"_{start:.10g}-{end:.10g}s" if end else f"_from{start:.10g}s"


def _check_outputs(command: Command, tasks: Sequence[Task]) -> None:
    """Refuse a plan that would write over an input, the box file, the model, or a file that is held open."""
    read = {stamp.identity for task in tasks for stamp in task.input.stamps}
    if command.boxes:
        read.add(Stamp.of(command.boxes).identity)
    if not isinstance(command.job.model, str):
        read.add(command.job.model[1].identity)
    outputs = [command.output.path, command.clip_list]
    outputs += [path for task in tasks for path in (task.table, task.drawing)]
    for path in (*outputs, *(path for paths in _existing_crops(command, tasks) for path in paths)):
        if not path or not path.is_file():
            continue
        if Stamp.of(path).identity in read:
            raise FacefitError(f"{path}: this is one of the inputs; choose another place for the output")
        if is_held_open(path):
            raise FacefitError(f"{path}: it is open in another program; close it, and run this again")


def _check_crops(command: Command, tasks: Sequence[Task]) -> None:
    if not command.crops:
        return
    if Path(command.crops).exists() and not Path(command.crops).is_dir():
        raise FacefitError(f"{command.crops}: --crops takes a folder, and this is a file")
    stems = {os.path.realpath(task.crops or "") for task in tasks}
    for drawing in (task.drawing for task in tasks if task.drawing):
        if (stem := stem_of(drawing, command.job.tracks)) and os.path.realpath(stem) in stems:
            raise FacefitError(f"{drawing}: a crop may get this name; give --draw and --crops a folder each")
    if command.clip_list:
        tables = filter(None, [command.output.path, *(task.table for task in tasks)])
        if os.path.realpath(command.clip_list) in map(os.path.realpath, tables):
            raise FacefitError(f"{command.clip_list}: this is the crops' list; give the table another name")
        check_clips(command.clip_list, command.overwrite)


def _existing_crops(command: Command, tasks: Sequence[Task]) -> list[list[Path]]:
    """For each task, the files that have names of its crops."""
    found, videos = cache(existing_crops), command.job.tracks
    return [found(task.crops.parent, videos).get(task.crops.name, []) if task.crops else [] for task in tasks]


def check_existing(command: Command, videos: Sequence[Task], note: Callable[[str], None]) -> None:
    """Results that differ from a file in their place are dropped, so say so before hours go into them."""
    existing, named = [], command.named
    for task, crops in zip(videos, _existing_crops(command, videos), strict=True):
        table = task.table
        if table and command.output.format == "pts":
            table = PtsNames.of(table, task.input, 1).first.parent
        paths = [
            path for path in (table, task.drawing, *crops) if path and path not in named and path.exists()
        ]
        if paths and not task.input.is_repeatable:
            raise FacefitError(f"{paths[0]}: it exists; choose another place, or give --overwrite")
        existing += paths
    if existing:
        others = f", like {len(existing) - 1:,} more," if len(existing) > 1 else ""
        note(f"{existing[0]}{others} exists already, and will not be changed without --overwrite")


def _mark_folder(tasks: Sequence[Task], arguments: Sequence[str], name: str, what: str) -> None:
    """Keep pictures that go inside an input folder from becoming the next run's inputs."""
    folder = Path(name).resolve()
    searched = (Path(argument).resolve() for argument in arguments if Path(argument).is_dir())
    if not any(folder.is_relative_to(top) for top in searched):
        return
    if any(task.input.path.resolve().is_relative_to(folder) for task in tasks):
        raise FacefitError(f"{name}: this folder holds inputs; choose another for the {what}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DRAWN_MARK).touch()


def _drawings(
    inputs: Sequence[Input], names: Sequence[str], draw: str, videos: bool
) -> Sequence[Path | None]:
    path = Path(draw)
    if names_folder(draw) or path.suffix.lower() not in PHOTO_ENDINGS | VIDEO_ENDINGS:
        endings = [".mp4" if videos else _photo_ending(item) for item in inputs]
        return [with_tail(path / name, ending) for name, ending in zip(names, endings, strict=True)]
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
