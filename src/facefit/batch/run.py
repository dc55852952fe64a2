"""A whole `align` or `track` command."""

import os
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from itertools import chain
from typing import IO

from facefit.arrays import Floats
from facefit.batch.formats import WRITERS
from facefit.batch.outputs import Outputs
from facefit.batch.plan import Command, Reporter, check_existing, plan
from facefit.batch.stopping import Stopped, stopping_gently
from facefit.batch.tasks import Outcome, Task, run_task
from facefit.batch.workspace import PREFIX, Workspace, beside, holding, open_workspace
from facefit.errors import FacefitError

# A photo's cost is reckoned as its bytes plus this many. A batch is about 50 ms of work.
_PHOTO_BYTES, _BATCH_BYTES = 100_000, 2_500_000
# Starting processes pays from this many batches of photos.
_MIN_BATCHES = 4


def run(command: Command, reporter: Reporter) -> None:
    """Bad inputs are reported, and the rest go on. A fault that would hit them all is raised."""
    tasks, output = plan(command, reporter), command.output
    if not tasks:
        return
    try:
        with ExitStack() as stack:
            shared = bool(command.cluster)
            workspace = stack.enter_context(open_workspace(command.job, output, command.arguments, shared))
            if (drawing := tasks[0].drawing) and drawing in command.named:
                with suppress(OSError):  # A drawing with nowhere to go is reported later, and costs no rows.
                    stack.enter_context(holding(beside(drawing), drawing))
            _Run(command, tasks, workspace, reporter).finish()
    except Stopped as error:
        raise KeyboardInterrupt from error
    except BrokenPipeError:
        raise
    except OSError as error:
        name = error.filename
        if not name or PREFIX in str(name):  # Name the output, not its draft.
            name = output.path or "standard output"
        raise FacefitError(f"{name}: {error.strerror or error}") from error


class _Run:
    def __init__(self, command: Command, tasks: list[Task], workspace: Workspace, reporter: Reporter) -> None:
        self.command, self.output, self.tasks = command, command.output, tasks
        self.workspace, self.context, self.reporter = workspace, workspace.context, reporter
        self.outputs = Outputs(command, tasks, workspace, reporter)
        self.attempted = set(self.outputs.done)
        self.to_do = [task for task in tasks if task.key not in self.attempted]
        self.n_skipped = len(tasks) - len(self.to_do)

    def finish(self) -> None:
        if self.n_skipped:
            self.reporter.note(
                f"{self.n_skipped:,} of {len(self.tasks):,} inputs were done by an earlier run"
            )
        self.outputs.save_leftovers()
        videos = self.command.job.tracks
        if videos and not self.command.overwrite:
            check_existing(self.command, self.to_do, self.reporter.note)
        # A video ends after a whole frame, so that its files can be closed.
        with stopping_gently(self.context.stop, self.tasks[0].input.is_live) if videos else nullcontext():
            try:
                self._write_all()
            except BaseException:
                self._save_after_stop()
                raise
        self.outputs.tidy()
        if self.outputs.is_replaced:
            self.workspace.is_obsolete = True
        else:
            self.workspace.forget(self.tasks)

    def _save_after_stop(self) -> None:
        self.context.stop()
        self.workspace.free_space()
        try:
            self.outputs.save_unfinished()
        except OSError:
            self.reporter.note(
                f"the rows so far stay in {self.workspace.folder}; "
                "the next command for this output will first write them as a partial table"
            )

    def _write_all(self) -> None:
        if self.output.is_stream and len(self.tasks) == 1 and not self.command.cluster:
            with self._stream() as stream:
                self._accept(*next(self._run_here(stream)))
            return
        with closing(self._outcomes()) as outcomes:
            if self.tasks[0].table:
                for task, outcome in outcomes:
                    self._accept(task, outcome)
            else:
                self._join(self._rows_in_order(outcomes))

    def _accept(self, task: Task, outcome: Outcome) -> None:
        self.outputs.accept(task, outcome)
        self.attempted.add(task.key)

    def _rows_in_order(self, outcomes: Iterator[tuple[Task, Outcome]]) -> Iterator[tuple[str, Floats]]:
        """Each task's rows, as soon as it and all before it are done."""
        for index, task in enumerate(self.tasks):
            try:
                while task.key not in self.attempted:
                    self._accept(*next(outcomes))
            except Stopped:
                if not self.output.is_stream:
                    raise
                yield from self.outputs.blocks(self.tasks[index:])  # A stream is its own partial table.
                return
            yield from self.outputs.blocks([task])

    def _join(self, blocks: Iterator[tuple[str, Floats]]) -> None:
        """Write one table for all inputs. If they all failed, there is none."""
        if first := next(blocks, None):
            if self.output.path and not self.output.is_stream:
                self.outputs.write_joined(chain([first], blocks), self.output.path)
            else:
                with self._stream() as stream:
                    WRITERS[self.output.format](stream, self.command.job.layout, chain([first], blocks))
        if len(self.attempted) < len(self.tasks):
            raise Stopped

    def _stream(self) -> AbstractContextManager[IO[bytes]]:
        return self.output.path.open("wb") if self.output.path else nullcontext(sys.stdout.buffer)

    def _outcomes(self) -> Generator[tuple[Task, Outcome]]:
        videos, address = self.command.job.tracks, self.command.cluster
        batches = [[task] for task in self.to_do] if videos else _photo_batches(self.to_do)
        n_processes = min(self.command.n_processes or os.process_cpu_count() or 1, len(batches))
        few = n_processes < 2 or (not videos and len(batches) < _MIN_BATCHES)
        if not batches or self.tasks[0].input.is_live or (few and not address):
            yield from self._run_here()
            return
        from facefit.batch.workers import Processes, Workers, distribute

        workers: Workers
        if address:
            from facefit.batch.cluster import Cluster

            workers = Cluster(address)
            if not workers.n_threads:
                self.reporter.note(f"waiting for a worker to join {address}")
        else:
            workers = Processes(n_processes)
        with closing(workers):
            yield from distribute(workers, self.context, batches, self._show)

    def _run_here(self, stream: IO[bytes] | None = None) -> Iterator[tuple[Task, Outcome]]:
        done = 0.0

        def advance(share: float) -> None:
            nonlocal done
            done += share
            self._show(done)

        for task in self.to_do:
            yield task, run_task(self.context, task, advance, stream)

    def _show(self, done: float) -> None:
        self.reporter.show(self.n_skipped + done, None if self.tasks[0].input.is_live else len(self.tasks))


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
