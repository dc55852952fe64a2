"""`facefit track`."""

from typing import Annotated

import typer

from facefit.cli import common


def track(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT",
            callback=common.not_empty,
            help="Videos, folders of videos or of frames, a camera's number, or a stream's address.",
        ),
    ],
    output: common.OutputOption = None,
    format: common.FormatOption = None,
    draw: Annotated[
        str | None,
        typer.Option(
            metavar="OUT.mp4|FOLDER",
            callback=common.not_empty,
            help="Draw the points on a copy of each video.",
        ),
    ] = None,
    measure: common.MeasureOption = None,
    crops: common.CropsOption = None,
    template: common.TemplateOption = None,
    crop_size: common.CropSizeOption = None,
    model: common.ModelOption = "default",
    min_face: common.MinFaceOption = 32,
    max_faces: Annotated[
        int | None, typer.Option(metavar="N", help="Follow at most this many faces.")
    ] = None,
    focal: common.FocalOption = None,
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
    overwrite: common.OverwriteOption = False,
    jobs: common.JobsOption = None,
    cluster: common.ClusterOption = None,
) -> None:
    """Follow the faces through videos."""
    from facefit.batch.formats import Output
    from facefit.batch.jobs import Job, Picks
    from facefit.batch.plan import Command

    options = {
        "min_face": min_face,
        "max_faces": max_faces,
        "focal": focal,
        "measure": measure,
        "particles": particles,
        "adapt": adapt,
        "smooth": smooth,
    }
    job = Job.checked(model, options, Picks(start, end, every), common.cropping(crops, template, crop_size))
    command = Command(inputs, job, Output.parse(output, format), draw, None, jobs, cluster, overwrite, crops)
    common.run_command(command, "Tracking")
