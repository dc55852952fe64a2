"""The training loop that the three networks share: timed, resumable, and one CUDA graph a step."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from facefit.io.atomic import replacing

GPU = torch.cuda.is_available()
_REPORT_SECONDS = 20


def arguments(description: str | None, minutes: float, batch: int) -> argparse.ArgumentParser:
    """The options that all recipes take. Also puts new tensors on the GPU if there is one."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where checkpoints and labels go")
    parser.add_argument("--minutes", type=float, default=minutes, help="how long to train in all")
    parser.add_argument("--batch", type=int, default=batch)
    parser.add_argument("--start", type=Path, help="a checkpoint whose weights a new run starts from")
    parser.add_argument("--rate", type=float, default=1.0, help="a factor for the learning rates")
    torch.manual_seed(0)
    if GPU:
        torch.set_default_device("cuda")
        torch.set_default_tensor_type(torch.cuda.FloatTensor)  # torch.compile heeds only this older setting.
    torch.backends.cudnn.benchmark = True
    return parser


def half_precision() -> torch.autocast:
    return torch.autocast("cuda" if GPU else "cpu", torch.bfloat16, cache_enabled=False)


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made nearly orthogonal (Jordan et al., 2024), scaled like AdamW's."""

    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": torch.tensor(lr), "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 0.05)
            update = weight.grad.lerp(momentum, 0.95).flatten(1)
            update = (update / (update.norm() + 1e-12)).bfloat16()
            for _ in range(5):
                gram = update @ update.T
                update = update.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445)
            update = update.view(weight.shape).float() * (0.2 * max(update.shape) ** 0.5)
            weight.sub_(update.add_(weight, alpha=group["weight_decay"]) * group["lr"])


def adamw(groups: Sequence[tuple[Sequence[Tensor], float]], weight_decay: float) -> torch.optim.AdamW:
    """AdamW over (weights, learning rate) groups."""
    settings = [{"params": weights, "lr": torch.tensor(lr)} for weights, lr in groups]
    return torch.optim.AdamW(
        settings, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True, capturable=GPU
    )


def train(
    network: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    losses: Callable[[], Tensor],
    validate: Callable[[], str],
    checkpoint: Path,
    options: argparse.Namespace,
) -> None:
    """Minimise the sum of `losses()`, warming the learning rates up and then lowering them to 0."""
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    peaks = [float(group["lr"]) * options.rate for group in groups]
    done, budget = 0.0, 60 * options.minutes
    if checkpoint.exists():
        done = load(network, checkpoint)
    elif options.start:
        load(network, options.start)

    if GPU:
        losses = torch.compile(losses, dynamic=False, options={"layout_optimization": False})

    def step() -> Tensor:
        network.zero_grad()
        terms = losses()
        terms.sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for optimiser in optimisers:
            optimiser.step()
        return terms.detach()

    def set_rates(factor: float) -> None:
        for group, peak in zip(groups, peaks, strict=True):
            group["lr"].fill_(peak * factor)

    set_rates(0)
    network.train()
    run = _captured(step) if GPU else step
    began, reported, n_steps = time.monotonic() - done, done, 0
    while done < budget:
        set_rates(min((n_steps + 1) / 200, 1, (1 - done / budget) / 0.8))
        terms = torch.stack([run().clone() for _ in range(8 if GPU else 1)]).mean(0).tolist()
        n_steps, done = n_steps + (8 if GPU else 1), time.monotonic() - began
        if done > min(reported + _REPORT_SECONDS, budget):
            with torch.no_grad():
                network.eval()
                summary = " ".join(f"{term:.3f}" for term in terms)
                print(f"{checkpoint.stem} {done:.0f} s, step {n_steps}: {summary}; {validate()}", flush=True)
                network.train()
            with replacing(checkpoint) as draft:
                torch.save({"weights": network.state_dict(), "seconds": done}, draft)
            reported = done
    network.eval()


def load(network: nn.Module, checkpoint: Path) -> float:
    """Load a checkpoint's weights, and return how many seconds they have trained."""
    saved = torch.load(checkpoint, map_location="cpu")
    network.load_state_dict(saved["weights"])
    return saved["seconds"]


def _captured(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Record `step` once and replay it. These networks are so small that Python would be the bottleneck."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        terms = step()

    def replay() -> Tensor:
        graph.replay()
        return terms

    return replay
