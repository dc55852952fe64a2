"""Messages and progress bars. Both go to standard error, which leaves standard output to results."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress

# Work that ends sooner than this shows no bar, and does not wait for Rich to load.
_DELAY_SECONDS = 0.5


def say(message: str) -> None:
    """Print a line, and any indented list below it. Control characters in a file's name are spelled out."""
    items = (
        "".join(c if c.isprintable() else ascii(c)[1:-1] for c in item) for item in message.split("\n  ")
    )
    with suppress(OSError):  # A terminal that has closed must not keep a run from saving its work.
        print("facefit:", "\n  ".join(items), file=sys.stderr, flush=True)


class Progress:
    """A progress bar for a `with` block. It shows only on a terminal, and only once the work is long."""

    def __init__(self, title: str, hidden: bool = False) -> None:
        self.title = title
        self._due = time.monotonic() + _DELAY_SECONDS if sys.stderr.isatty() and not hidden else float("inf")
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            with suppress(OSError):  # As in `say`.
                self._bar.stop()

    def show(self, done: float, total: float | None) -> None:
        """total: None if that is unknown. The caller may have changed the `title`."""
        if self._bar is None and time.monotonic() >= self._due:
            self._bar = _start_bar()
        if self._bar is not None:
            (task,) = self._bar.task_ids
            self._bar.update(task, description=self.title, total=total, completed=done)


def _start_bar() -> rich.progress.Progress:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,.0f}"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
