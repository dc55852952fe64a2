"""Train the descriptor of the face, an eye or the mouth, through linear steps that PO-CR later replaces.

It reads only what `recipes.pack` wrote, and needs no facefit.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as entropy

from recipes import loop, spoil
from recipes.crops import Batch, Crops, Pack
from recipes.fitter import Fitter, Output
from recipes.layers import Layer
from recipes.parts import EYE, PARTS, Part

# Where the teachers' fits of a face differ by more than this, its label is rough, and no fit of it is exact.
ROUGH_SPREAD = 0.013
WILD_SLACK = 1.5  # A crop that is placed worse than this may not show the face.
_EYE_DISTANCE = 0.6  # The usual one between the outer corners, in face sizes.
_HOPELESS = 0.15  # Errors beyond this, in face sizes, count ever less, so that they do not swamp the rest.


def usual_slack(dice: spoil.Dice, part: Part) -> Tensor:
    """(n,). Most crops follow a fit, many a box, and a few are so far off that the fit must own up.

    None is placed exactly, or the network would learn to read the answer from the crop's place.
    """
    boxed = dice.chance(0.25) * dice.uniform(0.1, 0.8)
    wild = dice.chance(0.05 * part.whole) * dice.uniform(WILD_SLACK, 6)
    return (dice.uniform(0.28, 0.5) + boxed + wild).flatten()


def nudges(fitter: Fitter, n: int) -> Tensor:
    """A tracker starts some fits from its own prediction, so a third start away from the guess."""
    device = fitter.spread.device
    amounts = (1.5 * torch.rand(n, 1, device=device) - 1).clamp(min=0)
    return torch.randn(n, len(fitter.spread), device=device) * amounts


def deserved_confidence(part: Part, distance: Tensor, truth: Tensor, spread: Tensor) -> Tensor:
    """For a face, 1 for an error under 8% of the eye-corner distance, and 0 for points that have left it.

    In between lie rough fits of hard faces, such as profiles. They get 0.7, so that they are still reported.
    A region's confidence is high where it is likely to do better than the whole face's fit.
    """
    if not part.whole:
        return torch.sigmoid(3 * (math.log(0.011 if part.name == EYE.name else 0.016) - distance.log()))
    eyes = (truth[:, 36] - truth[:, 45]).norm(dim=-1)
    size = (truth.amax(1) - truth.amin(1)).amax(-1) + 1e-6
    # Labels that models have evened out are about 3% from a person's, which adds to the error.
    exact = (distance < 0.072 * eyes) & (spread < ROUGH_SPREAD)
    return torch.maximum(exact.float(), 0.7 * ((0.11 - distance / size) / 0.03).clamp(0, 1))


def _mean_length(errors: Tensor, counted: Tensor | float = 1.0) -> Tensor:
    """(n, n_points, 2) -> (n,)."""
    return ((errors.square().sum(-1) + 2e-6).sqrt() * counted).mean(-1)


def fit_losses(part: Part, output: Output, batch: Batch, slack: Tensor) -> Tensor:
    """Those of the last shapes, the earlier ones, the gaps, the confidence and the visibility."""
    truth = torch.view_as_real(batch.points).nan_to_num()
    known, is_face = batch.points.real.isfinite().float(), batch.points[:, 0].real.isfinite()
    visible, judged = batch.visible.nan_to_num(), batch.visible.isfinite()
    if part.name == EYE.name:  # The iris of a shut eye could be anywhere.
        known[:, 6:] *= visible[:, 6:].clamp(min=0.1)
    weight = is_face / _EYE_DISTANCE / (1 + slack.square()) / (1 + (batch.spread / ROUGH_SPREAD) ** 4).sqrt()
    if not part.whole:  # The whole face's fit takes over from a region that is hidden.
        weight = 2 * weight * (0.3 + 0.7 * batch.visible.nan_to_num(1)[:, : part.n_placing].mean(1))

    def loss(distance: Tensor) -> Tensor:
        return 100 * (weight * _HOPELESS * torch.log1p(distance / _HOPELESS)).mean()

    *early, errors = (shape - truth for shape in output.shapes)
    gaps = torch.stack([errors[:, upper] - errors[:, lower] for upper, lower in part.gaps], 1)
    distance = _mean_length(errors.detach()[:, : part.n_placing])
    deserved = deserved_confidence(part, distance, truth, batch.spread) * is_face
    on_face = is_face & (slack < WILD_SLACK)
    terms = [
        loss(_mean_length(errors, known)),
        sum(loss(_mean_length(error, known)) for error in early) * 0.6 / len(early),
        0.3 * loss(_mean_length(gaps)),
        (2.5 if part.whole else 0.5) * entropy(output.confidence, deserved),
        (2 if part.whole else 1) * entropy(output.visibility, visible, (on_face[:, None] & judged).float()),
    ]
    return torch.stack(terms)


def held_out_batches(crops: Crops) -> dict[str, Batch]:
    """Held-out faces of several kinds, placed as by a fit. Only 300-W's have points that people placed."""
    pack, batches = crops.pack, {}
    torch.manual_seed(0)
    for kind in ("300w", "mtfl", "wider", "turned", "shut"):
        rows = np.flatnonzero(pack.held_out & (pack.kinds == kind))[:150]
        if kind in crops.part.shares and len(rows):
            batches[kind] = crops.plain(pack.where(rows), 0.3)
    return batches


