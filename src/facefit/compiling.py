"""How kernels are compiled and kept on disk. Importing this loads numba, which is slow."""

import hashlib
import inspect
import logging
import multiprocessing
import re
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import overload

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^(?:from|import) facefit\b([\w.]*)", re.MULTILINE)


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, with the machine code kept on disk. A cache that fails costs time, and nothing else.

    This is for functions that Python calls, though compiled code may call them too. Mark a helper that
    only compiled code calls with `numba.extending.register_jitable`: it takes each caller's options.
    """
    # Without inlining, fresh and cached code call different copies of a helper, and round differently.
    # Helpers inherit this option.
    options = {"forceinline": True, **options}

    def decorate(function: Function) -> Function:
        # numba notices a change only in the function's own file, but it names the cache after the function.
        name = function.__qualname__
        function.__qualname__ = f"{name}_{_digest(Path(inspect.getfile(function)))}"
        try:
            dispatcher = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # No folder can be written.
            dispatcher = numba.njit(**options)(function)
        if dispatcher is function:  # NUMBA_DISABLE_JIT is set.
            return function

        @wraps(function)
        def kernel(*args: Any, **kwargs: Any) -> Any:
            nonlocal dispatcher
            try:
                return dispatcher(*args, **kwargs)
            except Exception as error:
                if not _is_cache_fault(error):
                    raise
                is_damaged = not isinstance(error, OSError)
            with suppress(OSError):
                if is_damaged:
                    dispatcher.recompile()  # This empties the cache.
                return dispatcher(*args, **kwargs)  # If only saving failed, the code is in memory.
            dispatcher = numba.njit(**options)(function)
            return dispatcher(*args, **kwargs)

        kernel.__qualname__ = name
        overload(kernel, jit_options=cast(Any, options), strict=False)(lambda *args, **kwargs: function)
        return cast(Function, kernel)

    return decorate


def _is_cache_fault(error: Exception) -> bool:
    """Whether a call failed in loading or saving its code, which both come before the kernel runs.

    A damaged pickle may raise anything. But what the kernel itself raises has passed through none of
    numba's Python code, and what the compiler rejects is a `NumbaError`.
    """
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    came_through_numba = any(module.startswith("numba.") for module in modules)
    return came_through_numba and not isinstance(error, numba.NumbaError)


@cache
def _digest(file: Path) -> str:
    """A hash of a source file and of all that it imports from facefit, directly or not."""
    files = {file}
    unread = [file]
    while unread:
        imported = _imported_files(unread.pop()) - files
        files |= imported
        unread += imported
    sources = "".join(sorted(_source(each) for each in files))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]


def _imported_files(file: Path) -> set[Path]:
    """The modules of facefit that a file imports at its top level. A package stands for all of its files."""
    files: set[Path] = set()
    for module in _IMPORT.findall(_source(file)):
        path = _PACKAGE.joinpath(*module.split("."))
        files.update(path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")])
    return files


@cache
def _source(file: Path) -> str:
    return file.read_text(encoding="utf-8")


class _Notice(event.Listener):
    """Says once why the caller waits. Loading a kernel from the disk is no such event."""

    given = False

    def on_start(self, event: Any) -> None:
        ours = event.data["dispatcher"].py_func.__module__.startswith("facefit.")
        if ours and not self.given and multiprocessing.parent_process() is None:
            self.given = True
            logging.getLogger("facefit").warning(
                "facefit: compiling for a few seconds; later runs start at once"
            )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())
