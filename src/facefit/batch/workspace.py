"""The hidden folder beside an output, from which a stopped command carries on.

lock            keeps a second run out
journal.sqlite  the finished tasks, with photos' rows, and the partial files that have been written
videos/KEY/     a video's rows as raw numbers, which grow as it is tracked; their label; its pictures
drafts/RUN/     files that have yet to take their places
"""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facefit.arrays import Floats
from facefit.batch.formats import Output
from facefit.batch.inputs import full_path
from facefit.batch.jobs import Job
from facefit.batch.naming import digest, folded
from facefit.batch.tasks import Context, SpoolLabel, Task, longest_file, read_spool
from facefit.errors import FacefitError
from facefit.io.addresses import is_address, public_name
from facefit.io.locking import LOCK_NAME, InUse, locked
from facefit.results.rows import Blocks
from facefit.results.table_writers import Columns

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


class Leftover(NamedTuple):
    """What an earlier run has left of a video. table: its table's path from the output's folder."""

    key: str
    table: str
    columns: Columns
    blocks: Blocks
    drawing: Path | None


class Workspace:
    """Only the command's own process uses this. Workers get its `context`.

    is_obsolete: set once the output has been replaced. Until then, no command's record is dropped unasked.
    """

    def __init__(self, folder: Path, journal: sqlite3.Connection, job: Job, output: Output) -> None:
        self.folder, self._journal = folder, journal
        self.is_obsolete = False
        shutil.rmtree(folder / "drafts", ignore_errors=True)
        # A Dask worker may still be busy for an earlier run, and must not take this one's folder for its own.
        self.context = Context(job, output, folder / "drafts" / os.urandom(8).hex(), folder / "videos")
        self.context.drafts.mkdir(parents=True)
        self.context.videos.mkdir(exist_ok=True)
        self.context.running.touch()

    def record(self, task: Task, rows: bytes, files: Sequence[Path] | None) -> None:
        """files: all that the task has written; None if the next run must try it again."""
        if not task.input.is_repeatable:
            files = None
        if files is not None and (spool := self.context.spool(task)):
            files = [*files, spool]
        states = None if files is None else json.dumps([_state(path) for path in files])
        self._query("REPLACE INTO results VALUES (?, ?, ?)", task.key, states, rows)

    def is_done(self, task: Task) -> bool:
        """Whether this very task has been done, and its files are still as it left them."""
        found = self._query("SELECT files FROM results WHERE key = ? AND files NOT NULL", task.key)
        return bool(found) and all(map(_is_unchanged, json.loads(found[0])))

    def rows(self, task: Task) -> Iterator[Floats]:
        """Of a task without a table of its own, or of a video that is unfinished."""
        width = self.context.job.layout.width
        if spool := self.context.spool(task):
            yield from read_spool(spool, width)
        for rows in self._query("SELECT rows FROM results WHERE key = ? AND length(rows)", task.key):
            yield np.frombuffer(rows).reshape(-1, width)

    def leftovers(self) -> Iterator[Leftover]:
        """The videos that have rows here, and that no run could carry on from."""
        for folder in sorted(self.context.videos.iterdir()):
            is_finished = self._query("SELECT 1 FROM results WHERE key = ? AND files NOT NULL", folder.name)
            spool, label = longest_file(folder, "rows"), SpoolLabel.read(folder)
            if spool and label and not is_finished:
                blocks = zip(repeat(label.source), read_spool(spool, label.width))
                yield Leftover(
                    folder.name, label.table, label.columns, blocks, longest_file(folder, "drawing")
                )

    def record_partial(self, keys: Sequence[str], path: Path) -> None:
        self._query("INSERT INTO partials VALUES (?, ?)", digest(list(keys)), json.dumps(_state(path)))

    def remove_partials(self, keys: Sequence[str]) -> None:
        """Remove the partial files of these very tasks, unless they have been edited."""
        for text in self._query("SELECT file FROM partials WHERE key = ?", digest(list(keys))):
            if _is_unchanged(state := json.loads(text)):
                with suppress(OSError):
                    Path(state[0]).unlink()

    def discard_rows(self, task: Task) -> None:
        while spool := self.context.spool(task):
            spool.unlink()

    def discard(self, key: str) -> None:
        shutil.rmtree(self.context.videos / key, ignore_errors=True)

    def forget(self, tasks: Sequence[Task]) -> None:
        """Drop these tasks' records, and no other command's."""
        keys = [task.key for task in tasks]
        partial_keys = [digest(keys), *(digest([key]) for key in keys)]
        self._query("DELETE FROM results WHERE key IN (SELECT value FROM json_each(?))", json.dumps(keys))
        self._query(
            "DELETE FROM partials WHERE key IN (SELECT value FROM json_each(?))", json.dumps(partial_keys)
        )
        for key in keys if self.context.job.tracks else ():
            self.discard(key)

    def free_space(self) -> None:
        """Remove whatever was half written, which may be what has filled the disk."""
        for path in (*self.context.drafts.glob("*"), *self.context.videos.glob("*/.*")):
            with suppress(OSError):
                path.unlink()

    def holds_work(self) -> bool:
        if self.is_obsolete:
            return False
        recorded = self._query("SELECT 1 FROM results UNION ALL SELECT 1 FROM partials LIMIT 1")
        return bool(recorded or any(self.context.videos.glob("*/*-*")))

    def _query(self, sql: str, *values: str | bytes | None) -> list[Any]:
        with _as_os_error():
            return [value for (value,) in self._journal.execute(sql, values)]


