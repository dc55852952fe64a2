"""`facefit evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from facefit.cli.console import Progress, say
from facefit.cli.options import MinFaceOption, not_empty


def evaluate(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA", callback=not_empty, help="Label files, or folders of labelled photos or clips."
        ),
    ],
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME|FILE",
            help="default, sift, a file from facefit train, or a CSV of another tool's points. "
            "Repeat it to compare.  [default: default]",
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page of curves and the worst cases.")
    ] = None,
    boxes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from these boxes: CSV with source,x0,y0,x1,y1.")
    ] = None,
    own_boxes: Annotated[bool, typer.Option("--own-boxes", help="Start from the labels' boxes.")] = False,
    unit: Annotated[
        str | None,
        typer.Option(
            metavar="eyes|pupils|size|A,B",
            help="Errors are in percent of the distance between the outer eye corners, the pupils or points "
            "A and B, or of the face's size.  [default: eyes for 300-W's points, else size]",
        ),
    ] = None,
    points: Annotated[
        int | None, typer.Option(metavar="68|51|49", help="Score only the inner ones of 300-W's points.")
    ] = None,
    bound: Annotated[float, typer.Option(metavar="ERROR", help="For AUC and the failure rate.")] = 8.0,
    min_face: MinFaceOption = 32,
) -> None:
    """Measure models, or another tool, against labelled photos or clips."""
    from facefit.evaluation import pipeline
    from facefit.evaluation.report import check_report_path

    if report is not None:
        check_report_path(report)
    with Progress("Evaluating") as bar:
        evaluation = pipeline.evaluate(
            data,
            models or "default",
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
