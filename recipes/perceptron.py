"""Train a head's perceptron."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from facefit.arrays import Floats
from facefit.heads.perceptron import Linear
from facefit.training.regression import to_half_precision

_BATCH, _RATE, _DECAY = 256, 3e-3, 0.3


def train_layers(
    inputs: Floats,
    hidden: Sequence[int],
    start: Floats,
    loss: Callable[[Callable[[Tensor], Tensor], Tensor, Tensor], Tensor],
    n_epochs: int,
) -> tuple[Linear, ...]:
    """inputs: (n, ..., n_inputs), whitened. hidden: the layers' widths. start: the outputs' first bias.

    loss: is given the network, a batch of the inputs, and their indices.
    """
    torch.manual_seed(0)
    layers = [nn.Linear(*sizes) for sizes in pairwise([inputs.shape[-1], *hidden, len(start)])]
    layers[-1].bias.data = torch.tensor(start, dtype=torch.float32)
    network = nn.Sequential(*[part for layer in layers for part in (layer, nn.Softplus())][:-1])
    values, n_steps = torch.from_numpy(inputs), max(n_epochs * len(inputs) // _BATCH, 10)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=n_steps, pct_start=0.15)
    for _ in range(n_steps):
        batch = torch.randint(len(values), (_BATCH,))
        optimiser.zero_grad()
        loss(network, values[batch], batch).backward()
        optimiser.step()
        schedule.step()
    return tuple(
        Linear(to_half_precision(layer.weight.detach().numpy().T), np.array(layer.bias.detach().numpy()))
        for layer in layers
    )
