"""`facefit track`."""

from typing import Annotated

import typer

from facefit.cli import options
from facefit.cli.reporting import run_command


def track(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT",
            callback=options.not_empty,
            help="Videos, folders of videos or of frames, a camera's number, or a stream's address.",
        ),
    ],
    output: options.OutputOption = None,
    format: options.FormatOption = None,
    draw: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|FOLDER",
            callback=options.not_empty,
            help="Draw the points on a copy of each video: .mp4, .mov, .mkv or .webm.",
        ),
    ] = None,
    measure: options.MeasureOption = None,
    crops: options.CropsOption = None,
    template: options.TemplateOption = None,
    crop_size: options.CropSizeOption = None,
    model: options.ModelOption = "default",
    min_face: options.MinFaceOption = 32,
    max_faces: Annotated[
        int | None, typer.Option(metavar="N", help="Follow at most this many faces.")
    ] = None,
    focal: options.FocalOption = None,
    start: Annotated[float | None, typer.Option(metavar="SECONDS", help="Begin at this time.")] = None,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop before this time.")] = None,
    every: Annotated[int, typer.Option(metavar="N", help="Take every Nth frame.")] = 1,
    particles: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Starts for each face and frame; 1 is plain frame-to-frame fitting.  [default: as needed]",
        ),
    ] = None,
    adapt: Annotated[bool, typer.Option(help="Learn each person's looks while tracking.")] = True,
    smooth: Annotated[bool, typer.Option(help="Remove jitter.")] = True,
    overwrite: options.OverwriteOption = False,
    jobs: options.JobsOption = None,
    cluster: options.ClusterOption = None,
) -> None:
    """Follow the faces through videos."""
    from facefit.batch.formats import Output
    from facefit.batch.jobs import Job, Picks
    from facefit.batch.plan import Command

    settings = {
        "min_face": min_face,
        "max_faces": max_faces,
        "focal": focal,
        "measure": measure,
        "particles": particles,
        "adapt": adapt,
        "smooth": smooth,
    }
    job = Job.checked(model, settings, Picks(start, end, every), options.cropping(crops, template, crop_size))
    command = Command(
        inputs,
        job,
        Output.parse(output, format),
        draw=draw,
        crops=crops,
        n_processes=jobs,
        cluster=cluster,
        overwrite=overwrite,
    )
    run_command(command, "Tracking")
