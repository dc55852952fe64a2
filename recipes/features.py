"""A model's own view of many faces, for the heads of gaze and expression to learn from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.cascade.regions import FittedFace, middle, refine
from facefit.geometry.pose import Camera
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.heads.base import Subject
from facefit.heads.features import Features, has_regions
from facefit.heads.perceptron import Linear
from facefit.model import Model
from facefit.picture import Picture
from facefit.training.regression import to_half_precision

_BROW_ZOOM, _BROW_DROP = 1.45, 0.05j  # This fits both brows into the mouth's crop.
_SLACK = 0.02  # How far off a fit starts, in face sizes.
_MOST_FOR_AXES = 8000


class Table(NamedTuple):
    """Each face, and then its mirror image: every array starts with (n_faces, 2). Small faces are NaN.

    blocks: as `Features.blocks` gives them. turns: of their frames.
    """

    blocks: list[Floats]
    turns: Points

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.turns[:, 0])

    @property
    def shapes(self) -> Points:
        """(n_faces, 2, 72), aligned."""
        return self.blocks[0].view(np.complex64)

    def take(self, chosen: np.ndarray) -> "Table":
        return Table([block[chosen] for block in self.blocks], self.turns[chosen])


def features_of(model: Model) -> Features:
    mean, mouth = model.cascade.mean, next(region for region in model.regions if region.name == "mouth")
    brow_frame = np.array([_BROW_ZOOM, middle(mean[17:27]).imag * 1j + _BROW_DROP], np.complex64)
    return Features(mean, mouth.stage.descriptor, brow_frame)


def describe(model: Model, faces: Iterable[tuple[Pixels, Similarity]], n_faces: int) -> Table:
    """faces: each one's grey pixels and rough frame."""
    features, rng = features_of(model), np.random.default_rng(0)
    blocks: list[Floats] = []
    turns = np.full((n_faces, 2), np.nan, np.complex64)
    for index, (pixels, frame) in enumerate(faces):
        turn, shift = rng.normal(0, _SLACK, 4).view(complex).tolist()
        for side, (picture, face) in enumerate(
            _both_ways(model, pixels, frame.after(Similarity(1 + turn, shift)))
        ):
            if has_regions(face):
                values = features.blocks(face, picture)
                blocks = blocks or [
                    np.full((n_faces, 2, len(value)), np.nan, np.float16 if number else np.float32)
                    for number, value in enumerate(values)
                ]
                for block, value in zip(blocks, values, strict=True):
                    block[index, side] = value
                turns[index, side] = features.shape(face)[0].turn
    return Table(blocks, turns)


def whitening(values: Floats, n_axes: int, floor: float) -> Linear:
    """Onto the principal axes of (..., n), at a spread of 1. floor: a share of their mean variance."""
    values = values.reshape(-1, values.shape[-1])
    sample = values[:: max(len(values) // _MOST_FOR_AXES, 1) | 1].astype(np.float32)
    centre = sample.mean(axis=0)
    variances, axes = np.linalg.eigh((sample - centre).T @ (sample - centre) / len(sample))
    variances, axes = variances[: -n_axes - 1 : -1], axes[:, : -n_axes - 1 : -1]
    weights = to_half_precision(axes / np.sqrt(variances + floor * variances.mean()))
    return Linear(weights, -centre @ weights)


def project(projections: Sequence[Linear], table: Table) -> Floats:
    """(n_faces, 2, n_inputs)."""
    parts = [
        layer(block.reshape(-1, block.shape[-1]).astype(np.float32))
        for layer, block in zip(projections, table.blocks, strict=True)
    ]
    return np.concatenate(parts, axis=1).reshape(len(table.turns), 2, -1)


def _both_ways(model: Model, pixels: Pixels, frame: Similarity) -> Iterator[tuple[Picture, FittedFace]]:
    """The cascade's fit serves the mirror image too, but the regions look at each."""
    picture, edge = Picture(pixels), pixels.shape[1] - 1
    face = FittedFace.of(model.cascade.fit(picture, frame))
    yield picture, refine(face, model.regions, picture)
    picture, (turn, shift) = Picture(cv2.flip(pixels, 1)), face.frame
    points = edge - face.points[list(IBUG_68.mirror)].conj()
    face = face._replace(points=points, frame=Similarity(turn.conjugate(), edge - shift.conjugate()))
    yield picture, refine(face, model.regions, picture)


def angles_of(model: Model, shapes: Points) -> Floats:
    """(n, 72), aligned -> (n, 2): pitch and yaw along the line of sight, by the model's first head."""
    faces = (FittedFace(shape[:68], *[None] * 4) for shape in shapes)
    return np.array([model.heads[0](Subject(face, None, Camera(0, 1e4), {}))["view"][:2] for face in faces])
