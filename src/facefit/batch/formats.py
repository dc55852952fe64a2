"""Where results go, and in which format."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from facefit.errors import FacefitError
from facefit.io.atomic import is_device
from facefit.results.label_writers import write_coco
from facefit.results.rows import Blocks, Layout
from facefit.results.table_writers import expect_pyarrow, write_csv, write_json_lines, write_parquet

ENDINGS = {"csv": ".csv", "jsonl": ".jsonl", "parquet": ".parquet", "coco": ".json", "pts": ".pts"}

# .pts is not here, because it takes a file for each face.
WRITERS: dict[str, Callable[[IO[bytes], Layout, Blocks], None]] = {
    "csv": write_csv,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
    "coco": write_coco,
}


class Output(NamedTuple):
    """One file for all inputs, a folder with a file for each, or, with no `path`, standard output."""

    path: Path | None
    format: str
    is_folder: bool = False

    @classmethod
    def parse(cls, text: str | None, format: str | None) -> Output:
        """From -o and --format. A name without an ending is a folder."""
        path = None if text is None or text in ("-", "/dev/stdout") else Path(text)
        if path is None or is_device(path):
            output = cls(path, format or "csv")
        elif names_folder(str(text)) or not (path.suffix or path.is_file()):
            output = cls(path, format or "csv", is_folder=True)
        else:
            output = cls(path, _format_of(path, format))
        if output.format == "parquet":
            expect_pyarrow()
        return output

    @property
    def folder(self) -> Path:
        """The folder that its files lie in, or under."""
        if self.path is None:
            return Path()
        return self.path if self.is_folder else self.path.parent

    @property
    def is_stream(self) -> bool:
        """Whether rows leave as they come, and cannot be taken back."""
        return self.path is None or is_device(self.path)


def names_folder(text: str) -> bool:
    return text.endswith(("/", os.sep)) or Path(text).is_dir()


def _format_of(path: Path, asked: str | None) -> str:
    named = next((name for name, ending in ENDINGS.items() if ending == path.suffix.lower()), None)
    if named and asked and named != asked:
        raise FacefitError(f"{path}: its ending means {named}, but --format is {asked}")
    if format := named or asked:
        return format
    raise FacefitError(f"{path}: an output must end in {', '.join(ENDINGS.values())}, or in / for a folder")
