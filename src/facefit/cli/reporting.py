"""Running an `align` or `track` command, with its progress and problems on the console."""

import sys
from typing import TYPE_CHECKING

from facefit.cli.console import Progress, say

if TYPE_CHECKING:
    from facefit.batch.plan import Command


class _Console(Progress):
    n_problems = 0

    def note(self, message: str) -> None:
        say(message)

    def report(self, problem: str) -> None:
        self.n_problems += 1
        say(problem)


def run_command(command: Command, title: str) -> None:
    from facefit.batch.run import run

    rows_on_screen = command.output.path is None and sys.stdout.isatty()
    with _Console(title, hidden=rows_on_screen) as console:
        run(command, console)
    if console.n_problems > 1:
        say(f"finished, with {console.n_problems:,} problems")
    if console.n_problems:
        sys.exit(1)
