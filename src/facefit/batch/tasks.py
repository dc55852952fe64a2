"""The work on one input. It may run in any thread, process or machine, and writes only in the workspace."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.batch.boxes import Boxes
from facefit.batch.clip_list import Clip
from facefit.batch.formats import WRITERS, Output
from facefit.batch.inputs import Input
from facefit.batch.jobs import Job, Pictures, Status
from facefit.batch.naming import PtsNames
from facefit.batch.stopping import Stopped
from facefit.errors import (
    OUT_OF_MEMORY,
    FacefitError,
    MissingRuntime,
    is_out_of_memory,
    naming_missing_runtime,
)
from facefit.io.atomic import draft_in, flush
from facefit.io.video.reader import source_name
from facefit.results.fields import Column
from facefit.results.label_writers import pts_files
from facefit.results.rows import Blocks
from facefit.results.table_writers import Columns

_BLOCK_ROWS = 256
_LABEL_NAME = "label.json"


class Task(NamedTuple):
    """One input and its outputs.

    source: what its rows call it.
    table: its own file of results. With none, its rows are kept as raw numbers, to be joined to the others'.
    crops: what the paths of its crops start with.
    key: changes with whatever could change the results.
    """

    input: Input
    source: str
    boxes: Boxes | None
    table: Path | None
    drawing: Path | None
    crops: Path | None
    key: str


class Draft(NamedTuple):
    """A finished file and the place that it is to take."""

    file: Path
    place: Path


class Outcome(NamedTuple):
    """A video that breaks off, or an input that cannot be drawn, has both results and a problem.

    tables: one file, or a .pts file for each face.
    pts_names: for each picture, with or without faces.
    rows: raw, for a photo without a table.
    clips: describe a video's `crops`, one for one.
    """

    tables: Sequence[Draft] = ()
    pts_names: Sequence[PtsNames] = ()
    rows: bytes = b""
    drawings: Sequence[Draft] = ()
    crops: Sequence[Draft] = ()
    clips: Sequence[Clip] = ()
    problem: str | None = None
    broke_off: bool = False
    failed: bool = False

    @property
    def is_whole(self) -> bool:
        return not (self.broke_off or self.failed)

    @classmethod
    def failure(cls, task: Task, cause: str) -> Outcome:
        return cls(problem=f"{source_name(task.input.place)}: {cause}", failed=True)


class SpoolLabel(NamedTuple):
    """What a video's raw rows mean, so that any later command can save them.

    table: the path of the table that they are for, from the output's folder. width: the numbers in a row.
    """

    source: str
    table: str
    width: int
    columns: Columns

    def write(self, folder: Path) -> None:
        (folder / _LABEL_NAME).write_text(json.dumps(self))

    @classmethod
    def read(cls, folder: Path) -> SpoolLabel | None:
        try:
            source, table, width, (columns, source_column) = json.loads((folder / _LABEL_NAME).read_text())
        except FileNotFoundError, ValueError:  # A run was killed before it wrote any rows.
            return None
        return cls(source, table, width, Columns([Column(*column) for column in columns], source_column))


class Context(NamedTuple):
    """What all of a command's tasks share. `drafts` and `videos` are folders of the workspace."""

    job: Job
    output: Output
    drafts: Path
    videos: Path

    @property
    def running(self) -> Path:
        """An empty file. Removing it asks every worker to stop, on any machine."""
        return self.drafts / "running"

    def stop(self) -> None:
        self.running.unlink(missing_ok=True)

    def is_stopped(self) -> bool:
        return not self.running.exists()

    def draft_table(self, blocks: Blocks, format: str, durable: bool = True) -> Path:
        with (draft := draft_in(self.drafts)).open("wb") as file:
            WRITERS[format](file, self.job.layout, blocks)
        if durable:
            flush(draft)
        return draft

    def spool(self, task: Task) -> Path | None:
        """The file of a video's raw rows so far."""
        return longest_file(self.videos / task.key, "rows") if self.job.tracks else None

    def drawn_video(self, task: Task) -> Path | None:
        return longest_file(self.videos / task.key, "drawing") if self.job.tracks else None


def longest_file(folder: Path, kind: str) -> Path | None:
    """Each attempt at a task has its own files, as a worker that Dask has given up on may still write."""
    size, path = max(((path.stat().st_size, path) for path in folder.glob(f"{kind}-*")), default=(0, None))
    return path if size else None


