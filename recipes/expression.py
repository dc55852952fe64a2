"""Learn the head that gives blendshapes, from MediaPipe's labels, and action units."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.special import logit

from facefit.arrays import Floats
from facefit.heads import names
from facefit.heads.expression import ExpressionHead
from facefit.heads.perceptron import Linear
from facefit.model import Model
from recipes import action_units
from recipes.faces import BLENDSHAPES, MIRRORED_BLENDSHAPES, Face
from recipes.features import Table, features_of, project, whitening
from recipes.perceptron import train_layers

_N_AXES = (80, 48, 48, 96, 64)  # For each block of the features.
_HIDDEN, _N_EPOCHS = (256, 256), 20
_MIXED, _HIDDEN_SHARE = 0.1, 0.04  # Noise from another face, and how often a part is left out as if covered.
_N_ORDINARY = 16_000
_LEAST_TAUGHT = 0.1  # A blendshape whose labels never reach this is not taught.


def learn_expression(model: Model, faces: Sequence[Face], table: Table, data: Path) -> ExpressionHead:
    """table: of `faces`. data: the data folder. It prints how well the units do by folds of people."""
    projections, layers, taught = learn_blendshapes(faces, table)
    kinds, posed = np.array([face.kind for face in faces]), action_units.read_posed(model, data)
    ordinary = table.take(np.flatnonzero(kinds == "fairface")[:_N_ORDINARY])
    seen, others = (action_units.see(model, projections, layers, one) for one in (posed.table, ordinary))
    print(action_units.report(action_units.cross_validate(seen.inputs, posed, others), posed))
    units = action_units.learn_units(seen.inputs, posed, others, table.take(kinds == "shut"))
    return ExpressionHead(features_of(model), projections, layers, taught, units)


def learn_blendshapes(
    faces: Sequence[Face], table: Table
) -> tuple[tuple[Linear, ...], tuple[Linear, ...], Floats]:
    """An `ExpressionHead`'s projections, layers and `taught`. table: of `faces`."""
    labels = np.array([face.blendshapes for face in faces], np.float32)
    # MediaPipe is not symmetric, so each label is the mean of its answers for the face and its mirror image.
    labels = (labels + labels[:, ::-1, MIRRORED_BLENDSHAPES]) / 2
    targets = np.zeros((2 * len(faces), len(names.BLENDSHAPES)), np.float32)
    targets[:, [names.BLENDSHAPES.index(name) for name in BLENDSHAPES]] = labels.reshape(len(targets), -1)
    taught = (targets.max(axis=0) >= _LEAST_TAUGHT).astype(np.float32)
    projections = tuple(whitening(block, n, 0.003) for block, n in zip(table.blocks, _N_AXES, strict=True))
    values = project(projections, table).reshape(len(targets), -1)
    means = targets.mean(axis=0).clip(1e-3)
    # This weighs each blendshape as a correlation would.
    weights = torch.from_numpy(taught * means * (1 - means) / targets.var(axis=0).clip(0.05**2))
    wanted, sizes = torch.from_numpy(targets), torch.tensor(_N_AXES)

    def loss(network, batch, indices):
        shown = torch.rand(len(batch), len(sizes)) > _HIDDEN_SHARE
        shown[:, 0] = True
        odds = network((batch + _MIXED * batch.roll(1, 0)) * shown.repeat_interleave(sizes, dim=1))
        return torch.nn.functional.binary_cross_entropy_with_logits(odds, wanted[indices], weights)

    return projections, train_layers(values, _HIDDEN, logit(means), loss, _N_EPOCHS), taught
