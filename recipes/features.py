"""A model's own view of many faces, for the heads of gaze and expression to learn from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from facefit.arrays import Floats, Pixels, Points
from facefit.cascade.fits import Fits
from facefit.geometry.pose import Camera
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.heads.base import Subjects
from facefit.heads.features import BLOCKS, EYES, MOUTH, Features
from facefit.heads.perceptron import Linear
from facefit.model import Model
from facefit.picture import Picture
from facefit.training.regression import to_half_precision

_CAMERA = Camera(0, 1e4)  # So long a lens that a face's place in the picture makes no difference.
_SLACK = 0.02  # How far off a fit starts, in face sizes.
_MOST_FOR_AXES = 8000


class Table(NamedTuple):
    """Many faces' features. Those of small faces are NaN.

    blocks: as `Features.blocks` gives them, (n_faces, 2, n): of each face, and of its mirror image.
    turns: (n_faces,), of their frames.
    n_summaries: the length of the summary that starts each region's block.
    """

    blocks: list[Floats]
    turns: Points
    n_summaries: list[int]

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.turns)

    @property
    def shapes(self) -> Points:
        """(n_faces, 2, 72), aligned."""
        return self.blocks[0].view(np.complex64)

    @property
    def quick_blocks(self) -> list[Floats]:
        """What a quick reading sees: the shape, and the regions' summaries."""
        shape, *regions = self.blocks
        return [shape, *(block[..., :n] for block, n in zip(regions, self.n_summaries, strict=False))]

    def take(self, chosen: np.ndarray) -> "Table":
        return Table([block[chosen] for block in self.blocks], self.turns[chosen], self.n_summaries)


def features_of(model: Model) -> Features:
    return Features(model.cascade.mean, model.cascade.stages[-1].descriptor)


def refined_fit(model: Model, picture: Picture, start: Similarity) -> Fits:
    """Of one face, with its regions."""
    return model.refiner.refine(picture, model.cascade.fit(picture, stack([start])))


def describe(model: Model, faces: Iterable[tuple[Pixels, Similarity]], n_faces: int) -> Table:
    """faces: each one's grey pixels and rough frame."""
    features, rng = features_of(model), np.random.default_rng(0)
    blocks: list[Floats] = []
    turns, n_summaries = np.full(n_faces, np.nan, np.complex64), []
    for index, (pixels, frame) in enumerate(faces):
        picture, (turn, shift) = Picture(pixels), rng.normal(0, _SLACK, 4).view(complex).tolist()
        fits = refined_fit(model, picture, frame.after(Similarity(1 + turn, shift)))
        eyes, mouth = fits.regions[EYES], fits.regions[MOUTH]
        if not (eyes.fitted[0] and mouth.fitted[0]):
            continue
        aligned = features.align(Subjects(fits, picture, _CAMERA, {}))
        plain, mirrored = (features.blocks(picture, fits, aligned, flip) for flip in (False, True))
        values = list(map(np.concatenate, zip(plain, mirrored, strict=True)))
        if not blocks:
            n_summaries = [region.views.summaries.shape[-1] for region in (eyes, eyes, mouth)]
            blocks = [
                np.full((n_faces, *both.shape), np.nan, np.float32 if name == "shape" else np.float16)
                for name, both in zip(BLOCKS, values, strict=True)
            ]
        for block, both in zip(blocks, values, strict=True):
            block[index] = both
        turns[index] = aligned.transforms[0, 0]
    return Table(blocks, turns, n_summaries)


def whitening(values: Floats, n_axes: int, floor: float) -> Linear:
    """Onto the principal axes of (..., n), at a spread of 1. floor: a share of their mean variance."""
    values = values.reshape(-1, values.shape[-1])
    sample = values[:: max(len(values) // _MOST_FOR_AXES, 1) | 1].astype(np.float32)
    centre = sample.mean(axis=0)
    variances, axes = np.linalg.eigh((sample - centre).T @ (sample - centre) / len(sample))
    variances, axes = variances[: -n_axes - 1 : -1], axes[:, : -n_axes - 1 : -1]
    weights = to_half_precision(axes / np.sqrt(variances + floor * variances.mean()))
    return Linear(weights, -centre @ weights)


def project(projections: Sequence[Linear], blocks: Sequence[Floats]) -> Floats:
    """(n_faces, 2, n_inputs)."""
    parts = [
        layer(block.reshape(-1, block.shape[-1]).astype(np.float32))
        for layer, block in zip(projections, blocks, strict=True)
    ]
    return np.concatenate(parts, axis=1).reshape(len(blocks[0]), 2, -1)


def absorb(projections: Sequence[Linear], layers: tuple[Linear, ...]) -> tuple[Linear, ...]:
    """The perceptron that does to joined blocks what `layers` do to their projections."""
    weights = block_diag(*(projection.weights for projection in projections))
    bias, first = np.concatenate([projection.bias for projection in projections]), layers[0]
    return Linear(weights @ first.weights, first(bias)), *layers[1:]


def angles_of(model: Model, shapes: Points) -> Floats:
    """(n, 72), aligned -> (n, 2): pitch and yaw along the line of sight, by the model's first head."""
    fits = Fits.empty(68)._replace(points=np.ascontiguousarray(shapes[:, :68]))
    return model.heads[0](Subjects(fits, None, _CAMERA, {}))["view"][:, :2]
