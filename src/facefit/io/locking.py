"""A folder that only one process uses at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK_NAME = "lock"


class InUse(Exception):
    """Another process holds the folder."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder` and hold it, or raise `InUse`. If the block leaves it empty, it is removed.

    The system releases the lock however the process ends.
    """
    import filelock

    lock = filelock.FileLock(folder / LOCK_NAME, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    # The last two mean that a holder was removing the folder just then.
    except (filelock.Timeout, FileNotFoundError, FileExistsError) as error:
        raise InUse from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes no open file. There, releasing the lock removes it.
            (folder / LOCK_NAME).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()
