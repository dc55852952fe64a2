"""Train the descriptor of the face, an eye or the mouth, through linear steps that PO-CR later replaces."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as entropy

from facefit.arrays import Floats, Points, to_pairs
from facefit.descriptors.learned import standardise
from facefit.geometry.shape_model import ShapeModel, learn_shape_model
from facefit.model import Model, load_model
from facefit.training.perturbation import jitter
from facefit.training.regression import solve_ridge
from recipes import loop
from recipes.crops import EYE, FACE, LIPS, PARTS, Crop, Crops, Part, mirrored_face, read_backgrounds
from recipes.faces import Face, load_faces, mirrored
from recipes.fitter import Fitter, Output
from recipes.layers import Eager
from recipes.non_faces import NonFaces
from recipes.restore import restore_fitter, stage_of

SIZES = {FACE.name: (24, 40, 84), EYE.name: (16,), LIPS.name: (32,)}
# Where the models' fits of a face differ by more than this, its label is rough, and no fit of it is exact.
ROUGH_SPREAD = 0.013
MILLIMETRES = 150  # To a face's size, roughly.
_NON_FACES = 0.12  # Of a batch of whole faces.


def mean_face(faces: Sequence[Face], mean: Points) -> Points:
    """(N_POINTS,): a model's `mean`, and then the irises."""
    points = np.nanmean([face.points for face in faces if face.kind == "300w"], axis=0)
    return np.r_[mean, ((points + mirrored(points)) / 2)[68:]]


def learn_shapes(crops: Crops, mean: Points, n_parameters: int) -> tuple[ShapeModel, Floats]:
    """The part's shape model, and the spread of each parameter in its crops."""
    rng, shapes = np.random.default_rng(0), []
    for _ in range(8000):
        points = crops.faces[crops.draw(rng)].points
        points = mirrored(points) if rng.random() < 0.5 else points
        shapes.append(crops.own_frame(points).inverse()(points[crops.part.points]))
    shapes = np.array([shape for shape in shapes if np.isfinite(shape).all()])
    model = learn_shape_model(shapes, n_parameters)
    if crops.part.whole:
        model = ShapeModel(mean[:68], model.basis)
    spread = model.encode(shapes).std(axis=0)
    spread[:4] = 0.5 * crops.part.error[2] * np.sqrt(len(model.mean)) * 1.35
    return model, spread


def usual_slack(rng: Generator, part: Part) -> float:
    """Most crops follow a fit, many a box, and a few are so far off that the fit must own up.

    None is placed exactly, or the network would learn to read the answer from the crop's place.
    """
    wild = rng.uniform(1.5, 6) if part.whole and rng.random() < 0.05 else 0
    return rng.uniform(0.28, 0.5) + (rng.random() < 0.25) * rng.uniform(0.1, 0.8) + wild


def nudges(fitter: Fitter, n: int) -> Tensor:
    """A tracker starts some fits from its own prediction, so a third start away from the guess."""
    return torch.randn(n, len(fitter.spread)) * (1.5 * torch.rand(n, 1) - 1).clamp(min=0)


def deserved_confidence(part: Part, distance: Tensor, truth: Tensor, spread: Tensor) -> Tensor:
    """For a face, 1 for an error under 8% of the eye-corner distance, and 0 for points that have left it.

    In between lie rough fits of hard faces, such as profiles. They get 0.7, so that they are still reported.
    A region's confidence is high where it is likely to do better than the whole face's fit.
    """
    if not part.whole:
        return torch.sigmoid(3 * (np.log(0.011 if part.name == EYE.name else 0.016) - distance.log()))
    eyes = (truth[:, 36] - truth[:, 45]).norm(dim=-1)
    size = (truth.amax(1) - truth.amin(1)).amax(-1) + 1e-6
    # Labels that models have evened out are about 3% from a person's, which adds to the error.
    exact = (distance < 0.072 * eyes) & (spread < ROUGH_SPREAD)
    return torch.maximum(exact.float(), 0.7 * ((0.11 - distance / size) / 0.03).clamp(0, 1))


class Batch:
    """Crops as tensors. What is not known is 0, and has no weight."""

    def __init__(self, crops: Sequence[Crop]) -> None:
        pixels, points, visible, places, faces = zip(*crops, strict=True)
        self.pixels = torch.tensor(np.array([standardise(crop) for crop in pixels]))
        points, visible = torch.tensor(to_pairs(np.array(points))), torch.tensor(np.array(visible))
        self.points, self.known = points.nan_to_num(), points[..., 0].isfinite().float()
        self.visible, self.judged = visible.nan_to_num(), visible.isfinite().float()
        axes = MILLIMETRES * torch.tensor(to_pairs(np.array(places)[:, :3]))
        self.axes, self.posed = axes.nan_to_num(), axes[:, 0, 0].isfinite().float()
        self.spread = torch.tensor([face.spread for face in faces], dtype=torch.float32)

    def __getitem__(self, chosen: Tensor) -> "Batch":
        part = copy(self)
        vars(part).update({name: values[chosen] for name, values in vars(self).items()})
        return part


