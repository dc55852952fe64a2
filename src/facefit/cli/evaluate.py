"""`facefit evaluate`."""

from pathlib import Path

import click

from facefit.cli import options
from facefit.cli.console import Progress, say


@click.command()
@click.argument(
    "data",
    nargs=-1,
    required=True,
    callback=options.not_empty,
    help="Label files, or folders of labelled photos or clips.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME|FILE",
    help="default, sift, a file from facefit train, or a CSV of another tool's points. "
    "Repeat it to compare.  [default: default]",
)
@click.option(
    "--report", type=options.PATH, metavar="FILE.html", help="Write a page of curves and the worst cases."
)
@click.option(
    "--boxes", type=options.PATH, metavar="FILE", help="Start from these boxes: CSV with source,x0,y0,x1,y1."
)
@click.option("--own-boxes", is_flag=True, help="Start from the labels' boxes.")
@click.option(
    "--unit",
    metavar="eyes|pupils|size|A,B",
    help="Errors are in percent of the distance between the outer eye corners, the pupils or points "
    "A and B, or of the face's size.  [default: eyes for 300-W's points, else size]",
)
@click.option("--points", type=int, metavar="68|51|49", help="Score only the inner ones of 300-W's points.")
@click.option("--bound", default=8.0, metavar="ERROR", help="For AUC and the failure rate.")
@options.min_face
def evaluate(
    data: tuple[str, ...],
    models: tuple[str, ...],
    report: Path | None,
    boxes: Path | None,
    own_boxes: bool,
    unit: str | None,
    points: int | None,
    bound: float,
    min_face: float,
) -> None:
    """Measure models, or another tool, against labelled photos or clips."""
    from facefit.evaluation import pipeline
    from facefit.evaluation.report import check_report_path

    if report is not None:
        check_report_path(report)
    with Progress("Evaluating") as bar:
        evaluation = pipeline.evaluate(
            list(data),
            list(models) or "default",
            boxes=boxes,
            own_boxes=own_boxes,
            unit=unit,
            points=points,
            bound=bound,
            min_face=min_face,
            progress=bar.show,
        )
    print(evaluation, flush=True)
    if report is not None:
        evaluation.save_report(report)
        say(f"wrote {report}")
