"""The training loop that all the networks share. It goes on from its checkpoint, on a CPU or a GPU."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

_WARM_STEPS = 60
_FALLING_SHARE = 0.8  # The learning rate falls during this share of a run.
_LONGEST_GRADIENT = 5.0


class Progress(NamedTuple):
    steps: int
    seconds: float

    def share(self, options: argparse.Namespace) -> float:
        """Of the whole run."""
        return self.steps / options.steps if options.steps else self.seconds / options.seconds


def arguments(description: str | None, with_data: bool = True) -> argparse.ArgumentParser:
    """The options of every recipe that trains. Each keeps to one core, so that several can run at once.

    with_data: the recipe reads the data folder, and not only what is in `--runs`.
    """
    parser = argparse.ArgumentParser(description=description)
    if with_data:
        parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument(
        "--runs", type=Path, default=Path("runs"), help="where the labels and checkpoints are"
    )
    parser.add_argument(
        "--start",
        default="default",
        help="what a new run starts from: a model, a checkpoint or an ONNX file",
    )
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--steps", type=int, help="the length of the whole run")
    length.add_argument("--seconds", type=float, help="the same, by the clock")
    parser.add_argument("--report", type=float, default=90, help="seconds from one checkpoint to the next")
    parser.add_argument("--device", type=torch.device, default="cpu", help="cpu, or cuda")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--rate", type=float, required=True, help="the highest learning rate")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    return parser


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made nearly orthogonal (Jordan et al., 2024), scaled like AdamW's.

    PyTorch's own takes no convolutions, and works in bfloat16, which is slow on most processors.
    """

    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        # Layers with as many outputs are iterated together, as a GPU waits on each call.
        for n_out in {len(weight) for weight in group["params"]}:
            weights = [weight for weight in group["params"] if len(weight) == n_out]
            updates = [self._update(weight) for weight in weights]
            factors = _whitening(torch.stack([update @ update.T for update in updates]))
            for weight, update, factor in zip(weights, updates, factors, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                rate = group["lr"] * 0.2 * max(update.shape) ** 0.5
                weight.sub_((factor @ update).view(weight.shape), alpha=rate)

    def _update(self, weight: Tensor) -> Tensor:
        """Nesterov's momentum, as a matrix of length 1."""
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        update = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 0.05), 0.95).flatten(1)
        return update / (update.norm() + 1e-12)


def _whitening(grams: Tensor) -> Tensor:
    """Newton-Schulz iteration, as a polynomial in the Gram matrices, which are smaller than the updates."""
    whole = identity = torch.eye(grams.shape[1], device=grams.device)
    for _ in range(5):
        factor = grams.baddbmm(grams, grams, beta=-4.775, alpha=2.0315).add_(identity, alpha=3.4445)
        whole, grams = factor @ whole, factor @ grams @ factor
    return whole


def train(
    network: nn.Module,
    losses: Callable[[np.random.Generator], Tensor],
    validate: Callable[[], str],
    checkpoint: Path,
    options: argparse.Namespace,
) -> None:
    """Minimise the sum of `losses`, by Muon for the convolutions and AdamW for the rest.

    The learning rate warms up, holds, and falls to 0 by the end of `options.steps` or `options.seconds`.
    """
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    kernels, rest = ([weight for weight in weights if (weight.ndim == 4) == kind] for kind in (True, False))
    optimisers = [torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.02, fused=True)]
    optimisers += [Muon(kernels, options.rate, weight_decay=0.05)] if kernels else []
    before = done = load(network, checkpoint) if checkpoint.exists() else Progress(0, 0.0)
    torch.manual_seed(before.steps)
    started, reported, recent = time.monotonic(), 0.0, []
    while (share := done.share(options)) < 1:
        warmth = (done.steps - before.steps + 1) / _WARM_STEPS
        rate = options.rate * min(warmth, 1, (1 - share) / _FALLING_SHARE)
        network.train().zero_grad()
        terms = losses(np.random.default_rng(done.steps))
        terms.sum().backward()
        nn.utils.clip_grad_norm_(weights, _LONGEST_GRADIENT)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        recent.append(terms.detach())
        elapsed = time.monotonic() - started
        done = Progress(done.steps + 1, before.seconds + elapsed)
        if elapsed > reported + options.report or done.share(options) >= 1:
            with torch.no_grad():
                network.eval()
                means = torch.stack(recent).mean(0).cpu().numpy().round(3)
                print(f"{done.seconds:.0f} s, step {done.steps}: {means}; {validate()}", flush=True)
            save(network, checkpoint, done)
            reported, recent = elapsed, []
    network.eval()


def save(network: nn.Module, checkpoint: Path, done: Progress) -> None:
    """A run that is stopped meanwhile keeps its last checkpoint."""
    draft = checkpoint.with_suffix(".part")
    torch.save({"weights": network.state_dict(), **done._asdict()}, draft)
    draft.replace(checkpoint)


def load(network: nn.Module, checkpoint: Path) -> Progress:
    """Load a checkpoint's weights, from whichever device, and return how long they have trained."""
    saved = torch.load(checkpoint, map_location="cpu")
    network.load_state_dict(saved["weights"])
    return Progress(saved["steps"], saved["seconds"])
