"""The options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from facefit.batch.jobs import Cropping

PATH = click.Path(path_type=Path, readable=False)  # Whoever opens it says what is wrong.


def not_empty(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    """An empty name comes from a shell variable that is not set, and must not mean the working directory."""
    if value == "" or (isinstance(value, tuple) and "" in value):
        raise click.BadParameter("the name is empty")
    return value


def not_nan(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    """Click's ranges let it through."""
    if value is not None and math.isnan(value):
        raise click.BadParameter("it must be a number")
    return value


model = click.option(
    "--model", default="default", metavar="NAME|FILE", help="default, sift, or a file from facefit train."
)
min_face = click.option(
    "--min-face",
    type=float,
    default=32,
    metavar="PX",
    help="The smallest face to look for. Larger is faster.",
)

_OF_BATCHES = (
    click.option(
        "--output",
        "-o",
        metavar="FILE|FOLDER",
        callback=not_empty,
        help="One .csv, .jsonl, .parquet or .json (COCO) file, or a folder with a file for each input. "
        "Without it, CSV goes to standard output.",
    ),
    click.option(
        "--format",
        type=click.Choice(["csv", "jsonl", "parquet", "coco", "pts"]),
        help="For a folder or standard output.  [default: csv]",
    ),
    click.option(
        "--measure", multiple=True, metavar="NAMES", help="More columns: any of gaze,3d,expression, or all."
    ),
    click.option(
        "--crops",
        metavar="FOLDER",
        callback=not_empty,
        help="Write aligned crops: a picture for each face of a photo, or clips of each face in a video.",
    ),
    click.option(
        "--template",
        type=click.Choice(["arcface", "ffhq", "mouth"]),
        help="Frame the crops as these models expect.  [default: the whole face]",
    ),
    click.option(
        "--crop-size", type=int, metavar="PX", help="The crops' side.  [default: the template's, or 112]"
    ),
    model,
    min_face,
    click.option(
        "--focal", type=float, metavar="PX", help="The focal length, for head pose, gaze and 3-D points."
    ),
    click.option("--overwrite", is_flag=True, help="Replace existing files that would otherwise be kept."),
    click.option(
        "--jobs",
        "-j",
        type=click.IntRange(min=1),
        metavar="N",
        help="How many processes.  [default: one for each core]",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
)


def of_batches[Command: Callable[..., None]](command: Command) -> Command:
    """Add the options that `align` and `track` share."""
    for option in reversed(_OF_BATCHES):
        command = option(command)
    return command


def cropping(
    folder: str | None, template: str | None, size: int | None, **of_clips: float | None
) -> Cropping | None:
    """of_clips: `Cropping`'s other fields. None leaves one at its default."""
    from facefit.batch.jobs import Cropping

    given = {name: value for name, value in of_clips.items() if value is not None}
    if not folder and (template or size is not None or given):
        raise click.BadParameter("the options of crops need a folder for them", param_hint="--crops")
    return Cropping(template, size, **given) if folder else None
