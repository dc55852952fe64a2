"""`train`: from label files to a whole model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np

from facefit import limits
from facefit.aligner import Aligner
from facefit.arrays import Points, to_pairs, to_points
from facefit.errors import FacefitError
from facefit.evaluation import measures
from facefit.geometry.scheme import IBUG_68, Scheme
from facefit.geometry.shape_model import align_shapes
from facefit.heads.base import ALWAYS
from facefit.io.labels import Label, Paths, read_labels
from facefit.io.labels.problems import Problems
from facefit.model import Model, default_detector, load_model
from facefit.training.augmentation import augment
from facefit.training.backgrounds import crops_from, list_backgrounds
from facefit.training.cascade import learn_cascade
from facefit.training.confidence import learn_confidence
from facefit.training.dataset import Dataset, HeldOut, cut_dataset
from facefit.training.imputation import impute_points
from facefit.training.perturbation import any_box
from facefit.training.placement import Placement, place_by_detector, place_by_labels
from facefit.training.pose import learn_rigid_pose
from facefit.training.prior import learn_prior
from facefit.training.schedules import DESCRIPTORS, METHODS, Schedule, choose_schedule
from facefit.training.shapes import shape_correlations
from facefit.training.symmetry import Pairs, learn_scheme

# Told what is being done, and the share of all the work that is finished.
Report = Callable[[str, float], None]

_LEAST_CORRELATION = 0.4  # With the typical shape. A profile has far more, and a mirrored face far less.
_MOST_COPIES = 60  # Of one face. More add time, but no variety.
# The chance that a copy is degraded in each way: low for the steps, and high for learning visibility.
_MILD, _HARSH = 0.1, 0.35
_N_FOR_CONFIDENCE = 3500


def train(
    data: Paths,
    *,
    method: str = "pocr",
    descriptor: str | None = None,
    mirror: Pairs | None = None,
    own_boxes: bool = False,
    backgrounds: str | PathLike[str] | None = None,
    name: str = "custom",
    seed: int = 0,
    progress: Report = lambda doing, done: None,
) -> Model:
    """Learn a model from label files, or folders of them. `model.info` has its error on held-out photos.

    method: "pocr", "sdm" or "esr".
    descriptor: "learned", "sift" or "pixels". By default, learned for faces and sift for other things.
    mirror: the pairs of points that swap in a mirror; () for no mirroring. By default they are inferred.
    own_boxes: start from the labels' boxes, not the detector's, and use none of the bundled weights.
    backgrounds: a folder of photos without faces, which teaches the model to reject false alarms.
    """
    _check_options(method, descriptor, own_boxes, seed)
    faceless = [] if backgrounds is None else list_backgrounds(Path(backgrounds))
    rng = np.random.default_rng(seed)
    progress("Reading labels", 0)
    shapes = _read_shapes(data)
    points = np.array(list(shapes.values()))
    placement = (
        None if own_boxes else place_by_detector(default_detector(), shapes, rng)
    ) or place_by_labels(shapes)
    scheme = learn_scheme(points, placement.mean, mirror)
    descriptor = _choose_descriptor(method, descriptor, placement)
    dataset = cut_dataset(shapes, placement, rng, lambda done: progress("Cutting", 0.05 + 0.15 * done))
    if faceless:
        dataset.backgrounds.extend(crops_from(faceless, placement.detector, rng))

    schedule = choose_schedule(method, descriptor, scheme.n_points, placement.zoom)
    model = _learn(schedule, dataset, placement, scheme, rng, progress)
    if placement.detector and scheme.name == IBUG_68.name:
        model = _with_default_parts(model, descriptor == "learned", dataset.held_out)
    elif placement.detector or scheme.name == IBUG_68.name:
        head = learn_rigid_pose(align_shapes(points, placement.mean), scheme.mirror)
        model = replace(model, heads=(head,) if head else ())
    error, unit = _held_out_error(model, dataset.held_out)
    info: dict[str, str | int | float] = {
        "method": method,
        "descriptor": descriptor,
        "boxes": "detector" if placement.detector else "labels",
        "seed": seed,
        "n_trained": len(dataset.examples),
        "n_held_out": len(dataset.held_out),
        "held_out_error": round(error, 2),
        "error_unit": unit,
    }
    return replace(model, name=name, detector=placement.detector, info=info)


def _check_options(method: str, descriptor: str | None, own_boxes: bool, seed: int) -> None:
    if method not in METHODS:
        raise FacefitError(f"the method must be one of {', '.join(METHODS)}, not {method!r}")
    if descriptor not in (None, *DESCRIPTORS):
        raise FacefitError(f"the descriptor must be one of {', '.join(DESCRIPTORS)}, not {descriptor!r}")
    if method == "esr" and descriptor not in (None, "pixels"):
        raise FacefitError("esr compares pixels, so its descriptor must be pixels")
    if own_boxes and descriptor == "learned":
        raise FacefitError("the learned descriptor needs the detector's boxes; with your own, use sift")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise FacefitError(f"the seed must be a whole number, 0 or more, not {seed!r}")


def _choose_descriptor(method: str, descriptor: str | None, placement: Placement) -> str:
    if descriptor == "learned" and not placement.detector:
        raise FacefitError("the learned descriptor is for faces, but the detector finds few here; use sift")
    return descriptor or ("pixels" if method == "esr" else "learned" if placement.detector else "sift")


def _read_shapes(data: Paths) -> dict[Label, Points]:
    """Each label's points, with the unlabelled ones filled in. Too many labels are thinned evenly."""
    labels = read_labels(data)
    if len(labels) < limits.FEWEST_TRAINED:
        raise FacefitError(f"training needs at least {limits.FEWEST_TRAINED} labels, not {len(labels)}")
    n_kept = min(len(labels), limits.MAX_TRAINED)
    labels = [labels[index * len(labels) // n_kept] for index in range(n_kept)]
    shapes, problems = impute_points(to_points([label.points for label in labels])), Problems()
    for index in np.flatnonzero(shape_correlations(shapes) < _LEAST_CORRELATION).tolist():
        problems.add(labels[index].origin, "its points are in another order than the others', or mirrored")
    problems.raise_any()
    return dict(zip(labels, shapes, strict=True))


def _learn(
    schedule: Schedule,
    dataset: Dataset,
    placement: Placement,
    scheme: Scheme,
    rng: np.random.Generator,
    progress: Report,
) -> Model:
    """The cascade, its confidence and the tracker's prior."""
    examples = dataset.examples
    n_samples = max(min(schedule.n_samples, _MOST_COPIES * len(examples)), len(examples))
    cascade = learn_cascade(
        schedule,
        placement.mean,
        augment(examples, n_samples, scheme.mirror, _MILD, rng),
        [any_box(placement, rng) for _ in range(n_samples)],
        rng,
        lambda done: progress("Learning the steps", 0.2 + 0.55 * done),
    )
    progress("Learning confidence", 0.75)
    degraded = augment(examples, min(n_samples, _N_FOR_CONFIDENCE), scheme.mirror, _HARSH, rng)
    cascade = cascade.with_confidence(learn_confidence(cascade, degraded, dataset.backgrounds, rng))
    progress("Learning to track", 0.95)
    faces = [(example.picture, example.points) for example in examples]
    return Model("", scheme, cascade, prior=learn_prior(cascade, faces, int(rng.integers(2**31))))


def _with_default_parts(model: Model, try_regions: bool, held_out: Sequence[HeldOut]) -> Model:
    """For 300-W's points: the default model's heads, and its finer stages if they suit these labels too.

    Gaze and expression are read from those stages' networks, so they come only with them.
    """
    default = load_model("default")
    plain = replace(model, heads=tuple(head for head in default.heads if head.measure in (ALWAYS, "3d")))
    if not try_regions:
        return plain
    whole = replace(model, heads=default.heads, regions=default.regions)
    return min(plain, whole, key=lambda one: _held_out_error(one, held_out)[0])


def _held_out_error(model: Model, held_out: Sequence[HeldOut]) -> tuple[float, str]:
    """The mean error, as `evaluate` takes it, and the length that it is in percent of."""
    aligner = Aligner(model)
    fitted = np.concatenate([aligner(face.picture, face.box).points for face in held_out])
    truth = to_pairs(np.array([face.points for face in held_out]))
    if model.scheme.name == IBUG_68.name and np.isfinite(truth).all():
        unit, lengths = "eye-corner distance", measures.outer_eye_distance(truth)
    else:
        unit, lengths = "shape's size", measures.face_size(truth)
    return float(measures.capped(measures.errors(fitted, truth, lengths)).mean()), unit
