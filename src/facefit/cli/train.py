"""`facefit train`."""

import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from facefit.cli.console import Progress, say
from facefit.cli.options import PATH, not_empty
from facefit.errors import FacefitError, explain

if TYPE_CHECKING:
    from facefit.model import Model

_ENDING = ".facefit"


@click.command()
@click.argument("data", nargs=-1, required=True, callback=not_empty, help="Label files, or folders of them.")
@click.option("-o", "--output", type=PATH, required=True, metavar="MODEL.facefit", help="The model to write.")
@click.option("--method", default="pocr", metavar="pocr|sdm|esr", help="How the steps are learned.")
@click.option(
    "--descriptor",
    metavar="learned|sift|pixels",
    help="By default: learned for faces, sift for other things, and pixels for esr.",
)
@click.option(
    "--mirror",
    metavar="0-1,3-4|none",
    help="The points that swap in a mirror, counted from 0. By default they are inferred.",
)
@click.option(
    "--own-boxes", is_flag=True, help="Start from the labels' boxes, and use none of the bundled weights."
)
@click.option(
    "--backgrounds",
    metavar="FOLDER",
    callback=not_empty,
    help="Photos without faces, to learn false alarms from.",
)
@click.option("--seed", default=0, help="The same seed and data give the same model.")
def train(
    data: tuple[str, ...],
    output: Path,
    method: str,
    descriptor: str | None,
    mirror: str | None,
    own_boxes: bool,
    backgrounds: str | None,
    seed: int,
) -> None:
    """Train a model on your own landmarks."""
    pairs = None if mirror is None else _parse_pairs(mirror)
    _check_output(output)

    from facefit.training import pipeline

    with Progress("Training") as bar:

        def show(doing: str, done: float) -> None:
            bar.title = doing
            bar.show(done, 1)

        model = pipeline.train(
            list(data),
            method=method,
            descriptor=descriptor,
            mirror=pairs,
            own_boxes=own_boxes,
            backgrounds=backgrounds,
            name=output.stem,
            seed=seed,
            progress=show,
        )
    _save(model, output)
    for line in _summary(model, output):
        say(line)


def _parse_pairs(text: str) -> list[tuple[int, int]]:
    if text.strip().lower() == "none":
        return []
    matches = [re.fullmatch(r"\s*([0-9]{1,6})\s*-\s*([0-9]{1,6})\s*", pair) for pair in text.split(",")]
    if not all(matches):
        raise FacefitError(f"--mirror must be pairs such as 0-1,3-4, or none, not {text!r}")
    return [(int(match[1]), int(match[2])) for match in matches if match]


def _check_output(output: Path) -> None:
    """Fail now on what would stop the finished model from being saved. The ending keeps inputs safe."""
    if output.suffix.lower() != _ENDING or output.is_dir():
        raise FacefitError(f"{output}: the model must be a file whose name ends in {_ENDING}")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FacefitError(f"{output}: {error.strerror}") from error


def _save(model: Model, output: Path) -> None:
    try:
        model.save(output)
    except OSError as error:
        rescued = Path(tempfile.mkdtemp(prefix="facefit-")) / f"model{_ENDING}"
        model.save(rescued)
        raise FacefitError(f"{explain(error)}; the model is saved as {rescued} instead") from error


def _summary(model: Model, output: Path) -> list[str]:
    info, scheme = model.info, model.scheme
    lines = [
        f"wrote {output}: {scheme.n_points} points, {info['method']} on the {info['descriptor']} descriptor, "
        f"from {info['n_trained']:,} labels, {'' if scheme.mirror else 'not '}mirrored",
        f"mean error on {info['n_held_out']:,} held-out labels: "
        f"{info['held_out_error']}% of the {info['error_unit']}",
    ]
    if info["boxes"] == "labels":
        lines.append(
            "it learned from the labels' boxes; unless the face detector's are like them, use --boxes"
        )
    return lines
