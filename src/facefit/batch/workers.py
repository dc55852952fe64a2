"""Distributing tasks among processes, here or on a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Protocol

from facefit.batch.stopping import SIGNALS, Stopped
from facefit.batch.tasks import Context, Outcome, Task, run_task

# A fork starts with the libraries, the model and the kernels loaded, which saves each worker about half a
# second over Python's default, a fork server. Only Linux's libraries are safe to fork.
_START = "fork" if sys.platform == "linux" else "spawn"
_MAX_ON_WINDOWS = 61  # As for Python's own pools there.
# How long a stopped command waits for workers to close their drawn videos.
_GRACE_SECONDS = 10


class WorkerDied(Exception):
    """A batch was lost with its worker."""


class Workers(Protocol):
    """capacity: how many batches to hand out at a time."""

    capacity: int

    def submit(self, context: Context, batch: Sequence[Task]) -> Future[list[Outcome]]: ...

    def outcomes(self, future: Future[list[Outcome]]) -> list[Outcome]:
        """A finished future's result, or `WorkerDied`."""
        ...

    def progress(self) -> float:
        """How many tasks are done, shares of a video included; 0 if that is unknown."""
        ...

    def close(self) -> None: ...


class Processes:
    """Worker processes on this machine. They end with the command, however it ends.

    Each has a pipe of its own, which ends with it. In Python's pool, and in loky's, the workers share one,
    so a worker that is killed halfway through its answer leaves the command waiting for the rest for ever.
    """

    def __init__(self, n_processes: int) -> None:
        self._n_processes = min(n_processes, _MAX_ON_WINDOWS) if sys.platform == "win32" else n_processes
        self.capacity, self._all_alive = 2 * self._n_processes, False
        self._processes: list[Any] = []
        self._threads = ThreadPoolExecutor(self._n_processes)  # Each waits for one worker's answer.
        # No lock: a worker may die, and this only moves a bar.
        self._done = multiprocessing.RawValue("d")

    def submit(self, context: Context, batch: Sequence[Task]) -> Future[list[Outcome]]:
        if not self._all_alive:
            self._start()
        return self._threads.submit(self._ask, context, batch)

    def outcomes(self, future: Future[list[Outcome]]) -> list[Outcome]:
        if isinstance(future.exception(), WorkerDied):
            self._all_alive = False
        return future.result()

    def progress(self) -> float:
        return float(self._done.value)

    def close(self) -> None:
        self._kill()
        self._threads.shutdown()
        gc.unfreeze()

    def _start(self) -> None:
        self._kill()
        gc.freeze()  # A fork that freed one of our FFmpeg objects would wait for ever for its threads.
        starter: Any = multiprocessing.get_context(_START)
        self._idle, self._all_alive, self._done.value = SimpleQueue[Connection](), True, 0
        for _ in range(self._n_processes):
            ours, theirs = starter.Pipe()
            with theirs:  # Only the worker may hold this end.
                (process := starter.Process(target=_serve, args=(theirs, self._done), daemon=True)).start()
            self._processes.append(process)
            self._idle.put(ours)

    def _kill(self) -> None:
        for process in self._processes:
            process.kill()
        while self._processes:
            self._processes.pop().join()

    def _ask(self, context: Context, batch: Sequence[Task]) -> list[Outcome]:
        pipe = self._idle.get()
        try:
            pipe.send((context, batch))
            answer = pipe.recv()
        except (EOFError, OSError) as error:
            raise WorkerDied from error
        finally:
            self._idle.put(pipe)
        if isinstance(answer, Exception):
            raise answer
        return answer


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


def _serve(pipe: Connection, done: Any) -> None:
    """A worker's whole life. done: the count of tasks done, which all workers share."""

    def advance(share: float) -> None:
        done.value += share

    for number in SIGNALS:  # They are the command's to handle.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):  # The command is gone.
        while True:
            context, batch = pipe.recv()
            try:
                pipe.send([run_task(context, task, advance) for task in batch])
            except Exception as error:
                pipe.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
