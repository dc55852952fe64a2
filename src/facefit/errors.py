"""The error that facefit raises for bad input, and the words for other failures."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

OUT_OF_MEMORY = "there is not enough memory"
# OpenCV and ONNX Runtime have no class for it.
_ALLOCATION_FAILED = re.compile(r"Insufficient memory|Failed to allocate|bad_alloc|bad allocation")


class FacefitError(ValueError):
    """Input that facefit cannot use. The message names the input and the cause, and is fit to show a user."""


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    library = type(error).__module__.partition(".")[0]
    return isinstance(error, MemoryError) or (
        library in ("cv2", "onnxruntime") and bool(_ALLOCATION_FAILED.search(str(error)))
    )


def explain(error: FacefitError | OSError) -> str:
    """The file and the cause, without Python's error number."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror


class MissingRuntime(ImportError):
    """A library's compiled part cannot be loaded on Windows."""


@contextmanager
def naming_missing_runtime() -> Iterator[None]:
    """Windows does not say which DLL it lacks. ONNX Runtime's wheel needs one that Python does not bring."""
    try:
        yield
    except ImportError as error:
        if isinstance(error, MissingRuntime) or "DLL load failed" not in str(error):
            raise
        raise MissingRuntime(
            f"{error} Install or update the Microsoft Visual C++ Redistributable, "
            "from https://learn.microsoft.com/cpp/windows/latest-supported-vc-redist"
        ) from error
