"""`train`: from label files to a whole model."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from facefit.arrays import Points, to_pairs, to_points
from facefit.cascade.fitting import Cascade
from facefit.errors import FacefitError
from facefit.evaluation import measures
from facefit.io.labels import Label, Paths, read_labels, with_pictures
from facefit.learning import backgrounds as background
from facefit.learning.cascade import learn_cascade
from facefit.learning.examples import CROP_FRAME, Example, cut, vary
from facefit.learning.judge import learn_judge
from facefit.learning.placement import Placement, place_by_detector, place_by_labels
from facefit.learning.recipes import DESCRIPTORS, METHODS, choose_recipe
from facefit.learning.shapes import Pairs, complete, learn_scheme
from facefit.learning.split import choose_held_out
from facefit.learning.starts import any_box, measured_box
from facefit.model import Model
from facefit.picture import Picture
from facefit.shape.model import align_shapes
from facefit.shape.pose import learn_head
from facefit.shape.scheme import IBUG_68, Scheme
from facefit.shape.similarity import Similarity
from facefit.tracking.learning import learn_prior

# Told what is being done, and the share of all the work that is finished.
Report = Callable[[str, float], None]

FEWEST_LABELS = 5
_MOST_COPIES = 60  # Of one face. More add time, but no variety.
_N_JUDGED = 4000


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
    rng = np.random.default_rng(seed)
    progress("Reading labels", 0)
    labels = read_labels(data)
    if len(labels) < FEWEST_LABELS:
        raise FacefitError(f"training needs at least {FEWEST_LABELS} labelled faces, not {len(labels)}")
    points = complete(to_points([label.points for label in labels]))
    shapes = dict(zip(labels, points, strict=True))
    placement = (None if own_boxes else place_by_detector(shapes, rng)) or place_by_labels(shapes)
    mean, scheme = placement.mean, learn_scheme(points, placement.mean, mirror)
    descriptor = _choose_descriptor(method, descriptor, placement)
    recipe = choose_recipe(method, descriptor)

    taught, tested, others = _cut_out(shapes, mean, rng, progress)
    if backgrounds is not None:
        others += background.from_folder(Path(backgrounds), placement.by_detector, rng)

    n_trials = max(min(recipe.n_trials, _MOST_COPIES * len(taught)), len(taught))
    shares = iter(np.linspace(0.2, 0.8, 1 + sum(len(sizes) for _, sizes in recipe.stages)).tolist())
    progress("Learning the steps", next(shares))
    cascade = learn_cascade(
        recipe,
        mean,
        vary(taught, n_trials, scheme.mirror, 0.1, rng),
        [any_box(placement, rng) for _ in range(n_trials)],
        rng,
        on_step=lambda: progress("Learning the steps", next(shares)),
    )
    progress("Learning confidence", 0.8)
    judge = learn_judge(
        cascade, vary(taught, min(n_trials, _N_JUDGED), scheme.mirror, 0.35, rng), others, rng
    )
    progress("Learning to track", 0.95)
    prior = learn_prior(cascade, [(example.picture, example.points) for example in taught], seed)
    head = (
        learn_head(align_shapes(points, mean), scheme.mirror)
        if placement.by_detector or scheme is IBUG_68
        else None
    )
    info: dict[str, str | int | float] = {
        "method": method,
        "descriptor": descriptor,
        "boxes": "detector" if placement.by_detector else "labels",
        "seed": seed,
        "n_trained": len(taught),
        "n_held_out": len(tested),
        **_measure(cascade, scheme, tested, placement, rng),
    }
    return Model(name, scheme, cascade, judge, info, prior, head)


def _check_options(method: str, descriptor: str | None, own_boxes: bool, seed: int) -> None:
    if method not in METHODS:
        raise FacefitError(f"the method must be one of {', '.join(METHODS)}, not {method!r}")
    if descriptor not in (None, *DESCRIPTORS):
        raise FacefitError(f"the descriptor must be one of {', '.join(DESCRIPTORS)}, not {descriptor!r}")
    if method == "esr" and descriptor not in (None, "pixels"):
        raise FacefitError("esr compares pixels, so its descriptor must be pixels")
    if own_boxes and descriptor == "learned":
        raise FacefitError("the learned descriptor needs the detector's boxes; with your own, use sift")
    if seed < 0:
        raise FacefitError(f"the seed must be 0 or more, not {seed}")


def _choose_descriptor(method: str, descriptor: str | None, placement: Placement) -> str:
    if descriptor == "learned" and not placement.by_detector:
        raise FacefitError("the learned descriptor is for faces, but the detector finds few here; use sift")
    return descriptor or ("pixels" if method == "esr" else "learned" if placement.by_detector else "sift")


def _cut_out(
    shapes: dict[Label, Points], mean: Points, rng: np.random.Generator, progress: Report
) -> tuple[list[Example], list[Example], list[Picture]]:
    """The examples to train on, those held out (NaN where unlabelled), and backgrounds from the former."""
    held_out = dict(zip(shapes, choose_held_out([label.source for label in shapes]), strict=True))
    taught: list[Example] = []
    tested: list[Example] = []
    others: list[Picture] = []
    for picture, labels in with_pictures(shapes):
        frames = [Similarity.between(mean, shapes[label]) for label in labels]
        for label, frame in zip(labels, frames, strict=True):
            crop, to_crop = cut(picture, frame)
            visibility = np.where(np.isnan(label.points[:, 0]), np.nan, label.visible)
            group, points = (tested, to_points(label.points)) if held_out[label] else (taught, shapes[label])
            group.append(Example(crop, to_crop(points), visibility, len(group)))
        done = (len(taught) + len(tested)) / len(shapes)
        due = round(done * min(background.N_BACKGROUNDS, 8 * len(shapes))) - len(others)
        others += background.beside(picture, frames, min(due, 8), rng)
        progress("Cutting out the faces", 0.05 + 0.15 * done)
    return taught, tested, others


def _measure(
    cascade: Cascade,
    scheme: Scheme,
    tested: Sequence[Example],
    placement: Placement,
    rng: np.random.Generator,
) -> dict[str, str | float]:
    """The mean error on the held-out faces, from boxes as far off as the real ones."""
    fitted = []
    for picture, points, _, _ in tested:
        fitted.append(cascade.fit(picture, CROP_FRAME.after(measured_box(placement, rng))).points[0])
    truth = to_pairs(np.array([example.points for example in tested]))
    unit, lengths = "face size", np.full(len(tested), CROP_FRAME.size)
    if scheme.name == IBUG_68.name and np.isfinite(truth).all():
        unit, lengths = "eye-corner distance", measures.outer_eye_distance(truth)
    errors = measures.capped(measures.errors(to_pairs(np.array(fitted)), truth, lengths))
    return {"held_out_error": round(float(errors.mean()), 2), "error_unit": unit}
