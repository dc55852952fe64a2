"""The PO-CR paper's experiment (its section 4.1 and figure 2), for its own step and for ours.

All variants share their descriptors, shape model and perturbations.
"""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from facefit.arrays import to_pairs, to_points
from facefit.cascade.steps import LinearStep
from facefit.descriptors.sift import Sift
from facefit.evaluation import measures
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.io.labels import read_labels, with_pictures
from facefit.training import pocr, sdm
from facefit.training.augmentation import Example, augment, cut
from facefit.training.cascade import learn_cascade
from facefit.training.linear import advance, regress_steps
from facefit.training.placement import place_by_labels
from facefit.training.regression import N_FOLDS
from facefit.training.schedules import Schedule
from facefit.training.shapes import tight_transform

TESTS = {"LFPW": "test/lfpw", "Helen": "test/helen", "AFW": "train/afw", "iBUG": "test/ibug"}
NOISES, USUAL_NOISE = (0, 3.5, 5, 7.5, 10), 5  # In percent of the box's size, in scale and along each axis.
STAGES = (
    (Sift(56, 32, 4, 2.0), (12, 20)),
    (Sift(84, 56, 4, 2.0), (28, 28)),
    (Sift(116, 84, 4, 2.0), (36, 36)),
)
N_APPEARANCES = 1000


def papers_steps(samples, shapes, rng, *, projected=True, lengths=None):
    """Eqs. 9 to 12. With a list for `lengths`, each step is cut to its least-squares length, noted there."""
    appearance = pocr.learn_appearance(samples.some_features(samples.truth), N_APPEARANCES * projected)
    for shape in shapes:
        n = shape.n_parameters
        directions = pocr.learn_directions(samples, shape, appearance)[-1]
        step = LinearStep(shape, directions, -directions @ appearance.mean, np.eye(n, dtype=np.float32))
        moved = advance(samples, [step] * N_FOLDS)
        if lengths is not None:
            now, wanted = samples.parameters(shape, np.arange(len(samples)))
            taken = moved.parameters(shape, np.arange(len(samples)))[0] - now
            lengths.append(np.vdot(taken, wanted) / np.vdot(taken, taken))
            step = LinearStep(shape, lengths[-1] * step.weights, lengths[-1] * step.bias, step.carry)
            moved = advance(samples, [step] * N_FOLDS)
        samples = moved
        yield step, samples


def steps_without_c(samples, shapes, rng):
    """Our step, but with the appearance parameters left out of its regression."""
    appearance = pocr.learn_appearance(samples.some_features(samples.truth), pocr.N_APPEARANCES)
    for shape in shapes:
        directions = pocr.learn_directions(samples, shape, appearance)
        steps = regress_steps(samples, shape, appearance.mean, appearance.basis[:0], directions)
        samples = advance(samples, steps)
        yield steps[-1], samples


def noisy(transform, noise, rng):
    scale, x, y = rng.normal(0, noise / 100, 3).tolist()
    return transform.after(Similarity(1 + scale, complex(x, y)))


def faces_in(bench, *folders):
    labels = bench.some(read_labels([bench.data / "300w" / folder for folder in folders]))
    return [(picture, label) for picture, here in with_pictures(labels) for label in here]


def training_set(bench):
    """The mean shape, four samples of each face (two of them mirrored), and their boxes' errors."""
    faces, rng = faces_in(bench, "train/lfpw", "train/helen"), np.random.default_rng(0)
    mean = place_by_labels({label: to_points(label.points) for _, label in faces}).mean
    examples = []
    for number, (picture, label) in enumerate(faces):
        upright = tight_transform(to_points(label.points))  # So that roll is kept.
        crop, to_crop = cut(picture, upright)
        examples.append(Example(crop, to_crop(to_points(label.points)), label.visible, number))
    samples = 2 * augment(examples, 2 * len(examples), IBUG_68.mirror, 0, rng)
    errors = [
        Similarity.between(mean, points).inverse().after(noisy(tight_transform(points), USUAL_NOISE, rng))
        for _, points, _, _ in samples
    ]
    return mean, samples, errors


def errors_of(cascade, faces, noise):
    """Over the 49 inner points, in percent of the face's size."""
    rng, inner = np.random.default_rng(1), list(measures.SUBSETS[49])
    truth = np.array([label.points for _, label in faces])
    boxes = (noisy(tight_transform(points), noise, rng) for points in to_points(truth))
    fitted = [
        cascade.fit(picture, stack([box])).points[0] for (picture, _), box in zip(faces, boxes, strict=True)
    ]
    return measures.errors(to_pairs(np.array(fitted))[:, inner], truth[:, inner], measures.face_size(truth))


def chart(results):
    figure = Figure((8, 6.4), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    bounds = np.linspace(0, 6, 61)
    for panel, test in zip(panels.flat, TESTS, strict=True):
        for name, errors in results.items():
            panel.plot(bounds, measures.share_within(errors[test, USUAL_NOISE], bounds), label=name)
        panel.set(
            title=test, xlim=(0, 6), ylim=(0, 1), xlabel="Error, % of face size", ylabel="Share of faces"
        )
        panel.grid(alpha=0.3)
        panel.label_outer()
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def experiment(bench):
    tests = {name: faces_in(bench, folder) for name, folder in TESTS.items()}
    examples, lengths, results = training_set(bench), [], {}
    variants = {
        "No projection": partial(papers_steps, projected=False),
        "The paper's step": papers_steps,
        "The paper's step, shortened": partial(papers_steps, lengths=lengths),
        "Our step without c": steps_without_c,
        "Our step": pocr.learn_steps,
        "SDM": sdm.learn_steps,
    }
    for name, method in variants.items():
        cascade = learn_cascade(
            Schedule(method, STAGES, n_starts=1, n_passes=1), *examples, np.random.default_rng(0)
        )
        results[name] = {
            (test, noise): errors_of(cascade, tests[test], noise) for test in TESTS for noise in NOISES
        }

    def table(columns):
        means = (
            [
                name,
                *(f"{np.concatenate([errors[key] for key in keys]).mean():.2f}" for keys in columns.values()),
            ]
            for name, errors in results.items()
        )
        return [["Mean error", *columns], *means]

    bench.save_chart(chart(results), "pocr-curves")
    return {
        "sets": table({test: [(test, USUAL_NOISE)] for test in TESTS}),
        "noise": table({f"Noise {noise}%": [(test, noise) for test in TESTS] for noise in NOISES}),
        "lengths": [
            ["The paper's step", *(str(number) for number, _ in enumerate(lengths, 1))],
            ["Its least-squares length", *(f"{length:.2f}" for length in lengths)],
        ],
    }
