"""`facefit track`."""

from typing import Any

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
    help="Use the PIEFA paper's method, with N starts for each face; 1 is plain frame-to-frame fitting.",
)
@click.option("--adapt/--no-adapt", default=True, help="Learn each person's looks while tracking.")
@click.option("--smooth/--no-smooth", default=True, help="Remove jitter.")
def track(
    inputs: tuple[str, ...],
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
    **values: Any,
) -> None:
    """Follow the faces through videos."""
    from facefit.batch.jobs import Job, Picks

    shared = options.Shared(**values)
    settings = shared.settings | {
        "max_faces": max_faces,
        "particles": particles,
        "adapt": adapt,
        "smooth": smooth,
    }
    cropping = shared.cropping(rate=crop_fps, min_seconds=min_seconds)
    job = Job.checked(shared.model, settings, Picks(start, end, every), cropping)
    run_command(shared.command(inputs, job, draw), "Tracking")
