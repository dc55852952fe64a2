"""How a command answers Ctrl-C, a polite kill and a closed terminal."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none.
SIGNALS = (signal.SIGINT, signal.SIGTERM, *([_HANG_UP] if _HANG_UP else []))


class Stopped(Exception):
    """The command was asked to stop before its work was done."""


def interrupt_on_signals() -> None:
    """Make every such signal raise `KeyboardInterrupt`, so that all of them tidy up alike."""
    for number in _heeded():
        signal.signal(number, _interrupt)


@contextmanager
def stopping_gently(request_stop: Callable[[], None], is_endless: bool) -> Iterator[None]:
    """In this block, the first signal only calls `request_stop`. A second one interrupts.

    is_endless: only a signal ends the work, so Ctrl-C counts even in a script's background job.
    """

    def stop(*_: object) -> None:
        for number in handlers:
            signal.signal(number, _interrupt)
        _ignore_hang_ups()
        request_stop()

    numbers = {*_heeded(), signal.SIGINT} if is_endless else _heeded()
    handlers = {number: signal.getsignal(number) for number in numbers}
    try:
        for number in handlers:
            signal.signal(number, stop)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _heeded() -> set[signal.Signals]:
    """`nohup` and a script's background jobs start a command with a signal ignored, and it stays so."""
    return {number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN}


def _interrupt(*_: object) -> None:
    _ignore_hang_ups()
    raise KeyboardInterrupt


def _ignore_hang_ups() -> None:
    """A terminal that closes sends two, and the second must not cut the saving short."""
    if _HANG_UP:
        signal.signal(_HANG_UP, signal.SIG_IGN)
