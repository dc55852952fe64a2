"""Learn the head that gives blendshapes, from MediaPipe's labels, and action units."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from facefit.arrays import Floats
from facefit.heads import names
from facefit.heads.expression import ExpressionHead
from facefit.heads.perceptron import Linear
from facefit.model import Model
from recipes import action_units
from recipes.faces import BLENDSHAPES, MIRRORED_BLENDSHAPES, Face
from recipes.features import Table, absorb, features_of, project, whitening
from recipes.perceptron import train_layers

_N_AXES = (80, 64, 64, 128, 64, 48, 48)  # For each block of the features.
_N_QUICK_AXES = 80  # At most.
_HIDDEN, _QUICK_HIDDEN, _N_EPOCHS, _N_QUICK_EPOCHS = (256, 192), (96, 96), 20, 15
_MIXED, _HIDDEN_SHARE = 0.1, 0.04  # Noise from another face, and how often a part is left out as if covered.
_UNITS_WEIGHT = 0.02  # Of the action units, in the quick reading's loss.
_N_ORDINARY = 16_000
_LEAST_TAUGHT = 0.1  # A blendshape whose labels never reach this is not taught.


class Targets(NamedTuple):
    """values: (2 * n_faces, n_blendshapes), for each face and its mirror image. weights: in the loss."""

    values: Tensor
    weights: Tensor

    @classmethod
    def of(cls, faces: Sequence[Face]) -> "Targets":
        labels = np.array([face.blendshapes for face in faces], np.float32)
        # MediaPipe is not symmetric, so a label is the mean of its answers for the face and its reflection.
        labels = (labels + labels[:, ::-1, MIRRORED_BLENDSHAPES]) / 2
        values = np.zeros((2 * len(faces), len(names.BLENDSHAPES)), np.float32)
        values[:, [names.BLENDSHAPES.index(name) for name in BLENDSHAPES]] = labels.reshape(len(values), -1)
        taught, means = values.max(axis=0) >= _LEAST_TAUGHT, values.mean(axis=0).clip(1e-3)
        # This weighs each blendshape as a correlation would.
        weights = taught * means * (1 - means) / values.var(axis=0).clip(0.05**2)
        return cls(torch.from_numpy(values), torch.from_numpy(weights))

    @property
    def usual_odds(self) -> Floats:
        return logit(self.values.numpy().mean(axis=0).clip(1e-3))

    def loss(self, odds: Tensor, indices: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(odds, self.values[indices], self.weights)


def learn_expression(model: Model, faces: Sequence[Face], table: Table, data: Path) -> ExpressionHead:
    """table: of `faces`. data: the data folder. It prints how well the units do by folds of people."""
    targets = Targets.of(faces)
    projections, layers = learn_blendshapes(table, targets)
    kinds, posed = np.array([face.kind for face in faces]), action_units.read_posed(model, data)
    seen, everybody = (action_units.see(model, projections, layers, one) for one in (posed.table, table))
    others = everybody.take(np.flatnonzero(kinds == "fairface")[:_N_ORDINARY])
    print(action_units.report(action_units.cross_validate(seen.inputs, posed, others), posed))
    units = action_units.learn_units(seen.inputs, posed, others, table.take(kinds == "shut"))
    quick = learn_quick(table, targets, units.layer(everybody.inputs))
    taught = (targets.weights > 0).float().numpy()
    return ExpressionHead(features_of(model), projections, layers, quick, taught, units)


def learn_blendshapes(table: Table, targets: Targets) -> tuple[tuple[Linear, ...], tuple[Linear, ...]]:
    """The full reading's projections and layers."""
    projections = tuple(whitening(block, n, 0.003) for block, n in zip(table.blocks, _N_AXES, strict=True))
    values = project(projections, table.blocks).reshape(len(targets.values), -1)
    sizes = torch.tensor([len(projection.bias) for projection in projections])

    def loss(network, batch, indices):
        shown = torch.rand(len(batch), len(sizes)) > _HIDDEN_SHARE
        shown[:, 0] = True
        inputs = (batch + _MIXED * batch.roll(1, 0)) * shown.repeat_interleave(sizes, dim=1)
        return targets.loss(network(inputs), indices)

    return projections, train_layers(values, _HIDDEN, targets.usual_odds, loss, _N_EPOCHS)


def learn_quick(table: Table, targets: Targets, units: Floats) -> tuple[Linear, ...]:
    """The quick reading's layers. units: (n_faces, 2, n_units - 1), the full reading's log odds."""
    projections = [whitening(block, _N_QUICK_AXES, 0.003) for block in table.quick_blocks]
    values = project(projections, table.quick_blocks).reshape(len(targets.values), -1)
    wanted, n_shapes = torch.from_numpy(units.reshape(len(values), -1)), len(targets.weights)

    def loss(network, batch, indices):
        odds = network(batch + _MIXED * batch.roll(1, 0))
        missed = functional.mse_loss(odds[:, n_shapes:], wanted[indices])
        return targets.loss(odds[:, :n_shapes], indices) + _UNITS_WEIGHT * missed

    start = np.r_[targets.usual_odds, units.mean(axis=(0, 1))]
    return absorb(projections, train_layers(values, _QUICK_HIDDEN, start, loss, _N_QUICK_EPOCHS))
