"""A whole `align` or `track` command."""

import os
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Protocol

from facefit.arrays import Floats
from facefit.batch.boxes import Boxes, boxes_for
from facefit.batch.formats import WRITERS, Output
from facefit.batch.inputs import find_inputs
from facefit.batch.jobs import Job
from facefit.batch.plan import plan, set_drawings_apart, spare_inputs
from facefit.batch.work import Bench, Outcome, Task, work
from facefit.batch.workspace import PREFIX, Workspace, workspace
from facefit.errors import FacefitError
from facefit.io.atomic import draft_in, flush, put

# A photo's cost is reckoned as its bytes plus this many. A batch is about 50 ms of work.
_PHOTO_BYTES, _BATCH_BYTES = 100_000, 2_500_000
# Starting processes pays from this many batches of photos.
_FEWEST_BATCHES = 4


class Watcher(Protocol):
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


def run(command: Command, watcher: Watcher) -> None:
    """Bad inputs are reported, and the rest go on. A fault that would hit them all is raised."""
    tasks, output = _tasks(command, watcher), command.output
    if not tasks:
        return
    try:
        with workspace(command.job, output, command.arguments, command.cluster is not None) as space:
            _Run(command, tasks, space, watcher).finish()
    except BrokenPipeError:
        raise
    except OSError as error:
        name = error.filename
        if not name or PREFIX in str(name):  # Name the output, not its draft.
            name = output.path or "standard output"
        raise FacefitError(f"{name}: {error.strerror or error}") from error


def _tasks(command: Command, watcher: Watcher) -> list[Task]:
    job, videos = command.job, command.job.picks is not None
    inputs = find_inputs(command.arguments, videos, watcher.report)
    if not inputs:
        return []
    boxes: Sequence[Boxes | None] = [None] * len(inputs)
    others = [] if isinstance(job.model, str) else [job.model[0]]
    if command.boxes:
        boxes = boxes_for([item.path for item in inputs], command.boxes, watcher.report, watcher.note)
        others.append(command.boxes)
    tasks = plan(inputs, boxes, command.output, command.draw, videos)
    spare_inputs(tasks, command.output, others)
    if command.draw:
        set_drawings_apart(tasks, command.arguments, command.draw)
    return tasks


class _Run:
    def __init__(self, command: Command, tasks: list[Task], space: Workspace, watcher: Watcher) -> None:
        self.command, self.output, self.tasks = command, command.output, tasks
        self.space, self.watcher = space, watcher
        self.bench = Bench(command.job, command.output.format, space.drafts)
        self.entries = {task.input.place: entry for task in tasks if (entry := space.done_before(task))}
        self.to_do = [task for task in tasks if task.input.place not in self.entries]
        self.n_passed = len(self.entries)

    def finish(self) -> None:
        if self.n_passed:
            self.watcher.note(f"{self.n_passed:,} of {len(self.tasks):,} inputs were done by an earlier run")
        if self.output.is_stream and len(self.tasks) == 1 and not self.command.cluster:
            with self._stream() as stream:
                self._accept(*next(self._work_here(stream)))
            return
        with closing(self._outcomes()) as outcomes:
            if self.tasks[0].table:
                for task, outcome in outcomes:
                    self._accept(task, outcome)
            else:
                self._join(self._rows_in_order(outcomes))

    def _accept(self, task: Task, outcome: Outcome) -> None:
        try:
            self.entries[task.input.place] = self.space.accept(task, outcome)
        except FacefitError as error:
            self.watcher.report(str(error))
        if outcome.problem:
            self.watcher.report(outcome.problem)

    def _rows_in_order(self, outcomes: Iterator[tuple[Task, Outcome]]) -> Iterator[tuple[str, Floats]]:
        """Each task's rows, as soon as it and all before it are done."""
        for task in self.tasks:
            while task.input.place not in self.entries:
                self._accept(*next(outcomes))
            yield from ((task.source, rows) for rows in self.space.rows(self.entries.pop(task.input.place)))

    def _join(self, blocks: Iterator[tuple[str, Floats]]) -> None:
        """Write one table for all inputs. If they all failed, there is none."""
        if (first := next(blocks, None)) is None:
            return
        draft = draft_in(self.space.drafts)
        with self._stream() if self.output.is_stream else draft.open("wb") as file:
            WRITERS[self.output.format](file, self.command.job.layout, chain([first], blocks))
        if self.output.path and not self.output.is_stream:
            flush(draft)
            put(draft, self.output.path)

    def _stream(self) -> AbstractContextManager[IO[bytes]]:
        return self.output.path.open("wb") if self.output.path else nullcontext(sys.stdout.buffer)

    def _outcomes(self) -> Generator[tuple[Task, Outcome], None, None]:
        videos, address = self.command.job.picks is not None, self.command.cluster
        batches = [[task] for task in self.to_do] if videos else _photo_batches(self.to_do)
        n_processes = min(self.command.n_processes or _count_cores(), len(batches))
        few = n_processes < 2 or (not videos and len(batches) < _FEWEST_BATCHES)
        if not batches or self.tasks[0].input.is_live or (few and not address):
            yield from self._work_here()
            return
        from facefit.batch.workers import Processes, Workers, share_out

        workers: Workers
        if address:
            from facefit.batch.cluster import Cluster

            workers = Cluster(address)
            if not workers.n_threads:
                self.watcher.note(f"waiting for a worker to join {address}")
        else:
            workers = Processes(n_processes)
        with closing(workers):
            yield from share_out(workers, self.bench, batches, self._show)

    def _work_here(self, stream: IO[bytes] | None = None) -> Iterator[tuple[Task, Outcome]]:
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            done += share
            self._show(done)

        for task in self.to_do:
            yield task, work(self.bench, task, advance, stream)

    def _show(self, done: float) -> None:
        self.watcher.show(self.n_passed + done, None if self.tasks[0].input.is_live else len(self.tasks))


def _photo_batches(tasks: Sequence[Task]) -> list[list[Task]]:
    batches: list[list[Task]] = []
    cost = _BATCH_BYTES
    for task in tasks:
        if cost >= _BATCH_BYTES:
            batches.append([])
            cost = 0
        batches[-1].append(task)
        cost += _PHOTO_BYTES + task.input.stamps[0].size
    return batches


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
