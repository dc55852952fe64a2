"""What `align` and `track` share: most of their options, and the way that they report."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from facefit.cli.console import Progress, say

if TYPE_CHECKING:
    from facefit.batch.jobs import Cropping
    from facefit.batch.plan import Command


def not_empty(value: Any) -> Any:
    """An empty name comes from a shell variable that is not set, and must not mean the working directory."""
    if value == "" or (isinstance(value, list | tuple) and "" in value):
        raise typer.BadParameter("the name is empty")
    return value


OutputOption = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE|FOLDER",
        callback=not_empty,
        help="One .csv, .jsonl, .parquet, .json (COCO) or .pts file, or a folder with a file for each input. "
        "Without it, CSV goes to standard output.",
    ),
]
FormatOption = Annotated[
    Literal["csv", "jsonl", "parquet", "coco", "pts"] | None,
    typer.Option("--format", help="For a folder or standard output.  [default: csv]"),
]
ModelOption = Annotated[
    str, typer.Option("--model", metavar="NAME|FILE", help="default, sift, or a file from facefit train.")
]
MinFaceOption = Annotated[
    float, typer.Option("--min-face", metavar="PX", help="The smallest face to look for. Larger is faster.")
]
FocalOption = Annotated[
    float | None, typer.Option("--focal", metavar="PX", help="The lens's focal length, for head pose.")
]
MeasureOption = Annotated[
    list[str] | None,
    typer.Option("--measure", metavar="NAMES", help="Also measure these: gaze,3d,expression, or all."),
]
CropsOption = Annotated[
    str | None,
    typer.Option(
        "--crops",
        metavar="FOLDER",
        callback=not_empty,
        help="Write each face, aligned: a picture for a photo's, and a steady video for each track.",
    ),
]
TemplateOption = Annotated[
    Literal["arcface", "ffhq", "mouth"] | None,
    typer.Option("--template", help="Frame the crops as these models expect.  [default: the whole face]"),
]
CropSizeOption = Annotated[
    int | None,
    typer.Option("--crop-size", metavar="PX", help="The crops' side.  [default: the template's, or 112]"),
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace existing files that would otherwise be kept.")
]
JobsOption = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, metavar="N", help="How many processes.  [default: one for each core]"
    ),
]
ClusterOption = Annotated[
    str | None,
    typer.Option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
]


def cropping(folder: str | None, template: str | None, size: int | None) -> "Cropping | None":
    from facefit.batch.jobs import Cropping

    if not folder and (template or size is not None):
        raise typer.BadParameter(
            "--template and --crop-size need a folder for the crops", param_hint="--crops"
        )
    return Cropping(template, size) if folder else None


class _Console(Progress):
    n_problems = 0

    def note(self, message: str) -> None:
        say(message)

    def report(self, problem: str) -> None:
        self.n_problems += 1
        say(problem)


def run_command(command: "Command", title: str) -> None:
    from facefit.batch.run import run

    rows_on_screen = command.output.path is None and sys.stdout.isatty()
    with _Console(title, hidden=rows_on_screen) as console:
        run(command, console)
    if console.n_problems > 1:
        say(f"finished, with {console.n_problems:,} problems")
    if console.n_problems:
        raise typer.Exit(1)