def run_task(
    context: Context, task: Task, advance: Callable[[float], None], stream: IO[bytes] | None = None
) -> Outcome:
    """What is wrong with the input becomes the outcome's problem; a failure to write is raised.

    advance: is given shares of the task as they are done.
    stream: takes the table as it grows, in place of a draft.
    """
    status = Status(advance, context.is_stopped)
    try:
        with naming_missing_runtime():
            outcome = _attempt(context, task, status, stream)
    except FacefitError as error:
        outcome = Outcome(problem=str(error), failed=True)
    except Exception as error:  # Whatever one file sets off in a library must not end a day's work.
        if is_out_of_memory(error):
            outcome = Outcome.failure(task, OUT_OF_MEMORY)
        elif isinstance(error, OSError | MissingRuntime | Stopped):
            raise
        else:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            outcome = Outcome.failure(task, f"it could not be processed ({cause})")
    status.advance(1)
    return outcome


def read_spool(path: Path, width: int) -> Iterator[Floats]:
    """Blocks of whole rows. A kill or a full disk may have cut the last row short."""
    row_bytes = 8 * width
    with path.open("rb") as file:
        while n_rows := len(block := file.read(row_bytes * _BLOCK_ROWS)) // row_bytes:
            yield np.frombuffer(block, count=n_rows * width).reshape(n_rows, width)
            if n_rows < _BLOCK_ROWS:
                return


def _attempt(context: Context, task: Task, status: Status, stream: IO[bytes] | None) -> Outcome:
    job, attempt, outcome = context.job, os.urandom(8).hex(), Outcome()
    folder = context.videos / task.key if job.tracks else context.drafts
    drawing = task.drawing and folder / f"drawing-{attempt}{task.drawing.suffix}"
    crops = task.crops and folder / f"crop-{attempt}"
    if job.tracks:
        folder.mkdir(exist_ok=True)
        if context.is_stopped():
            raise Stopped
    try:
        with closing(job.rows(task.input.place, task.boxes, Pictures(drawing, crops), status)) as blocks:
            rows: Iterator[Floats] = chain([next(blocks)], blocks)  # No file is begun until there are rows.
            if stream:
                WRITERS[context.output.format](stream, job.layout, ((task.source, block) for block in rows))
            elif job.tracks:
                _label(context, task).write(folder)
                rows = _spooled(rows, folder / f"rows-{attempt}", job.layout.width, durable=not task.table)
            elif not task.table:
                outcome = Outcome(rows=b"".join(block.tobytes() for block in rows))
    except OSError as error:
        if drawing and error.filename == str(drawing):
            error.filename = task.drawing
        raise
    if status.stopped and not task.input.is_live:  # For a camera or stream, that is the usual end.
        raise Stopped
    if task.table:
        outcome = _write_table(context, task, task.table, rows)
    problems = "; ".join(status.problems).replace(f"{drawing}:", f"{task.drawing}:")
    return outcome._replace(
        drawings=[Draft(drawing, task.drawing)] if drawing and task.drawing and drawing.exists() else [],
        crops=[
            Draft(file, Path(f"{task.crops}{str(file).removeprefix(str(crops))}")) for file in status.crops
        ],
        clips=status.clips,
        problem=problems.replace(f"{crops}_", f"{task.crops}_") or None,
        broke_off=status.broke_off,
    )


def _label(context: Context, task: Task) -> SpoolLabel:
    layout, output = context.job.layout, context.output
    table = (task.table or output.path or Path()).relative_to(output.folder)
    return SpoolLabel(task.source, str(table), layout.width, Columns(layout.columns, layout.source_column))


def _spooled(rows: Iterator[Floats], path: Path, width: int, durable: bool) -> Iterator[Floats]:
    """Write all the rows, each block at once so that it outlives this process, and then read them back."""
    with path.open("wb") as file:
        for block in rows:
            file.write(block.tobytes())
            file.flush()
    if durable:
        flush(path)
    return read_spool(path, width)


def _write_table(context: Context, task: Task, table: Path, rows: Iterator[Floats]) -> Outcome:
    layout, blocks = context.job.layout, ((task.source, block) for block in rows)
    if context.output.format == "pts":
        drafts, pts_names = [], []
        for frame, texts in pts_files(layout, blocks):
            pts_names.append(names := PtsNames.of(table, task.input, frame if layout.timed else None))
            for number, text in enumerate(texts, 1):
                drafts.append(Draft(draft_in(context.drafts), names.path(number)))
                drafts[-1].file.write_bytes(text)
        return Outcome(drafts, pts_names)
    # For a photo, waiting for the disk would take longer than doing it again.
    return Outcome([Draft(context.draft_table(blocks, context.output.format, durable=layout.timed), table)])
