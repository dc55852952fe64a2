"""`evaluate`: models and other tools against labelled photos and clips."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path

from facefit.aligner import ModelLike
from facefit.errors import FacefitError
from facefit.evaluation.matching import points_of, successive
from facefit.evaluation.protocol import Protocol
from facefit.evaluation.report import write_report
from facefit.evaluation.scores import Score, notes, score, summary
from facefit.evaluation.sources import ModelRunner, read_predictions
from facefit.io.labels import Label, Paths, read_labels
from facefit.io.labels.pictures import with_frames
from facefit.io.labels.reading import as_paths, holds_labels
from facefit.model import BUNDLED, Model


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A `Score` for each model, in the order given: `evaluation[0]`, or by name, `evaluation["default"]`.

    labels: the faces that were scored, in the order of each score's `errors`.
    data: the files and folders that those came from. day: when they were scored.
    """

    labels: list[Label]
    scores: list[Score]
    protocol: Protocol
    data: list[Path]
    day: date

    def __getitem__(self, key: int | str) -> Score:
        return {one.name: one for one in self.scores}[key] if isinstance(key, str) else self.scores[key]

    def __repr__(self) -> str:
        rows = summary(self.labels, self.scores, self.protocol)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join((str.ljust if i < 2 else str.rjust)(cell, widths[i]) for i, cell in enumerate(row))
            for row in rows
        ]
        return "\n".join([*lines, "", *notes(self.labels, self.protocol)])

    def save_report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page, with error curves, error by landmark and the worst cases."""
        write_report(Path(path), self.labels, self.scores, self.protocol, self.data, self.day)


def evaluate(
    data: Paths,
    models: ModelLike | Sequence[ModelLike] = "default",
    *,
    boxes: str | PathLike[str] | None = None,
    own_boxes: bool = False,
    unit: str | None = None,
    points: int | None = None,
    bound: float = 8.0,
    min_face: float = 32,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Measure how near each of `models` comes to the labels in `data`. Photos are aligned, clips tracked.

    models: "default", "sift", model files or `Model`s, or files of another tool's points, such as CSV.
    boxes: start from the boxes in this CSV file, not from the detector's.
    own_boxes: start from the labels' boxes. So does a model that was trained from those and may not be
        of faces, because it has a scheme of its own.
    unit: errors are in percent of this length: "eyes" (their outer corners), "pupils", "size", or two points
        such as "0,1". By default it is eyes for 300-W's scheme, and size for any other.
    points: 51 or 49, to score only the inner ones of 300-W's 68.
    bound: the error up to which AUC is taken, and over which a fit is a failure.
    progress: is told how many of how many faces are done.
    """
    given = [models] if isinstance(models, Model | str | PathLike) else list(models)
    if not given:
        raise FacefitError("there is nothing to evaluate: give at least one model")
    if boxes is not None and own_boxes:
        raise FacefitError("start either from a file of boxes or from the labels' own, not from both")
    paths, box_file = as_paths(data), None if boxes is None else Path(boxes)
    tools = [_points_file(one) for one in given]
    labels = read_labels(paths, excluded=[tool for tool in tools if tool])
    protocol = Protocol.choose(points_of(labels), unit, points, bound)
    predictions, runners = [], []
    for one, tool in zip(given, tools, strict=True):
        if tool:
            predictions.append(read_predictions(tool, labels, protocol.points, paths))
        else:
            runners.append(ModelRunner(one, labels, min_face, box_file, own_boxes))
            predictions.append(runners[-1].predictions)
    done = 0
    for source, frame, here in with_frames(labels if runners else []):
        for runner in runners:
            runner.predictions.add(runner.fit(source, frame), here)
        done += len(here)
        progress(done, len(labels))
    scored = [labels[index] for index in protocol.faces.tolist()]
    truth, pairs = points_of(scored), successive(scored)
    scores = [score(one, truth, pairs, protocol) for one in predictions]
    return Evaluation(scored, scores, protocol, paths, date.today())


def _points_file(given: ModelLike) -> Path | None:
    """None for a model."""
    if isinstance(given, Model) or given in BUNDLED or not holds_labels(Path(given)):
        return None
    return Path(given)
