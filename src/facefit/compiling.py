"""How loops are compiled. Importing this loads numba, which is slow."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, with the result kept on disk if there is a folder that can be written."""

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        # Without inlining, fresh and cached code call different copies of a helper, and round differently.
        dispatcher = numba.njit(forceinline=True, **options)(function)
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return cast(Function, dispatcher)

    return decorate
