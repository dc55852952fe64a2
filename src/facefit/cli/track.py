"""`facefit track`."""

import click

from facefit.cli import options
from facefit.cli.reporting import run_command


@click.command()
@click.argument(
    "inputs",
    nargs=-1,
    required=True,
    metavar="INPUT...",
    callback=options.not_empty,
    help="Videos, folders of videos or of frames, a camera's number, or a stream's address.",
)
@options.of_batches
@click.option(
    "--draw",
    metavar="FILE|FOLDER",
    callback=options.not_empty,
    help="Draw the points on a copy of each video: .mp4, .mov, .mkv or .webm.",
)
@click.option(
    "--crop-fps",
    type=click.FloatRange(0.01, 1000),
    metavar="RATE",
    callback=options.not_nan,
    help="The clips' frames a second.  [default: the video's, or 25 for mouth]",
)
@click.option(
    "--min-seconds",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    callback=options.not_nan,
    help="Leave out clips that are shorter.  [default: 1]",
)
@click.option("--max-faces", type=int, metavar="N", help="Follow at most this many faces.")
@click.option("--start", type=float, metavar="SECONDS", help="Begin at this time.")
@click.option("--end", type=float, metavar="SECONDS", help="Stop before this time.")
@click.option("--every", default=1, metavar="N", help="Take every Nth frame.")
@click.option(
    "--particles",
    type=int,
    metavar="N",
    help="Starts for each face and frame; 1 is plain frame-to-frame fitting.  [default: as needed]",
)
@click.option("--adapt/--no-adapt", default=True, help="Learn each person's looks while tracking.")
@click.option("--smooth/--no-smooth", default=True, help="Remove jitter.")
def track(
    inputs: tuple[str, ...],
    output: str | None,
    format: str | None,
    measure: tuple[str, ...],
    crops: str | None,
    template: str | None,
    crop_size: int | None,
    model: str,
    min_face: float,
    focal: float | None,
    overwrite: bool,
    jobs: int | None,
    cluster: str | None,
    draw: str | None,
    crop_fps: float | None,
    min_seconds: float | None,
    max_faces: int | None,
    start: float | None,
    end: float | None,
    every: int,
    particles: int | None,
    adapt: bool,
    smooth: bool,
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
    cropping = options.cropping(crops, template, crop_size, rate=crop_fps, min_seconds=min_seconds)
    job = Job.checked(model, settings, Picks(start, end, every), cropping)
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
