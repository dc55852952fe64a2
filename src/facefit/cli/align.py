"""`facefit align`."""

from pathlib import Path

import click

from facefit.cli import options
from facefit.cli.reporting import run_command
from facefit.examples import example_photo


@click.command()
@click.argument(
    "inputs", nargs=-1, metavar="INPUT...", callback=options.not_empty, help="Photos, and folders of photos."
)
@options.of_batches
@click.option(
    "--boxes",
    type=options.PATH,
    metavar="FILE",
    help="Fit these boxes, not detected faces: CSV with source,x0,y0,x1,y1.",
)
@click.option(
    "--draw",
    metavar="FILE|FOLDER",
    callback=options.not_empty,
    help="Draw the points on a copy of each photo.",
)
@click.option("--example", is_flag=True, help="Use the bundled photo as an input.")
def align(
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
    boxes: Path | None,
    draw: str | None,
    example: bool,
) -> None:
    """Find the landmarks in photos."""
    arguments = list(inputs)
    if example:
        arguments.append(str(example_photo()))
    if not arguments:
        raise click.BadParameter("give a photo, a folder of photos, or --example", param_hint="INPUT")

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
