"""How a run tells its caller what is going on."""

from typing import Protocol


class Watcher(Protocol):
    def note(self, message: str) -> None:
        """Something worth knowing, which is no failure."""

    def report(self, problem: str) -> None:
        """An input that could not be done, or not all of it."""

    def show(self, done: float, total: int | None) -> None:
        """How many inputs are done, counting shares of a video."""
