"""Training a cascade, stage by stage, as a fit will run it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from facefit.arrays import Points
from facefit.cascade.fitting import Cascade
from facefit.cascade.stage import Stage
from facefit.cascade.steps import Step
from facefit.geometry.shape_model import ShapeModel, learn_shape_model
from facefit.geometry.similarity import Similarity
from facefit.training.augmentation import Example
from facefit.training.linear import learn_guess
from facefit.training.perturbation import start_shapes
from facefit.training.regression import N_FOLDS
from facefit.training.samples import Method, Samples
from facefit.training.schedules import Schedule


def learn_cascade(
    schedule: Schedule,
    mean: Points,
    examples: Sequence[Example],
    box_errors: Sequence[Similarity],
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda done: None,
) -> Cascade:
    """examples: in random order. box_errors: where each one's fit starts, as seen from its own transform.

    report: is told the share that is done.
    """
    pictures, points = [example.picture for example in examples], np.array([e.points for e in examples])
    folds = np.array([example.group % N_FOLDS for example in examples])
    own_transforms = [Similarity.between(mean, shape) for shape in points]
    own = _into(own_transforms, points)
    most = max(max(sizes) for _, sizes in schedule.stages)
    shape = ShapeModel(mean, learn_shape_model(own, most).basis)

    transforms = [transform.after(error) for transform, error in zip(own_transforms, box_errors, strict=True)]
    shapes = np.array(
        [start_shapes(mean, own[i], own[i - 1], schedule.n_starts, rng) for i in range(len(own))]
    )
    stages: list[Stage] = []
    for descriptor, sizes in schedule.stages:
        final = len(stages) == len(schedule.stages) - 1
        samples = Samples(descriptor, pictures, transforms, _into(transforms, points), shapes, folds, final)
        stage, samples = learn_stage(
            schedule.method,
            samples,
            shape,
            sizes,
            rng,
            lambda done: report((len(stages) + done) / len(schedule.stages)),
        )
        stages.append(replace(stage, n_passes=schedule.n_passes if final else 1, settled=schedule.settled))
        moves = [Similarity.between(mean, starts[0]) for starts in samples.shapes]
        transforms = [transform.after(move) for transform, move in zip(transforms, moves, strict=True)]
        shapes = _into(moves, samples.shapes)
    return Cascade(mean, tuple(stages))


def learn_stage(
    method: Method,
    samples: Samples,
    shape: ShapeModel,
    sizes: Sequence[int],
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda done: None,
) -> tuple[Stage, Samples]:
    """A guess, if the descriptor has a summary, and a step for each of `sizes`: the parameters that it moves.

    Also returns the samples as the stage leaves them.
    """
    guess, steps = None, list[Step]()
    if samples.view(0).summaries.size:
        guess, samples = learn_guess(samples, shape)
    for step, moved in method(samples, [shape.truncated(size) for size in sizes], rng):
        steps, samples = [*steps, step], moved
        report(len(steps) / len(sizes))
    return Stage(samples.descriptor, tuple(steps), guess), samples


def _into(transforms: Sequence[Similarity], shapes: Points) -> Points:
    """Each of `shapes` in the face coordinates of its transform."""
    return np.array(
        [transform.inverse()(own) for transform, own in zip(transforms, shapes, strict=True)], np.complex64
    )
