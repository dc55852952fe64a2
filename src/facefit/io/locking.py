"""A folder that only one process uses at a time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

LOCK_NAME = "lock"
# Two processes that ask at the same moment would both be refused, if neither waited at all.
_WAIT_SECONDS = 0.2
# Held, or removed by its holder between our opening the file and SQLite's.
_CONTENDED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN)


class InUse(Exception):
    """Another process holds the folder."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder` and hold it, or raise `InUse`. If the block leaves it empty, it is removed.

    The lock is an open SQLite transaction, so the system releases it however the process ends, and forked
    workers do not inherit it. It writes nothing, and so works on a full disk.
    """
    try:
        folder.mkdir(parents=True)
    except FileExistsError:  # `exist_ok` would raise this too, if the holder removed the folder just then.
        if not folder.parent.is_dir():
            raise
    path = folder / LOCK_NAME
    with ExitStack() as stack:
        try:
            # Kept open, or a later lock file could get the same inode, and pass for this one below.
            opened = os.fstat(stack.enter_context(path.open("ab")).fileno())
            lock = stack.enter_context(
                closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None))
            )
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            if not os.path.samestat(opened, path.stat()):  # Its holder has removed the file that we locked.
                raise InUse
        except FileNotFoundError as error:
            raise InUse from error
        except sqlite3.Error as error:
            if error.sqlite_errorcode in _CONTENDED:
                raise InUse from error
            raise OSError(f"its folder cannot be locked: {error}") from error
        try:
            yield
        finally:
            with suppress(OSError):
                if os.name == "nt":  # Windows removes no open file, neither ours nor the next holder's.
                    stack.close()
                path.unlink()
                stack.close()
                folder.rmdir()
