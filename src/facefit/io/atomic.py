"""Files that appear whole or not at all."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SHARING_VIOLATION = 32  # Windows' number for this error.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path beside `path` to write to, which takes `path`'s place if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_in(path.parent, path.suffix)
    try:
        yield draft
        flush(draft)
        put(draft, path)
    except OSError as error:
        if error.filename is None or str(draft) in (str(error.filename), str(error.filename2)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):  # A read-only disk refuses even to remove a file that is not there.
            draft.unlink()


def draft_in(folder: Path, ending: str = "") -> Path:
    """A hidden name that nobody else will pick."""
    return folder / f".{os.urandom(8).hex()}.part{ending}"


def flush(path: Path) -> None:
    """Wait until a file is on the disk, so that a power cut cannot leave it empty."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def put(draft: Path, path: Path) -> None:
    """Move a finished file to `path` in one step. A link is followed, and an old file's permissions stay."""
    if path.is_symlink():
        path = Path(os.path.realpath(path))
    if is_device(path):
        with draft.open("rb") as source, path.open("wb") as device:
            shutil.copyfileobj(source, device)
        draft.unlink()
        return
    with suppress(FileNotFoundError):
        shutil.copymode(path, draft)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.replace(path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise OSError(error.errno, error.strerror, str(path)) from error
        with replacing(path) as copy:  # It lies on another disk.
            shutil.copy2(draft, copy)
        draft.unlink()


def is_device(path: Path) -> bool:
    """Whether `path` is something like /dev/null or a pipe, which is written to and never replaced."""
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return not stat.S_ISREG(mode) and not stat.S_ISDIR(mode)


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_held_open(path: Path) -> bool:
    """Whether another program has the file open, so that Windows would refuse to replace it."""
    try:
        path.rename(path)  # This changes nothing, but needs the same access.
    except OSError as error:
        return getattr(error, "winerror", None) == _SHARING_VIOLATION
    return False
