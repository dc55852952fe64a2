"""`facefit align`."""

from pathlib import Path
from typing import Annotated

import typer

from facefit.cli import common
from facefit.examples import example_photo


def align(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT", callback=common.not_empty, help="Photos, and folders of photos."),
    ] = None,
    output: common.OutputOption = None,
    format: common.FormatOption = None,
    boxes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Fit these boxes, not detected faces: CSV with source,x0,y0,x1,y1."
        ),
    ] = None,
    draw: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER", callback=common.not_empty, help="Draw the points on a copy of each photo."
        ),
    ] = None,
    measure: common.MeasureOption = None,
    crops: common.CropsOption = None,
    template: common.TemplateOption = None,
    crop_size: common.CropSizeOption = None,
    model: common.ModelOption = "default",
    min_face: common.MinFaceOption = 32,
    focal: common.FocalOption = None,
    overwrite: common.OverwriteOption = False,
    jobs: common.JobsOption = None,
    cluster: common.ClusterOption = None,
    example: Annotated[bool, typer.Option("--example", help="Use the bundled photo as an input.")] = False,
) -> None:
    """Find the landmarks in photos."""
    arguments = (inputs or []) + [str(example_photo())] * example
    if not arguments:
        raise typer.BadParameter("give a photo, a folder of photos, or --example", param_hint="INPUT")

    from facefit.batch.formats import Output
    from facefit.batch.jobs import Job
    from facefit.batch.plan import Command

    options = {"min_face": min_face, "focal": focal, "measure": measure}
    job = Job.checked(model, options, None, common.cropping(crops, template, crop_size))
    command = Command(
        arguments, job, Output.parse(output, format), draw, boxes, jobs, cluster, overwrite, crops
    )
    common.run_command(command, "Aligning")