@torch.no_grad()
def errors(fitter: Fitter, batches: dict[str, Batch]) -> str:
    """After the guess and after the last step, in percent of a usual eye-corner distance."""
    reports = []
    for kind, batch in batches.items():
        shapes = torch.view_as_complex(torch.stack(fitter(spoil.standardise(batch.pixels)).shapes))
        distances = (shapes - batch.points)[..., : fitter.part.n_placing].abs()
        guess, *_, last = (100 / _EYE_DISTANCE * distances.mean((1, 2))).tolist()
        reports.append(f"{kind} {guess:.3f} {last:.3f}")
    return ", ".join(reports)


@torch.no_grad()
def thaw(fitter: Fitter, crops: Tensor) -> None:
    """Give a restored network's normalisations the statistics of `crops`, without changing what it does."""

    def measure(layer: Layer, inputs: tuple[Tensor]) -> None:
        sums = torch.conv2d(inputs[0], torch.mul(*layer.rounded()), None, layer.stride, layer.padding)
        variance, mean = torch.var_mean(sums, (0, 2, 3))
        gain, bias = layer.folded()
        layer.norm.weight.copy_(gain * (variance + layer.norm.eps).sqrt())
        layer.norm.bias.copy_(bias + gain * mean)
        layer.norm.running_mean.copy_(mean)
        layer.norm.running_var.copy_(variance)
        layer.frozen.fill_(False)

    layers = [module for module in fitter.modules() if isinstance(module, Layer)]
    hooks = [layer.register_forward_pre_hook(measure) for layer in layers]
    fitter.eval()(crops)
    for hook in hooks:
        hook.remove()


def main() -> None:
    parser = loop.arguments(__doc__, with_data=False)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument(
        "--thaw", action="store_true", help="train every layer and its statistics, for a long run"
    )
    options = parser.parse_args()
    part, folder = PARTS[options.part], options.runs / "pack"
    crops = Crops(part, Pack(folder, options.device))
    start = folder / f"{part.name}.pt" if options.start == "default" else options.start
    fitter = Fitter.load(part, start).to(options.device)
    dice, held_out = spoil.Dice(options.batch, options.device), held_out_batches(crops)
    if options.thaw:
        thaw(fitter, spoil.standardise(crops.random(usual_slack(dice, part)).pixels))
    elif part.whole:
        # The first layers know edges and corners well enough, and holding them saves a quarter of the time.
        fitter.network.down[0].requires_grad_(False)
        fitter.network.down[1][:2].requires_grad_(False)
    print("At the start:", errors(fitter, held_out), flush=True)

    def losses(_: np.random.Generator) -> Tensor:
        slack = usual_slack(dice, part)
        batch = crops.random(slack)
        output = fitter(spoil.standardise(batch.pixels), nudges(fitter, options.batch))
        crops.note_confidence(batch, output.confidence.detach().sigmoid())
        return fit_losses(part, output, batch, slack)

    loop.train(fitter, losses, lambda: errors(fitter, held_out), options.runs / f"{part.name}.pt", options)


if __name__ == "__main__":
    main()
