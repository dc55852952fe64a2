"""The hidden folder that lets a stopped command carry on: drafts, raw rows, and a journal of what is done."""

import filecmp
import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from facefit.arrays import Floats
from facefit.batch.formats import Output
from facefit.batch.inputs import full_path
from facefit.batch.jobs import Job
from facefit.batch.work import Outcome, Task
from facefit.errors import FacefitError
from facefit.io.atomic import put
from facefit.version import __version__

_BLOCK_ROWS = 256

Receipt = list[tuple[str, int, int]]  # Each file's path, size and time.


class Workspace:
    """Only the command's own process uses this, so only it ever touches an output."""

    def __init__(self, folder: Path, job: Job, output: Output) -> None:
        self.drafts = folder / "drafts"
        self._folder, self._journal, self._output = folder, folder / "journal", output
        self._terms = repr((__version__, job, output.format))
        self._receipts: dict[str, Receipt] = {}
        shutil.rmtree(self.drafts, ignore_errors=True)
        self.drafts.mkdir(parents=True)
        with suppress(FileNotFoundError), self._journal.open("rb") as journal:
            for line in journal:
                with suppress(ValueError, TypeError):  # A kill or a full disk may cut a line short.
                    self._receipts.update(json.loads(line))

    def is_done(self, task: Task) -> bool:
        """Whether an earlier run did this very task, and its files are still as it left them."""
        receipt = self._receipts.get(self._key(task)) if self._receipts else None
        try:
            return receipt is not None and all(_state(Path(path)) == tuple(state) for path, *state in receipt)
        except OSError:
            return False

    def accept(self, task: Task, outcome: Outcome) -> None:
        """Put a task's drafts in their places. The journal comes first, so no output is ever done twice."""
        key = self._key(task)
        moves = [(file, place or self._folder / key) for file, place in outcome.drafts]
        for file, place in moves:
            if self._output.format == "pts" and place not in (self._output.path, task.drawing):
                _spare_labels(file, place)
        if not outcome.problem:
            receipt = [(str(place.absolute()), *_state(file)) for file, place in moves]
            with self._journal.open("a") as journal:
                journal.write("\n" + json.dumps({key: receipt}))
        for file, place in moves:
            put(file, place)

    def rows(self, task: Task, width: int) -> Iterator[Floats]:
        """The raw rows of a task without a table of its own."""
        with (self._folder / self._key(task)).open("rb") as file:
            while block := file.read(8 * width * _BLOCK_ROWS):
                yield np.frombuffer(block).reshape(-1, width)

    @property
    def has_work(self) -> bool:
        return self._journal.exists()

    def _key(self, task: Task) -> str:
        """Changes with whatever could change the task's results, but not when a restart renumbers disks."""
        stamps = [(stamp.size, stamp.times) for stamp in task.input.stamps]
        return _digest((self._terms, full_path(task.input.place), stamps, task[1:]))


@contextmanager
def workspace(job: Job, output: Output, arguments: Sequence[str], shared: bool) -> Iterator[Workspace]:
    """Beside the output. It is removed at the end, unless the run broke off with work worth keeping.

    shared: other machines must reach it.
    """
    if output.path is None or output.is_stream:
        with tempfile.TemporaryDirectory(prefix=".facefit-", dir=Path.cwd() if shared else None) as name:
            yield Workspace(Path(name), job, output)
        return
    # Commands with different inputs may write into one folder at the same time.
    owner = list(map(full_path, arguments)) if output.is_folder else output.path.name
    folder = (
        output.path if output.is_folder else output.path.parent
    ).absolute() / f".facefit-{_digest(owner)[:12]}"
    space = Workspace(folder, job, output)
    try:
        yield space
    except BaseException:
        shutil.rmtree(space.drafts if space.has_work else folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _spare_labels(draft: Path, place: Path) -> None:
    if place.exists() and not filecmp.cmp(draft, place, shallow=False):
        raise FacefitError(
            f"{place}: it holds other points, which may be corrections; remove it to replace it"
        )


def _state(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
