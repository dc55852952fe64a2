"""The work on one input. It may run in any thread, process or machine, and writes only drafts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from facefit.arrays import Floats
from facefit.batch.boxes import Boxes
from facefit.batch.formats import WRITERS
from facefit.batch.inputs import Input
from facefit.batch.jobs import Job
from facefit.errors import FacefitError
from facefit.io.atomic import draft_in, flush
from facefit.io.tables.label_writers import pts_files
from facefit.io.video.reader import source_name


class Task(NamedTuple):
    """One input and its outputs.

    source: what its rows call it.
    table: its own file of results. With none, its rows are kept as raw numbers, to be joined to the others'.
    """

    input: Input
    source: str
    boxes: Boxes | None
    table: Path | None
    drawing: Path | None


class Draft(NamedTuple):
    """A finished file and the place that it is to take."""

    file: Path
    place: Path


class Outcome(NamedTuple):
    """A video that breaks off, or an input that cannot be drawn, has both results and a problem.

    rows: raw, for a task without a table: a photo's themselves, or a file that holds a video's.
    """

    drafts: Sequence[Draft] = ()
    rows: bytes | Path = b""
    problem: str | None = None


class Bench(NamedTuple):
    """What all of a command's tasks share. `folder` is where drafts go."""

    job: Job
    format: str
    folder: Path


def work(
    bench: Bench, task: Task, advance: Callable[[float], None], stream: IO[bytes] | None = None
) -> Outcome:
    """Do a task. What is wrong with its input becomes the outcome's problem; a failure to write is raised.

    advance: is given shares of the task as they are done.
    stream: takes the table as it grows, in place of a draft.
    """
    left = 1.0

    def advance_within(share: float) -> None:  # A video's length is only an estimate.
        nonlocal left
        advance(min(share, left))
        left = max(left - share, 0)

    outcome = _attempt(bench, task, advance_within, stream)
    advance(left)
    return outcome


def _attempt(bench: Bench, task: Task, advance: Callable[[float], None], stream: IO[bytes] | None) -> Outcome:
    drawing = task.drawing and draft_in(bench.folder, task.drawing.suffix)
    faults: list[str] = []
    try:
        with closing(bench.job.rows(task.input.place, task.boxes, drawing, advance, faults.append)) as rows:
            written = _write(bench, task, chain([next(rows)], rows), stream)  # No file until there are rows.
    except FacefitError as error:
        written, faults = Outcome(), [str(error)]
    except OSError as error:
        if drawing and error.filename == str(drawing):
            error.filename = task.drawing
        raise
    except Exception as error:  # Whatever one file sets off in a library must not end a day's work.
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return Outcome(problem=f"{source_name(task.input.place)}: it could not be processed ({cause})")
    # The drawing takes its place last, so that a failure there does not cost the table.
    drawn = [Draft(drawing, task.drawing)] if drawing and task.drawing and drawing.exists() else []
    problem = "; ".join(faults).replace(f"{drawing}:", f"{task.drawing}:")
    return Outcome([*written.drafts, *drawn], written.rows, problem or None)


def _write(bench: Bench, task: Task, rows: Iterator[Floats], stream: IO[bytes] | None) -> Outcome:
    layout, blocks = bench.job.layout, ((task.source, block) for block in rows)
    if stream:
        WRITERS[bench.format](stream, layout, blocks)
        return Outcome()
    if not task.table and not layout.timed:
        return Outcome(rows=b"".join(block.tobytes() for block in rows))
    if task.table and bench.format == "pts":
        drafts = []
        for frame, number, text in pts_files(layout, blocks):
            place = _pts_place(task.table, task.input, frame if layout.timed else None, number)
            drafts.append(Draft(draft_in(bench.folder), place))
            drafts[-1].file.write_bytes(text)
        return Outcome(drafts)
    with (draft := draft_in(bench.folder)).open("wb") as file:
        if not task.table:
            file.writelines(block.tobytes() for block in rows)
            return Outcome(rows=draft)
        WRITERS[bench.format](file, layout, blocks)
    if layout.timed:  # For a photo, waiting for the disk would take longer than doing it again.
        flush(draft)
    return Outcome([Draft(draft, task.table)])


def _pts_place(table: Path, item: Input, frame: int | None, number: int) -> Path:
    """a.pts, then a.jpg_2.pts, since a_2.pts may be another photo's. For video, 300-VW's layout."""
    if frame is None:
        whole_name = table.stem.removesuffix(item.name.suffix) + item.name.suffix
        return table if number == 1 else table.with_name(f"{whole_name}_{number}.pts")
    clip = table.parent if table.stem == "vid" else table.with_suffix("")
    return clip / "annot" / (f"{frame:06}.pts" if number == 1 else f"{frame:06}_{number}.pts")
