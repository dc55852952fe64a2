"""How loops are compiled. Importing this loads numba, which is slow."""

import logging
import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _Notice(event.Listener):
    """Says once why the caller waits. Loading a loop from the disk is no such event."""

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


class _Cache(FunctionCache):
    """Before it loads a loop, numba's own imports all that compiling needs. Only the runtime is needed."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh = partial(rtsys.initialize, context)  # numba holds its compiler's lock.
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, with the result kept on disk if there is a folder that can be written."""

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        # Without inlining, fresh and cached code call different copies of a helper, and round differently.
        dispatcher = numba.njit(forceinline=True, **options)(function)
        with suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
        return cast(Function, dispatcher)

    return decorate