def fit_losses(part: Part, output: Output, batch: Batch, slack: Tensor) -> Tensor:
    is_face, known = batch.known[:, 0], batch.known.clone()
    if part.name == EYE.name:  # The iris of a shut eye could be anywhere.
        known[:, 6:] *= batch.visible[:, 6:].clamp(min=0.1)
    weight = is_face / 0.6 / (1 + slack.square()) / (1 + (batch.spread / ROUGH_SPREAD) ** 4).sqrt()
    if not part.whole:  # The whole face's fit takes over from a region that is hidden.
        weight = 2 * weight * (0.3 + 0.7 * (batch.visible + 1 - batch.judged)[:, : part.n_placing].mean(1))

    def lengths(errors: Tensor, counted: Tensor | float = 1.0) -> Tensor:
        return ((errors.square().sum(-1) + 2e-6).sqrt() * counted).mean(-1)

    def loss(distance: Tensor) -> Tensor:
        return (
            100 * (weight * 0.15 * torch.log1p(distance / 0.15)).mean()
        )  # Hopeless crops must not swamp the rest.

    *early, errors = (shape - batch.points for shape in output.shapes)
    distance = lengths(errors.detach()[:, : part.n_placing])
    deserved = deserved_confidence(part, distance, batch.points, batch.spread) * is_face
    on_face = is_face * (slack < 1.5)
    terms = [
        loss(lengths(errors, known)),
        sum(loss(lengths(error, known)) for error in early) * 0.8 / len(early),
        0.3 * loss(lengths(errors[:, part.gaps].diff(dim=2)[:, :, 0])),
        (2.5 if part.whole else 0.5) * entropy(output.confidence, deserved),
        (2 if part.whole else 1) * entropy(output.visibility, batch.visible, on_face[:, None] * batch.judged),
    ]
    if part.whole:
        terms.append(10 * (lengths(output.axes - batch.axes) * batch.posed * on_face).mean())
    return torch.stack(terms)


@torch.no_grad()
def start_axes(fitter: Fitter, crops: Crops) -> None:
    """Regress the head's axes on the summary, so that learning them does not shake a restored network."""
    rng, summaries, axes = np.random.default_rng(0), [], []
    for _ in range(24):
        batch = Batch([crops.random(0.5, rng) for _ in range(64)])
        summaries.append(fitter.network.flow(Eager(), batch.pixels[batch.posed > 0])["summary"].flatten(1))
        axes.append(batch.axes[batch.posed > 0].flatten(1))
    inputs = torch.nn.functional.pad(torch.cat(summaries), (0, 1), value=1).numpy()
    fitter.axes.set(solve_ridge(inputs.T @ inputs, inputs.T @ torch.cat(axes).numpy(), 0.003).T)


def new_fitter(crops: Crops, model: Model, mean: Points) -> Fitter:
    """With a shape model of these faces, and `model`'s weights for the part, if it has any."""
    part, stage = crops.part, stage_of(model, crops.part)
    sizes = SIZES[part.name][-len(stage.steps) :] if stage else SIZES[part.name]
    fitter = Fitter(part, *learn_shapes(crops, mean, sizes[-1]), sizes)
    if stage:
        restore_fitter(fitter, stage)
    if part.whole:
        start_axes(fitter, crops)
    return fitter


def held_out_batches(crops: Crops, faces: Sequence[Face]) -> dict[str, Batch]:
    """Crops of the held-out ones of `faces` and of their mirror images, placed as by a fit."""
    rng, batches, faces = np.random.default_rng(0), {}, [face for face in faces if face.held_out]
    groups = {
        kind: [face for face in faces if face.kind == kind][:120] for kind in ("300w", "fairface", "shut")
    }
    groups["turned"] = [
        face for face in faces if face.kind == "aflw" and abs(face.points[45] - face.points[36]) < 0.5
    ]
    groups["screams"] = [face for face in faces if abs(face.points[66] - face.points[62]) > 0.17]
    for kind, group in groups.items():
        if both := group + [mirrored_face(face) for face in group]:
            batches[kind] = Batch(
                [crops.plain(face, jitter(0.4 * crops.part.error[2] / 0.09, rng)) for face in both]
            )
    return batches


@torch.no_grad()
def errors(fitter: Fitter, batches: dict[str, Batch]) -> str:
    """After the guess and after the last step, in percent of a usual eye-corner distance."""
    reports = []
    for kind, batch in batches.items():
        distances = (torch.stack(fitter(batch.pixels).shapes) - batch.points).norm(dim=-1) * 100 / 0.6
        reports.append(
            f"{kind} {distances[..., : fitter.part.n_placing].mean((1, 2))[[0, -1]].numpy().round(3)}"
        )
    return ", ".join(reports)


def main() -> None:
    parser = loop.arguments(__doc__)
    parser.add_argument("part", choices=PARTS)
    options = parser.parse_args()
    part, faces, checkpoint = PARTS[options.part], load_faces(options.runs), Path(options.start)
    model = load_model("default" if checkpoint.suffix == ".pt" else options.start)
    mean, backgrounds = mean_face(faces, model.cascade.mean), read_backgrounds(options.data)
    crops = Crops(part, [face for face in faces if not face.held_out], mean, backgrounds)
    fitter = Fitter.load(part, checkpoint) if checkpoint.suffix == ".pt" else new_fitter(crops, model, mean)
    if part.whole:
        # The first layers know edges and corners well enough, and holding them saves a quarter of the time.
        fitter.network.down[0].requires_grad_(False)
        fitter.network.down[1][:2].requires_grad_(False)
        non_faces = NonFaces(crops, options.data, options.runs)

    def losses(rng: Generator) -> Tensor:
        n_others = round(_NON_FACES * options.batch) * (part.whole)
        slack = [usual_slack(rng, part) for _ in range(options.batch)]
        batch = [crops.random(amount, rng) for amount in slack[n_others:]]
        others = non_faces.draw(n_others, rng) if n_others else []
        batch = Batch(others + batch)
        output = fitter(batch.pixels, nudges(fitter, options.batch))
        if others:
            non_faces.note(output.confidence[:n_others].detach().sigmoid().numpy())
        return fit_losses(part, output, batch, torch.tensor(slack))

    held_out = held_out_batches(crops, faces)
    loop.train(fitter, losses, lambda: errors(fitter, held_out), options.runs / f"{part.name}.pt", options)


if __name__ == "__main__":
    main()
