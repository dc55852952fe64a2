"""The options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from facefit.batch.jobs import Cropping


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
        help="One .csv, .jsonl, .parquet or .json (COCO) file, or a folder with a file for each input. "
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
    float | None,
    typer.Option("--focal", metavar="PX", help="The focal length, for head pose, gaze and 3-D points."),
]
MeasureOption = Annotated[
    list[str] | None,
    typer.Option("--measure", metavar="NAMES", help="More columns: any of gaze,3d,expression, or all."),
]
CropsOption = Annotated[
    str | None,
    typer.Option(
        "--crops",
        metavar="FOLDER",
        callback=not_empty,
        help="Write aligned crops: a picture for each face of a photo, or a video for each track.",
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


def cropping(folder: str | None, template: str | None, size: int | None) -> Cropping | None:
    from facefit.batch.jobs import Cropping

    if not folder and (template or size is not None):
        raise typer.BadParameter(
            "--template and --crop-size need a folder for the crops", param_hint="--crops"
        )
    return Cropping(template, size) if folder else None