@contextmanager
def open_workspace(job: Job, output: Output, arguments: Sequence[str], shared: bool) -> Iterator[Workspace]:
    """It is removed at the end, unless it still holds some command's work.

    shared: other machines must reach it.
    """
    with ExitStack() as stack:
        if output.path is None or output.is_stream:
            home = Path.cwd() if shared else None
            temporary = tempfile.TemporaryDirectory(prefix=PREFIX, dir=home, ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(temporary))
        else:
            folder = _inside(output, arguments) if output.is_folder else beside(output.path)
            stack.enter_context(holding(folder, output.path))
        yield stack.enter_context(_opened(folder, job, output))


def beside(file: Path) -> Path:
    """A file's hidden folder, which is the same by whatever link or spelling the file is reached."""
    real = Path(os.path.realpath(file))
    return real.with_name(f"{PREFIX}{digest(folded(real.name))[:12]}")


@contextmanager
def holding(folder: Path, output: Path) -> Iterator[None]:
    """Keep other commands away from `output`, whose hidden folder this is."""
    try:
        with locked(folder):
            yield
    except InUse as error:
        raise FacefitError(f"{output}: another facefit command is writing this now") from error


def _inside(output: Output, arguments: Sequence[str]) -> Path:
    """Commands for other inputs or formats may write into a folder at the same time."""
    inputs = [public_name(each) if is_address(each) else os.path.realpath(each) for each in arguments]
    return output.folder.absolute() / f"{PREFIX}{digest((output.format, inputs))[:12]}"


@contextmanager
def _opened(folder: Path, job: Job, output: Output) -> Iterator[Workspace]:
    path = folder / "journal.sqlite"
    keep = path.exists()
    try:
        with _as_os_error(), closing(sqlite3.connect(path, isolation_level=None)) as journal:
            journal.executescript(_SCHEMA)
            workspace, keep = Workspace(folder, journal, job, output), True
            try:
                yield workspace
            finally:
                keep = workspace.holds_work()
                if not keep:
                    journal.execute("PRAGMA synchronous = OFF")  # Closing need not wait for the disk.
    except sqlite3.DatabaseError as error:
        raise FacefitError(f"{folder}: this record of an earlier run is damaged; delete it") from error
    finally:
        for path in list(folder.glob("drafts" if keep else "*")):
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


def _state(path: Path) -> list[Any]:
    """A file's path, size and time."""
    stat = path.stat()
    return [full_path(path), stat.st_size, stat.st_mtime_ns]


def _is_unchanged(state: list[Any]) -> bool:
    try:
        return _state(Path(state[0])) == state
    except OSError:
        return False
