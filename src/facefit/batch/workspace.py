"""The hidden folder beside an output, which holds drafts and the journal while a command runs."""

import filecmp
import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from facefit.arrays import Floats
from facefit.batch.formats import Output
from facefit.batch.inputs import full_path
from facefit.batch.jobs import Job
from facefit.batch.journal import Entry, Journal
from facefit.batch.work import Outcome, Task
from facefit.errors import FacefitError
from facefit.io.atomic import put
from facefit.version import __version__

PREFIX = ".facefit-"
_BLOCK_ROWS = 256


class Workspace:
    """Only the command's own process uses this, so only it ever touches an output."""

    def __init__(self, folder: Path, job: Job, output: Output) -> None:
        self.drafts = folder / "drafts"
        shutil.rmtree(self.drafts, ignore_errors=True)
        self.drafts.mkdir(parents=True)
        self.journal = Journal(folder / "journal")
        self._output, self._width = output, job.layout.width
        self._terms = _digest((__version__, job, output.format))

    def done_before(self, task: Task) -> Entry | None:
        """Its entry, if an earlier run did this very task, and its files are still as that left them."""
        entry = self.journal.earlier.get(self._key(task)) if self.journal.earlier else None
        try:
            if entry and all(_state(Path(path)) == tuple(state) for path, *state in entry.receipt):
                return entry
        except OSError:
            pass
        return None

    def accept(self, task: Task, outcome: Outcome) -> Entry:
        """Put a task's drafts in their places. The journal comes first, so no output is ever made twice."""
        for file, place in outcome.drafts:
            if self._output.format == "pts" and place not in (self._output.path, task.drawing):
                _spare_labels(file, place)
        entry = Entry([], 0, 0)
        if outcome.rows or not outcome.problem:
            receipt = [(full_path(place), *_state(file)) for file, place in outcome.drafts]
            # A video that broke off is tried again by the next run, so it gets no key.
            entry = self.journal.add("" if outcome.problem else self._key(task), receipt, outcome.rows)
        if isinstance(outcome.rows, Path):
            outcome.rows.unlink()
        for file, place in outcome.drafts:
            put(file, place)
        return entry

    def rows(self, entry: Entry) -> Iterator[Floats]:
        for block in self.journal.read(entry, 8 * self._width * _BLOCK_ROWS):
            yield np.frombuffer(block).reshape(-1, self._width)

    def _key(self, task: Task) -> str:
        """Changes with whatever could change the task's results, but not when a restart renumbers disks."""
        stamps = [(stamp.size, stamp.times) for stamp in task.input.stamps]
        return _digest((self._terms, full_path(task.input.place), stamps, task[1:]))


@contextmanager
def workspace(job: Job, output: Output, arguments: Sequence[str], shared: bool) -> Iterator[Workspace]:
    """It is removed at the end, unless the run broke off with work worth keeping.

    shared: other machines must reach it.
    """
    if output.path is None or output.is_stream:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=Path.cwd() if shared else None))
    elif output.is_folder:  # Commands with different inputs may write into one folder at the same time.
        folder = output.path.absolute() / f"{PREFIX}{_digest(list(map(full_path, arguments)))[:12]}"
    else:
        folder = output.path.absolute().with_name(f"{PREFIX}{_digest(output.path.name)[:12]}")
    space, litter = Workspace(folder, job, output), folder
    try:
        with closing(space.journal):
            yield space
    except BaseException:
        if not space.journal.is_empty and not output.is_stream:
            litter = space.drafts
        raise
    finally:
        shutil.rmtree(litter, ignore_errors=True)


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
