"""The hidden folder beside an output, from which a stopped command carries on.

lock            keeps a second run out
journal.sqlite  the finished tasks, with photos' rows, and the partial files that have been written
videos/KEY/     a video's rows as raw numbers, which grow as it is tracked, and its drawing and crops
drafts/RUN/     files that have yet to take their places
"""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from facefit.arrays import Floats
from facefit.batch.formats import Output
from facefit.batch.inputs import full_path
from facefit.batch.jobs import Job
from facefit.batch.naming import digest
from facefit.batch.tasks import Context, Task, read_spool
from facefit.errors import FacefitError
from facefit.io.locking import LOCK_NAME, locked

PREFIX = ".facefit-"

# In exclusive mode the write-ahead log needs no shared memory, which network disks lack. A commit then
# outlives a kill without waiting for the disk, and a power cut costs at most the last few hundred.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, files TEXT, rows BLOB);
CREATE TABLE IF NOT EXISTS partials (key TEXT, file TEXT);
CREATE INDEX IF NOT EXISTS partials_by_key ON partials (key);
PRAGMA synchronous = NORMAL;
"""


class Workspace:
    """Only the command's own process uses this. Workers get its `context`."""

    def __init__(self, folder: Path, journal: sqlite3.Connection, job: Job, format: str) -> None:
        self.folder, self._journal = folder, journal
        shutil.rmtree(folder / "drafts", ignore_errors=True)
        # A Dask worker may still be busy for an earlier run, and must not take this one's folder for its own.
        self.context = Context(job, format, folder / "drafts" / os.urandom(8).hex(), folder / "videos")
        self.context.drafts.mkdir(parents=True)
        self.context.videos.mkdir(exist_ok=True)
        self.context.running.touch()

    def record(self, task: Task, rows: bytes, files: Sequence[Path] | None) -> None:
        """files: all that the task has written; None if the next run must try it again."""
        if files is not None and (spool := self.context.spool(task)):
            files = [*files, spool]
        states = None if files is None else json.dumps([_state(path) for path in files])
        self._query("REPLACE INTO results VALUES (?, ?, ?)", task.key, states, rows)

    def is_done(self, task: Task) -> bool:
        """Whether this very task has been done, and its files are still as it left them."""
        found = self._query("SELECT files FROM results WHERE key = ? AND files NOT NULL", task.key)
        return bool(found) and all(map(_is_unchanged, json.loads(found[0]))) and task.input.is_repeatable

    def rows(self, task: Task) -> Iterator[Floats]:
        """Of a task without a table of its own, or of a video that is unfinished."""
        width = self.context.job.layout.width
        if spool := self.context.spool(task):
            yield from read_spool(spool, width)
        for rows in self._query("SELECT rows FROM results WHERE key = ? AND length(rows)", task.key):
            yield np.frombuffer(rows).reshape(-1, width)

    def record_partial(self, tasks: Sequence[Task], path: Path) -> None:
        self._query("INSERT INTO partials VALUES (?, ?)", _key(tasks), json.dumps(_state(path)))

    def remove_partials(self, tasks: Sequence[Task]) -> None:
        """Remove the partial files of these very tasks, unless they have been edited."""
        for text in self._query("SELECT file FROM partials WHERE key = ?", _key(tasks)):
            if _is_unchanged(state := json.loads(text)) and all(task.input.is_repeatable for task in tasks):
                with suppress(OSError):
                    Path(state[0]).unlink()

    def discard_rows(self, task: Task) -> None:
        while spool := self.context.spool(task):
            spool.unlink()

    def discard(self, task: Task) -> None:
        shutil.rmtree(self.context.videos / task.key, ignore_errors=True)

    def free_space(self) -> None:
        """Remove whatever was half written, which may be what has filled the disk."""
        for path in (*self.context.drafts.glob("*"), *self.context.videos.glob("*/.*")):
            with suppress(OSError):
                path.unlink()

    def holds_work(self) -> bool:
        recorded = self._query("SELECT 1 FROM results UNION ALL SELECT 1 FROM partials LIMIT 1")
        return bool(recorded or any(self.context.videos.glob("*/*")))

    def _query(self, sql: str, *values: str | bytes | None) -> list[Any]:
        with _as_os_error():
            return [value for (value,) in self._journal.execute(sql, values)]


@contextmanager
def open_workspace(job: Job, output: Output, arguments: Sequence[str], shared: bool) -> Iterator[Workspace]:
    """It is removed at the end, unless the run broke off with work worth keeping.

    shared: other machines must reach it.
    """
    folder = _place(output, arguments, shared)
    path = folder / "journal.sqlite"
    with locked(folder):
        keep = path.exists()
        try:
            with _as_os_error(), closing(sqlite3.connect(path, isolation_level=None)) as journal:
                journal.executescript(_SCHEMA)
                workspace, keep = Workspace(folder, journal, job, output.format), True
                try:
                    yield workspace
                except BaseException:
                    keep = workspace.holds_work()
                    raise
                keep = False
                journal.execute("PRAGMA synchronous = OFF")  # Closing need not wait for the disk.
        except sqlite3.DatabaseError as error:
            raise FacefitError(f"{folder}: this record of an earlier run is damaged; delete it") from error
        finally:
            for path in list(folder.glob("drafts" if keep and not output.is_stream else "*")):
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                elif path.name != LOCK_NAME:
                    path.unlink()


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:  # A full or failing disk.
        raise OSError(str(error)) from error


def _place(output: Output, arguments: Sequence[str], shared: bool) -> Path:
    if output.path is None or output.is_stream:
        return Path(tempfile.mkdtemp(prefix=PREFIX, dir=Path.cwd() if shared else None))
    if output.is_folder:  # Commands for other inputs or formats may write into the folder at the same time.
        name = digest((output.format, list(map(full_path, arguments))))
        return output.path.absolute() / f"{PREFIX}{name[:12]}"
    return output.path.absolute().with_name(f"{PREFIX}{digest(output.path.name)[:12]}")


def _key(tasks: Sequence[Task]) -> str:
    return digest([task.key for task in tasks])


def _state(path: Path) -> list[Any]:
    """A file's path, size and time."""
    stat = path.stat()
    return [full_path(path), stat.st_size, stat.st_mtime_ns]


def _is_unchanged(state: list[Any]) -> bool:
    try:
        return _state(Path(state[0])) == state
    except OSError:
        return False
