"""Training a cascade, stage by stage, as a fit will run it."""

from collections.abc import Callable, Sequence

import numpy as np

from facefit.arrays import Points
from facefit.cascade.fitting import Cascade, Stage
from facefit.cascade.steps import Step
from facefit.geometry.shape_model import ShapeModel, learn_shape_model
from facefit.geometry.similarity import Similarity
from facefit.training.augmentation import Example
from facefit.training.linear import learn_guess
from facefit.training.perturbation import start_shapes
from facefit.training.regression import N_FOLDS
from facefit.training.samples import Trials
from facefit.training.schedules import Recipe


def learn_cascade(
    recipe: Recipe,
    mean: Points,
    examples: Sequence[Example],
    box_errors: Sequence[Similarity],
    rng: np.random.Generator,
    report: Callable[[float], None] = lambda done: None,
) -> Cascade:
    """examples: in random order. box_errors: where each one's fit starts, as seen from its own frame.

    report: is told the share that is done.
    """
    pictures, points = [example.picture for example in examples], np.array([e.points for e in examples])
    folds = np.array([example.group % N_FOLDS for example in examples])
    own_frames = [Similarity.between(mean, shape) for shape in points]
    own = _into(own_frames, points)
    most = max(max(sizes) for _, sizes in recipe.stages)
    shape = ShapeModel(mean, learn_shape_model(own, most).basis)

    frames = [frame.after(error) for frame, error in zip(own_frames, box_errors, strict=True)]
    shapes = np.array([start_shapes(mean, own[i], own[i - 1], recipe.n_starts, rng) for i in range(len(own))])
    stages: list[Stage] = []
    for descriptor, sizes in recipe.stages:
        final = len(stages) == len(recipe.stages) - 1
        trials, guess = (
            Trials(descriptor, pictures, frames, _into(frames, points), shapes, folds, final),
            None,
        )
        if len(trials.view(0).summary):
            guess, trials = learn_guess(trials, shape)
        steps: list[Step] = []
        for step, moved in recipe.method(trials, [shape.truncated(size) for size in sizes], rng):
            steps, trials = [*steps, step], moved
            report((len(stages) + len(steps) / len(sizes)) / len(recipe.stages))
        stages.append(Stage(descriptor, tuple(steps), guess))
        moves = [Similarity.between(mean, starts[0]) for starts in trials.shapes]
        frames = [frame.after(move) for frame, move in zip(frames, moves, strict=True)]
        shapes = _into(moves, trials.shapes)
    return Cascade(mean, tuple(stages), recipe.n_passes, recipe.settled)


def _into(frames: Sequence[Similarity], shapes: Points) -> Points:
    """Each of `shapes` in the face coordinates of its frame."""
    return np.array([frame.inverse()(own) for frame, own in zip(frames, shapes, strict=True)], np.complex64)
