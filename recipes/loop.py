"""The training loop that all the networks share. It goes on from its checkpoint."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from facefit.io.atomic import replacing

_REPORT_SECONDS, _WARM_STEPS = 90, 60


def arguments(description: str | None) -> argparse.ArgumentParser:
    """The options of every recipe that trains. Each keeps to one core, so that several can run at once."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument(
        "--runs", type=Path, default=Path("runs"), help="where the labels and checkpoints are"
    )
    parser.add_argument(
        "--start",
        default="default",
        help="what a new run starts from: a model, a checkpoint or an ONNX file",
    )
    parser.add_argument("--steps", type=int, required=True)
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
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95).flatten(1)
            update = update / (update.norm() + 1e-12)
            # The iteration is a polynomial in the Gram matrix, which is far smaller than the update.
            gram, identity = update @ update.T, torch.eye(len(update))
            whole = identity
            for _ in range(5):
                factor = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315) + 3.4445 * identity
                whole, gram = factor @ whole, factor @ gram @ factor
            update = (whole @ update).view(weight.shape) * (0.2 * max(update.shape) ** 0.5)
            weight.sub_(update.add_(weight, alpha=group["weight_decay"]), alpha=group["lr"])


def train(
    network: nn.Module,
    losses: Callable[[np.random.Generator], Tensor],
    validate: Callable[[], str],
    checkpoint: Path,
    options: argparse.Namespace,
) -> None:
    """Minimise the sum of `losses`, by Muon for the convolutions and AdamW for the rest.

    The learning rate warms up, holds, and falls to 0.
    """
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    kernels, rest = ([weight for weight in weights if (weight.ndim == 4) == kind] for kind in (True, False))
    optimisers = [torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.02, fused=True)]
    optimisers += [Muon(kernels, options.rate, weight_decay=0.05)] if kernels else []
    done, reported, recent = load(network, checkpoint) if checkpoint.exists() else 0, -np.inf, []
    for step in range(done, options.steps):
        rate = options.rate * min((step - done + 1) / _WARM_STEPS, 1, (1 - step / options.steps) / 0.8)
        network.train().zero_grad()
        terms = losses(np.random.default_rng([options.steps, step]))
        terms.sum().backward()
        nn.utils.clip_grad_norm_(weights, 5.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        recent.append(terms.detach().numpy())
        if time.monotonic() > reported + _REPORT_SECONDS or step + 1 == options.steps:
            with torch.no_grad():
                network.eval()
                print(
                    f"{time.strftime('%X')} step {step + 1}: {np.mean(recent, 0).round(3)}; {validate()}",
                    flush=True,
                )
            with replacing(checkpoint) as draft:
                torch.save({"weights": network.state_dict(), "steps": step + 1}, draft)
            reported, recent = time.monotonic(), []
    network.eval()


def load(network: nn.Module, checkpoint: Path) -> int:
    """Load a checkpoint's weights, and return how many steps they have trained."""
    saved = torch.load(checkpoint)
    network.load_state_dict(saved["weights"])
    return saved["steps"]
