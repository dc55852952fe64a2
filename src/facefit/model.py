"""Everything that facefit has learned about one set of landmarks."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import resources
from os import PathLike
from pathlib import Path

import numpy as np

from facefit import vocabulary
from facefit.arrays import expect_shape
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Refiner, Region
from facefit.descriptors.learned import Encoder
from facefit.detection.detector import Detector
from facefit.errors import FacefitError
from facefit.geometry.scheme import Scheme
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.heads.base import Head
from facefit.io.model_file import read_model_file, write_model_file
from facefit.picture import Picture
from facefit.results.collect import Collector, MeasureLike
from facefit.tracking.piefa.prior import Prior

BUNDLED = ("default", "sift")


@dataclass(frozen=True, eq=False)
class Model:
    """A trained landmark model. It is read-only, and safe to share between threads.

    info: plain facts about its training, such as the method and the held-out error.
    prior: what PIEFA needs. Without it, faces are tracked by fitting from frame to frame.
    detector: the one whose boxes it learned from. Without it, faces are found by the default model's.
    regions: the finer stages that follow the cascade.
    heads: what measures the fitted face, one after another. What none of them gives is left empty.
    identity: gives embeddings that are alike for one person's faces. Without it, the default model's does.
    """

    name: str
    scheme: Scheme
    cascade: Cascade
    info: dict[str, str | int | float] = field(default_factory=dict)
    prior: Prior | None = None
    detector: Detector | None = None
    regions: tuple[Region, ...] = ()
    heads: tuple[Head, ...] = ()
    identity: Encoder | None = None

    def __post_init__(self) -> None:
        expect_shape("the mean shape", self.cascade.mean, self.scheme.n_points)

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.scheme.n_points} points>"

    @cached_property
    def refiner(self) -> Refiner:
        return Refiner(self.regions, self.scheme.n_points)

    def detector_or_default(self) -> Detector:
        return self.detector or default_detector()

    def collector(self, measure: MeasureLike = None, focal: float | None = None) -> Collector:
        """What turns this model's fitted faces into `Faces`."""
        return Collector(self.scheme, self.cascade.mean, self.heads, measure, focal)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file, which appears whole or not at all."""
        write_model_file(vocabulary.describe(self), Path(path))


def load_model(name: str | PathLike[str]) -> Model:
    """Open a bundled model by name, "default" or "sift", or a model file."""
    if name in BUNDLED:
        return _bundled(name)
    path = Path(name)
    try:
        model = vocabulary.build(read_model_file(path))
        _try_out(model)
    except FileNotFoundError as error:
        raise FacefitError(f"{path}: no such model file; the bundled models are default and sift") from error
    except FacefitError as error:
        raise FacefitError(f"{path}: {error}") from error
    except (PermissionError, IsADirectoryError) as error:
        raise FacefitError(f"{path}: {error.strerror}") from error
    except MemoryError:
        raise
    except Exception as error:  # Damage can surface in zipfile, json, NumPy, OpenCV or a constructor.
        raise FacefitError(f"{path}: not a facefit model, or one that is cut short or damaged") from error
    return model


def default_detector() -> Detector:
    detector = _bundled("default").detector
    assert detector is not None
    return detector


def default_encoder() -> Encoder:
    encoder = _bundled("default").identity
    assert encoder is not None
    return encoder


@cache
def _bundled(name: str) -> Model:
    with resources.as_file(resources.files("facefit") / "models" / f"{name}.facefit") as path:
        return vocabulary.build(read_model_file(path), trusted=True)


def _try_out(model: Model) -> None:
    """Run every part on a blank picture, so that a mismatch fails now and not in the middle of a job."""
    picture, frame = Picture(np.zeros((64, 64), np.uint8)), Similarity(1000, 32 + 32j)
    last = model.cascade.run(picture, stack([frame]), model.cascade.mean[None])
    fits = model.refiner.refine(picture, model.cascade.to_fits(last))
    model.collector("all").photo(fits, picture)
    if model.detector is not None:
        model.detector(picture, 32, 0.5)
    if model.identity is not None:
        expect_shape("two embeddings", model.identity(picture, stack([frame, frame])), 2, None)
    if model.prior is not None:
        n_points, n_features = last.views.sample(last.shapes).shape[-2:]
        expect_shape("the prior's axes", model.prior.axes, n_points, None, n_features)
