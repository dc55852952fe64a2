"""One pass over the labelled photos, which leaves only small crops in memory."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facefit.arrays import Points, to_points
from facefit.geometry.similarity import Similarity
from facefit.io.labels import Label, with_pictures
from facefit.picture import Picture
from facefit.training.augmentation import Example, cut
from facefit.training.backgrounds import N_BACKGROUNDS, crops_beside
from facefit.training.perturbation import measured_box
from facefit.training.placement import Placement
from facefit.training.split import choose_held_out

# Neighbouring labels, such as a clip's frames, are alike, so they go into cross-validation in this many runs.
_N_GROUPS = 32
_MOST_BACKGROUNDS_EACH = 8


class HeldOut(NamedTuple):
    """A held-out face, a box as far off it as a real one, and its points, NaN where unlabelled."""

    picture: Picture
    box: tuple[float, float, float, float]
    points: Points


class Dataset(NamedTuple):
    examples: list[Example]
    held_out: list[HeldOut]
    backgrounds: list[Picture]


def cut_dataset(
    shapes: dict[Label, Points],
    placement: Placement,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> Dataset:
    """shapes: each label's points, with none missing. report: is told the share that is done."""
    kept_back = dict(zip(shapes, choose_held_out([label.source for label in shapes]), strict=True))
    examples, held_out, backgrounds = dataset = Dataset([], [], [])
    widen, run = Similarity(placement.zoom, 0), max(len(shapes) // _N_GROUPS, 1)
    for picture, labels in with_pictures(shapes):
        transforms = [Similarity.between(placement.mean, shapes[label]) for label in labels]
        for label, transform in zip(labels, transforms, strict=True):
            if kept_back[label]:
                held_out.append(
                    _hold_out(picture, label, transform.after(measured_box(placement, rng)), widen)
                )
            else:
                crop, to_crop = cut(picture, transform.after(widen))
                visibility = np.where(np.isnan(label.points[:, 0]), np.nan, label.visible)
                examples.append(Example(crop, to_crop(shapes[label]), visibility, len(examples) // run))
        done = (len(examples) + len(held_out)) / len(shapes)
        due = round(done * N_BACKGROUNDS) - len(backgrounds)
        backgrounds += crops_beside(picture, transforms, min(due, _MOST_BACKGROUNDS_EACH), rng)
        report(done)
    return dataset


def _hold_out(picture: Picture, label: Label, box: Similarity, widen: Similarity) -> HeldOut:
    crop, to_crop = cut(picture, box.after(widen))
    return HeldOut(crop, to_crop.after(box).box(), to_crop(to_points(label.points)))
