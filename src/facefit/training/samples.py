"""What a cascade trains on: faces, each with several perturbed shapes (PO-CR, section 3.3, step I)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from facefit.arrays import Floats, Integers, Points
from facefit.cascade.steps import Step
from facefit.descriptors.base import Descriptor, Views
from facefit.geometry.shape_model import ShapeModel
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture

# Features are made, used and dropped this many shapes at a time.
_BATCH = 768
# The features that a PCA holds in memory.
_MOST_PCA_NUMBERS, _MOST_PCA_ROWS = 30_000_000, 4000


class Batch(NamedTuple):
    """members: (n,), samples of one fold. features: (n * n_starts, n_features), I(s) of their shapes."""

    fold: int
    members: Integers
    features: Floats


@dataclass(frozen=True, eq=False)
class Samples:
    """n faces, in random order, as one descriptor sees them through `transforms`.

    truth: (n, n_points), in each transform's face coordinates.
    shapes: (n, n_starts, n_points), the current estimates, likewise.
    folds: (n,), from 0. All samples of one face share a fold.
    final: whether this is the last stage, which should rather refine good fits than rescue bad ones.
    memory: views past this many bytes are made again each time that they are needed.
    """

    descriptor: Descriptor
    pictures: Sequence[Picture]
    transforms: Sequence[Similarity]
    truth: Points
    shapes: Points
    folds: Integers
    final: bool = True
    memory: float = 480 * 1024**2
    _views: dict[int, Views] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.truth)

    def view(self, index: int) -> Views:
        if index in self._views:
            return self._views[index]
        view = self.descriptor.look(self.pictures[index], stack([self.transforms[index]]))
        if len(self._views) * view.maps.nbytes < self.memory:
            self._views[index] = view
        return view

    def batches(self) -> Iterator[Batch]:
        size = max(_BATCH // self.shapes.shape[1], 1)
        for fold in np.unique(self.folds).tolist():
            in_fold = np.flatnonzero(self.folds == fold)
            for members in np.split(in_fold, range(size, len(in_fold), size)):
                features = np.concatenate([self.view(i).sample(self.shapes[i]) for i in members.tolist()])
                yield Batch(fold, members, features.reshape(len(features), -1))

    def some_features(self, shapes: Points) -> Floats:
        """I(s) for as many of `shapes`, (n, n_points), as a PCA needs: (n_rows, n_features)."""
        width = self.view(0).sample(shapes[0]).size
        features = np.empty((min(len(self), _MOST_PCA_ROWS, _MOST_PCA_NUMBERS // width), width), np.float32)
        for index, row in enumerate(features):
            row[:] = self.view(index).sample(shapes[index]).ravel()
        return features

    def parameters(self, shape: ShapeModel, members: Integers) -> tuple[Floats, Floats]:
        """p and Δp = p* - p, both (len(members) * n_starts, n_parameters)."""
        now = shape.encode(self.shapes[members])
        wanted = shape.encode(self.truth[members])[:, None] - now
        return now.reshape(-1, shape.n_parameters), wanted.reshape(-1, shape.n_parameters)

    def weights(self, members: Integers) -> Floats:
        """For least squares. In the final stage, a shape counts less the further off it is."""
        return 1 / (1 + self.final * (self.errors[members].ravel() / self._usual_error) ** 2)

    @cached_property
    def errors(self) -> Floats:
        """(n, n_starts): each estimate's mean distance from the truth, in face sizes."""
        return np.abs(self.shapes - self.truth[:, None]).mean(axis=2) + 1e-6

    @cached_property
    def _usual_error(self) -> float:
        return float(np.median(self.errors))

    def moved(self, shapes: Points) -> Samples:
        return replace(self, shapes=shapes)


# A way to train a stage. It gives a step for each shape model, with the samples as that step leaves them.
Method = Callable[[Samples, Sequence[ShapeModel], np.random.Generator], Iterator[tuple[Step, Samples]]]
