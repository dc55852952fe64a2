"""Learn a descriptor's steps by PO-CR, with the code that `facefit train` runs, and then its confidence."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from facefit.cascade.stage import Stage
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture
from facefit.training import pocr
from facefit.training.cascade import learn_stage
from facefit.training.perturbation import start_shapes
from facefit.training.regression import N_FOLDS
from facefit.training.samples import Samples
from recipes import descriptor, loop
from recipes.crops import Batch, Crops, Pack
from recipes.export import export_stage
from recipes.fitter import Fitter
from recipes.parts import PARTS, Part
from recipes.restore import restore_fitter
from recipes.spoil import Dice

_BATCH = 64  # Crops are cut this many at a time.
_SPOILED_ONE_IN = 2
_N_APPEARANCES = 1400  # So many samples bear more than `facefit train` takes.


def centred(part: Part) -> Similarity:
    """The transform of a face, or a region, in its own crop."""
    return Similarity(part.face, (1 + 1j) * (part.side - 1) / 2)


def pictures_of(batch: Batch) -> list[Picture]:
    return [Picture(crop) for crop in batch.pixels.round().byte().numpy()]


def cut_crops(crops: Crops, n: int) -> tuple[list[Picture], Batch, Tensor]:
    """About `n` crops, their labels, and the slack of each. Only the pictures keep the pixels."""
    dice, pictures, batches, slacks = Dice(_BATCH, crops.pack.device), [], [], []
    for number in range(math.ceil(n / _BATCH)):
        slacks.append(descriptor.usual_slack(dice, crops.part))
        batch = crops.random(slacks[-1], spoiled=number % _SPOILED_ONE_IN == 0)
        pictures += pictures_of(batch)
        batches.append(batch._replace(pixels=torch.empty(_BATCH, 0)))
    return pictures, Batch.join(batches), torch.cat(slacks)


def make_samples(part: Part, stage: Stage, pictures: list[Picture], labels: Batch, rng: Generator) -> Samples:
    """The first start gives way to the guess. The whole face has a second, like a tracker's."""
    truth, mean = labels.points.numpy(), stage.guess.shape.mean
    starts = [start_shapes(mean, truth[i], truth[i - 1], 1 + part.whole, rng) for i in range(len(truth))]
    return Samples(
        stage.descriptor,
        pictures,
        [centred(part)] * len(pictures),
        truth,
        np.array(starts, np.complex64),
        labels.rows.numpy() % N_FOLDS,
        memory=math.inf,
    )


def as_fitter(trained: Fitter, stage: Stage) -> Fitter:
    """`stage` in PyTorch, with the confidence of `trained`, and its network held fixed."""
    sizes = [step.shape.n_parameters for step in stage.steps]
    fitter = Fitter(trained.part, trained.mean.numpy(), trained.basis.numpy(), trained.spread.numpy(), sizes)
    restore_fitter(fitter, replace(stage, confidence=export_stage(trained).confidence))
    fitter.network.requires_grad_(False)
    return fitter.eval()


def main() -> None:
    parser = loop.arguments(__doc__, with_data=False)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--crops", type=int, default=30_000)
    options = parser.parse_args()
    part, rng = PARTS[options.part], np.random.default_rng(0)
    crops = Crops(part, Pack(options.runs / "pack", torch.device("cpu")))
    trained = Fitter.load(part, options.runs / f"{part.name}.pt")
    held_out = descriptor.held_out_batches(crops)
    print("End to end:", descriptor.errors(trained, held_out), flush=True)

    pictures, labels, slack = cut_crops(crops, options.crops)
    placed = (slack < descriptor.WILD_SLACK) & labels.points.isfinite().all(1)
    chosen = rng.permutation(np.flatnonzero(placed))
    stage = export_stage(trained)
    samples = make_samples(part, stage, [pictures[index] for index in chosen], labels.take(chosen), rng)
    method = partial(pocr.learn_steps, n_appearances=_N_APPEARANCES)
    stage, _ = learn_stage(method, samples, stage.guess.shape, part.sizes, rng)
    fitter = as_fitter(trained, stage)
    print("PO-CR:", descriptor.errors(fitter, held_out), flush=True)

    views = {index: samples.view(number) for number, index in enumerate(chosen)}
    for index in np.flatnonzero(~placed):
        views[index] = stage.descriptor.look(pictures[index], stack([centred(part)]))

    def losses(rng: Generator) -> Tensor:
        drawn = rng.integers(len(views), size=options.batch)
        maps = torch.from_numpy(np.concatenate([views[index].maps for index in drawn]))
        summaries = torch.from_numpy(np.concatenate([views[index].summaries for index in drawn]))
        output = fitter.fit(maps, summaries, descriptor.nudges(fitter, len(drawn)) * part.whole)
        return descriptor.fit_losses(part, output, labels.take(drawn), slack[drawn])

    checkpoint = options.runs / f"{part.name}-steps.pt"
    loop.train(fitter, losses, lambda: descriptor.errors(fitter, held_out), checkpoint, options)


if __name__ == "__main__":
    main()
