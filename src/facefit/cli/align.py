"""`facefit align`."""

from pathlib import Path
from typing import Annotated

import typer

from facefit.cli import options
from facefit.cli.reporting import run_command
from facefit.examples import example_photo


def align(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT", callback=options.not_empty, help="Photos, and folders of photos."),
    ] = None,
    output: options.OutputOption = None,
    format: options.FormatOption = None,
    boxes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Fit these boxes, not detected faces: CSV with source,x0,y0,x1,y1."
        ),
    ] = None,
    draw: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|FOLDER", callback=options.not_empty, help="Draw the points on a copy of each photo."
        ),
    ] = None,
    measure: options.MeasureOption = None,
    crops: options.CropsOption = None,
    template: options.TemplateOption = None,
    crop_size: options.CropSizeOption = None,
    model: options.ModelOption = "default",
    min_face: options.MinFaceOption = 32,
    focal: options.FocalOption = None,
    overwrite: options.OverwriteOption = False,
    jobs: options.JobsOption = None,
    cluster: options.ClusterOption = None,
    example: Annotated[bool, typer.Option("--example", help="Use the bundled photo as an input.")] = False,
) -> None:
    """Find the landmarks in photos."""
    arguments = list(inputs or ())
    if example:
        arguments.append(str(example_photo()))
    if not arguments:
        raise typer.BadParameter("give a photo, a folder of photos, or --example", param_hint="INPUT")

    from facefit.batch.formats import Output
    from facefit.batch.jobs import Job
    from facefit.batch.plan import Command

    settings = {"min_face": min_face, "focal": focal, "measure": measure}
    job = Job.checked(model, settings, None, options.cropping(crops, template, crop_size))
    command = Command(
        arguments,
        job,
        Output.parse(output, format),
        draw=draw,
        crops=crops,
        boxes=boxes,
        n_processes=jobs,
        cluster=cluster,
        overwrite=overwrite,
    )
    run_command(command, "Aligning")
