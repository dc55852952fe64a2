"""`facefit align`."""

from pathlib import Path
from typing import Any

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
    inputs: tuple[str, ...], boxes: Path | None, draw: str | None, example: bool, **values: Any
) -> None:
    """Find the landmarks in photos."""
    arguments = list(inputs)
    if example:
        arguments.append(str(example_photo()))
    if not arguments:
        raise click.BadParameter("give a photo, a folder of photos, or --example", param_hint="INPUT")

    from facefit.batch.jobs import Job

    shared = options.Shared(**values)
    job = Job.checked(shared.model, shared.settings, None, shared.cropping())
    run_command(shared.command(arguments, job, draw, boxes), "Aligning")
