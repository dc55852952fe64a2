"""Learn a descriptor's steps by PO-CR, with the code that `facefit train` runs, and then its confidence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator

from facefit.cascade.fitting import Stage
from facefit.model import load_model
from facefit.picture import Picture
from facefit.training import pocr
from facefit.training.cascade import learn_stage
from facefit.training.perturbation import start_shapes
from facefit.training.regression import N_FOLDS
from facefit.training.samples import Samples
from recipes import descriptor, loop
from recipes.crops import EYE, FACE, LIPS, PARTS, Crop, Crops, Part, centred, read_backgrounds
from recipes.export import export_stage
from recipes.faces import load_faces
from recipes.fitter import Fitter
from recipes.non_faces import NonFaces
from recipes.restore import restore_fitter

SIZES = {FACE.name: (20, 44, 80), EYE.name: (16,), LIPS.name: (32,)}
_PEOPLE = 2.0  # Labels that people made are drawn this many times as often as for the network.
_HARSHNESS = 0.5
_N_APPEARANCES = 1400  # So many samples bear more than `facefit train` takes.


def make_samples(
    part: Part, stage: Stage, crops: Sequence[Crop], folds: Sequence[int], rng: Generator
) -> Samples:
    """The first start gives way to the guess. The whole face has a second, like a tracker's."""
    truth, mean = np.array([crop.points for crop in crops], np.complex64), stage.guess.shape.mean
    starts = [start_shapes(mean, truth[i], truth[i - 1], 1 + part.whole, rng) for i in range(len(truth))]
    pictures, frames = [Picture(crop.pixels) for crop in crops], [centred(part)] * len(crops)
    return Samples(
        stage.descriptor,
        pictures,
        frames,
        truth,
        np.array(starts, np.complex64),
        np.array(folds),
        memory=math.inf,
    )


def as_fitter(trained: Fitter, stage: Stage) -> Fitter:
    """`stage` in PyTorch, with the confidence and the axes of `trained`."""
    fitter = Fitter(
        trained.part,
        trained.shape_model(),
        trained.spread.numpy(),
        [step.shape.n_parameters for step in stage.steps],
    )
    restore_fitter(fitter, replace(stage, confidence=export_stage(trained).confidence))
    fitter.axes.set(trained.axes.numpy())
    fitter.network.requires_grad_(False)
    return fitter.eval()


def main() -> None:
    parser = loop.arguments(__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--crops", type=int, default=30_000)
    parser.add_argument("--polish", action="store_true", help="then see what gradient descent adds")
    options = parser.parse_args()
    part, faces, rng = PARTS[options.part], load_faces(options.runs), np.random.default_rng(0)
    mean = descriptor.mean_face(faces, load_model("default").cascade.mean)
    usable = [face for face in faces if not face.held_out and np.isfinite(face.points[part.points]).all()]
    shares = part.shares | {"300w": _PEOPLE * part.shares["300w"]}
    crops = Crops(part._replace(shares=shares), usable, mean, read_backgrounds(options.data))
    trained, held_out = (
        Fitter.load(part, options.runs / f"{part.name}.pt"),
        descriptor.held_out_batches(crops, faces),
    )
    print("End to end:", descriptor.errors(trained, held_out), flush=True)

    slack = np.sort([descriptor.usual_slack(rng, part) for _ in range(options.crops)])
    n_placed = int((slack < 1.5).sum())
    rng.shuffle(slack[:n_placed])
    chosen = [crops.draw(rng) for _ in slack]
    cut = [
        crops.varied(crops.faces[index], amount, rng, _HARSHNESS)
        for index, amount in zip(chosen, slack, strict=True)
    ]
    stage = export_stage(trained)
    samples = make_samples(part, stage, cut[:n_placed], np.array(chosen[:n_placed]) % N_FOLDS, rng)
    stage, _ = learn_stage(
        partial(pocr.learn_steps, n_appearances=_N_APPEARANCES),
        samples,
        trained.shape_model(),
        SIZES[part.name],
        rng,
    )
    fitter = as_fitter(trained, stage)
    print("PO-CR:", descriptor.errors(fitter, held_out), flush=True)

    if part.whole:
        cut += NonFaces(crops, options.data, options.runs).draw(options.crops // 8, rng)
    views = [samples.view(index) for index in range(n_placed)]
    views += [stage.descriptor.look(Picture(crop.pixels), centred(part)) for crop in cut[n_placed:]]
    everything, slack = (
        descriptor.Batch(cut),
        torch.tensor(np.r_[slack, np.zeros(len(cut) - len(slack))]).float(),
    )

    def losses(rng: Generator) -> torch.Tensor:
        drawn = rng.integers(len(views), size=options.batch)
        dense, summary = (
            torch.from_numpy(np.stack([getattr(views[i], name) for i in drawn]))
            for name in ("map", "summary")
        )
        output = fitter.fit(dense, summary, descriptor.nudges(fitter, len(drawn)) * part.whole)
        return descriptor.fit_losses(part, output, everything[drawn], slack[drawn])

    for name in ["steps", "polished"][: 1 + options.polish]:
        for weights in (fitter.guess, fitter.guess_bias, fitter.steps):
            weights.requires_grad_(name == "polished")
        checkpoint = options.runs / f"{part.name}-{name}.pt"
        loop.train(fitter, losses, lambda: descriptor.errors(fitter, held_out), checkpoint, options)


if __name__ == "__main__":
    main()
