"""Distributing tasks among processes, here or on a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import wait as wait_for
from typing import Any, Protocol

from facefit.batch.tasks import Context, Outcome, Stopped, Task, run_task

# A fork starts with the libraries and the model loaded. Only Linux's libraries are safe to fork.
_START = "fork" if sys.platform == "linux" else "spawn"
_MAX_ON_WINDOWS = 61  # Python's pool can wait for no more there.
# How long a stopped command waits for workers to close their drawn videos.
_GRACE_SECONDS = 10
# In a local worker: the count of tasks done, which all workers share.
_done: Any = None


class WorkerDied(Exception):
    """A batch was lost with its worker."""


class Workers(Protocol):
    """capacity: how many batches to hand out at a time."""

    capacity: int

    def submit(self, context: Context, batch: Sequence[Task]) -> "Future[list[Outcome]]": ...

    def outcomes(self, future: "Future[list[Outcome]]") -> list[Outcome]:
        """A finished future's result, or `WorkerDied`."""
        ...

    def progress(self) -> float:
        """How many tasks are done, shares of a video included; 0 if that is unknown."""
        ...

    def close(self) -> None: ...


class Processes:
    """Worker processes on this machine. They end with the command, however it ends."""

    def __init__(self, n_processes: int) -> None:
        self._context: Any = multiprocessing.get_context(_START)
        if sys.platform == "win32":
            n_processes = min(n_processes, _MAX_ON_WINDOWS)
        self._n_processes, self.capacity = n_processes, 2 * n_processes
        self._start()

    def submit(self, context: Context, batch: Sequence[Task]) -> "Future[list[Outcome]]":
        try:
            return self._pool.submit(run_batch, context, batch)
        except BrokenProcessPool:
            self.close()
            self._start()
            return self.submit(context, batch)

    def outcomes(self, future: "Future[list[Outcome]]") -> list[Outcome]:
        try:
            return future.result()
        except BrokenProcessPool as error:
            raise WorkerDied from error

    def progress(self) -> float:
        return float(self._done.value)

    def close(self) -> None:
        for process in set(multiprocessing.active_children()) - self._other_children:
            process.kill()
        self._pool.shutdown()
        gc.unfreeze()

    def _start(self) -> None:
        gc.freeze()  # A fork that freed one of our FFmpeg objects would wait for ever for its threads.
        self._other_children = set(multiprocessing.active_children())
        self._done = self._context.RawValue("d")  # No lock: a worker may die, and this only moves a bar.
        self._pool = ProcessPoolExecutor(self._n_processes, self._context, _initialise, (self._done,))


def distribute(
    workers: Workers, context: Context, batches: Sequence[Sequence[Task]], show: Callable[[float], None]
) -> Iterator[tuple[Task, Outcome]]:
    """Every task with its outcome, as they finish. `show` is told how many are done.

    When a worker dies, the tasks that it may have held are tried one at a time, to find the one to blame.
    """
    waiting, to_retry = deque(batches), deque[Task]()
    running: dict[Future[list[Outcome]], Sequence[Task]] = {}
    retry, n_done = None, 0
    while waiting or to_retry or running:
        if to_retry and not running:
            batch: Sequence[Task] = [to_retry.popleft()]
            running[retry := workers.submit(context, batch)] = batch
        while waiting and not to_retry and retry not in running and len(running) < workers.capacity:
            batch = waiting.popleft()
            running[workers.submit(context, batch)] = batch
        finished = wait(running, 0.2, FIRST_COMPLETED).done
        if context.is_stopped():
            wait([future for future, batch in running.items() if batch[0].drawing], _GRACE_SECONDS)
            raise Stopped
        for future in finished:
            batch = running.pop(future)
            try:
                outcomes = workers.outcomes(future)
            except WorkerDied:
                if future is not retry:
                    to_retry.extend(batch)
                    continue
                outcomes = [Outcome.failure(batch[0], "the worker crashed or ran out of memory on this file")]
            n_done += len(batch)
            yield from zip(batch, outcomes, strict=True)
        show(max(n_done, workers.progress()))


def run_batch(context: Context, batch: Sequence[Task]) -> list[Outcome]:
    return [run_task(context, task, _advance) for task in batch]


def _advance(share: float) -> None:
    if _done is not None:
        _done.value += share


def _initialise(done: Any) -> None:
    global _done
    _done = done
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait_for([parent.sentinel])
        os._exit(1)
