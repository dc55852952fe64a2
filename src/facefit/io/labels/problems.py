"""What is wrong with label files, gathered into one error."""

from collections.abc import Iterator
from contextlib import contextmanager

from facefit.errors import FacefitError

_MAX_LISTED = 20


class NotLabels(FacefitError):
    """A readable file that holds something else. In a folder it is passed over."""


class Problems:
    """Gathers what is wrong with labels, so that one run reports it all."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, origin: object, cause: str) -> None:
        self._lines.append(cause if cause.startswith((f"{origin}:", f"{origin},")) else f"{origin}: {cause}")

    @contextmanager
    def at(self, origin: object) -> Iterator[None]:
        """Note an error in the block against `origin`, and carry on after it."""
        try:
            yield
        except FacefitError as error:
            self.add(origin, str(error))
        except OSError as error:
            self.add(origin, error.strerror or str(error))

    def raise_any(self) -> None:
        if len(self._lines) == 1:
            raise FacefitError(self._lines[0])
        if self._lines:
            lines, rest = self._lines[:_MAX_LISTED], self._lines[_MAX_LISTED:]
            if rest:
                lines.append(f"and {len(rest):,} more")
            raise FacefitError("\n  ".join([f"{len(self._lines):,} bad labels:", *lines]))
