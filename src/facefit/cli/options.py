"""The options that several commands share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

if TYPE_CHECKING:
    from facefit.batch.jobs import Cropping, Job
    from facefit.batch.plan import Command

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
        "--measure",
        multiple=True,
        metavar="NAMES",
        help="More columns: any of gaze,3d,expression,mesh; or all, which leaves out the mesh.",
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


def of_batches[Function: Callable[..., None]](command: Function) -> Function:
    """Add the options that `align` and `track` share."""
    for option in reversed(_OF_BATCHES):
        command = option(command)
    return command


class Shared(NamedTuple):
    """The values of the options that `of_batches` adds."""

    output: str | None
    format: str | None
    measure: tuple[str, ...]
    crops: str | None
    template: str | None
    crop_size: int | None
    model: str
    min_face: float
    focal: float | None
    overwrite: bool
    jobs: int | None
    cluster: str | None

    def cropping(self, **of_clips: float | None) -> Cropping | None:
        """of_clips: `Cropping`'s other fields. None leaves one at its default."""
        from facefit.batch.jobs import Cropping

        given = {name: value for name, value in of_clips.items() if value is not None}
        if not self.crops and (self.template or self.crop_size is not None or given):
            raise click.BadParameter("the options of crops need a folder for them", param_hint="--crops")
        return Cropping(self.template, self.crop_size, **given) if self.crops else None

    @property
    def settings(self) -> dict[str, Any]:
        """Those for an `Aligner` or a `Tracker`."""
        return {"min_face": self.min_face, "focal": self.focal, "measure": self.measure}

    def command(
        self, inputs: Sequence[str], job: Job, draw: str | None, boxes: Path | None = None
    ) -> Command:
        from facefit.batch.formats import Output
        from facefit.batch.plan import Command

        return Command(
            inputs,
            job,
            Output.parse(self.output, self.format),
            draw=draw,
            crops=self.crops,
            boxes=boxes,
            n_processes=self.jobs,
            cluster=self.cluster,
            overwrite=self.overwrite,
        )
