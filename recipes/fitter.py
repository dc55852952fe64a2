"""A `Stage` and its `Confidence` in PyTorch, so that a descriptor can learn what linear steps need."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.layers import BLOCK, Eager
from recipes.networks import CHANNELS, Network
from recipes.parts import Part
from recipes.spoil import lattice

GRID, SPACING = 2, 1.5
N_FEATURES = GRID * GRID * CHANNELS
STEP_FLOOR = 0.002  # As in `facefit.cascade.confidence`, which cannot be imported where this trains.


class Scaled(nn.Module):
    """`base` + `unit` * a parameter, so that one learning rate suits weights of any size."""

    def __init__(self, base: Tensor, unit: Tensor | float) -> None:
        super().__init__()
        self.register_buffer("base", base)
        self.register_buffer("unit", torch.as_tensor(unit).clone())
        self.raw = nn.Parameter(torch.zeros_like(base))

    def forward(self) -> Tensor:
        return torch.addcmul(self.base, self.raw, self.unit)

    def numpy(self) -> np.ndarray:
        return self().detach().numpy()

    def set(self, value: np.ndarray | float) -> None:
        self.base.copy_(torch.as_tensor(np.array(value)))
        self.raw.data.zero_()


class Step(nn.Module):
    """A `LinearStep` over as many parameters as `spread` has."""

    def __init__(self, spread: Tensor, n_inputs: int) -> None:
        super().__init__()
        unit = 0.015 * spread.sqrt()
        self.weights = Scaled(torch.zeros(len(spread), n_inputs), unit[:, None])
        self.bias = Scaled(torch.zeros(len(spread)), unit)
        self.carry = Scaled(torch.eye(len(spread)), 4 * unit / spread[:, None].sqrt())


class Output(NamedTuple):
    """shapes: after the guess and each step, (n, n_points, 2). The rest are log odds."""

    shapes: list[Tensor]
    confidence: Tensor
    visibility: Tensor


class Fitter(nn.Module):
    """mean: (n_points, 2), and basis: (n_parameters, 2 * n_points), are its shape model.

    spread: (n_parameters,), of the faces' shape parameters. sizes: how many of them each step moves.
    """

    def __init__(
        self, part: Part, mean: np.ndarray, basis: np.ndarray, spread: np.ndarray, sizes: Sequence[int]
    ) -> None:
        super().__init__()
        self.part, self.network = part, Network(part.widths, part.side)
        n_points, n_summary = len(mean), self.network.n_summary
        for name, values in (("mean", mean), ("basis", basis), ("spread", spread)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))
        self.guess = Scaled(
            torch.eye(len(spread), n_summary) * self.spread[:, None], 0.1 * self.spread[:, None]
        )
        self.guess_bias = Scaled(torch.zeros(len(spread)), self.spread)
        self.steps = nn.ModuleList(Step(self.spread[:size], n_points * N_FEATURES) for size in sizes)
        units = torch.cat([torch.full((n_points * N_FEATURES,), 1.4 / n_points), torch.ones(n_summary + 1)])
        units = units if part.whole else torch.ones(n_summary)
        self.trust, self.trust_bias = Scaled(torch.zeros_like(units), units), Scaled(torch.zeros(()), 1.0)
        self.seen = Scaled(torch.zeros(n_points, N_FEATURES), 0.7)
        self.seen_summary = Scaled(torch.zeros(n_points, n_summary), 1.0)
        self.seen_bias = Scaled(torch.full((n_points,), 2.0), 3.0)
        grid = torch.view_as_real(lattice(GRID, torch.device("cpu")).flatten())
        self.register_buffer("_offsets", grid * (2 * SPACING * BLOCK / part.side), persistent=False)

    @classmethod
    def load(cls, part: Part, checkpoint: Path) -> "Fitter":
        weights = torch.load(checkpoint, map_location="cpu")["weights"]
        sizes = [len(values) for name, values in weights.items() if name.endswith(".bias.base")]
        fitter = cls(part, *(weights[name].numpy() for name in ("mean", "basis", "spread")), sizes)
        fitter.load_state_dict(weights)
        return fitter.eval()

    def forward(self, crops: Tensor, nudge: Tensor | float = 0) -> Output:
        """Fit standardised crops, (n, side, side), from the guess plus `nudge`, in units of `spread`."""
        outputs = self.network.flow(Eager(), crops)
        return self.fit(outputs["map"], outputs["summary"].flatten(1), nudge)

    def fit(self, dense: Tensor, summary: Tensor, nudge: Tensor | float = 0) -> Output:
        parameters = summary @ self.guess().T + self.guess_bias()
        shapes, parameters = [self._decode(parameters)], parameters + nudge * self.spread
        for step in self.steps:
            parameters, size = parameters.detach(), len(step.bias.base)
            features = self._sample(dense, self._decode(parameters)).flatten(1)
            kept = functional.pad(parameters, (0, size - parameters.shape[1]))
            parameters = kept @ step.carry() + features @ step.weights().T + step.bias()
            shapes.append(self._decode(parameters))
        evidence, seen = summary, summary @ self.seen_summary().T + self.seen_bias()
        if self.part.whole:  # A region is judged by its summary alone, which saves sampling it again.
            features, step = self._sample(dense, shapes[-1].detach()), (shapes[-1] - shapes[-2]).detach()
            length = (step.norm(dim=-1).mean(-1, keepdim=True) + STEP_FLOOR).log()
            evidence = torch.cat([features.flatten(1), summary, length], -1)
            seen = seen + (features * self.seen()).sum(-1)
        return Output(shapes, evidence @ self.trust() + self.trust_bias(), seen)

    def _decode(self, parameters: Tensor) -> Tensor:
        return self.mean + (parameters @ self.basis[: parameters.shape[1]]).view(len(parameters), -1, 2)

    def _sample(self, dense: Tensor, shapes: Tensor) -> Tensor:
        """(n, cells, cells, channels) and (n, n_points, 2) -> (n, n_points, n_features)."""
        places = shapes[:, :, None] * (2 * self.part.face / self.part.side) + self._offsets
        samples = functional.grid_sample(
            dense.permute(0, 3, 1, 2), places, padding_mode="border", align_corners=False
        )
        return samples.permute(0, 2, 3, 1).flatten(2)
