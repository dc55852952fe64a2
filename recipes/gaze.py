"""Learn the head that gives gaze, from the labels of Intel's model."""

from collections.abc import Sequence

import numpy as np
import torch

from facefit.arrays import Floats, Points, to_pairs
from facefit.heads.gaze import GazeHead, inputs
from facefit.heads.perceptron import Linear, run_layers
from facefit.model import Model
from recipes.faces import Face
from recipes.features import Table, absorb, angles_of, features_of, project, whitening
from recipes.perceptron import train_layers

_N_SHAPE_AXES, _N_EYE_AXES, _HIDDEN, _N_EPOCHS = 70, 96, (64, 64), 30
# The sets of sharp photos. In FairFace's small ones, the commonest gaze lies 1.5° from theirs.
_POSED = "300w", "aflw", "merl"
_LENS = 0.06  # In radians: how closely the estimates of those who look into the lens gather.


def learn_gaze(model: Model, faces: Sequence[Face], table: Table) -> GazeHead:
    """table: of `faces`."""
    looks = np.array([face.gaze * face.frame.turn / face.frame.size for face in faces])
    chosen = np.isfinite(looks)
    posing = np.array([face.kind in _POSED for face in faces])[chosen]
    table = table.take(chosen)
    looks = looks[chosen] * np.abs(table.turns) / table.turns
    raw = inputs(table.shapes[:, 0], np.stack([eye[:, 0] for eye in table.blocks[1:3]], axis=1))
    shapes, eyes = np.split(raw, [-table.blocks[1].shape[-1]], axis=-1)
    projections = whitening(shapes, _N_SHAPE_AXES, 1e-3), whitening(eyes, _N_EYE_AXES, 0.01)
    values = project(projections, (shapes, eyes))

    right, left = run_layers(_train(values, looks), values).view(np.complex64)[..., 0].T
    pitch, yaw = angles_of(model, table.shapes[:, 0]).T
    heads = -np.sin(yaw) + 1j * np.sin(pitch) * np.cos(yaw)
    pull, bias = _bias_at_the_lens((right - left.conj())[posing] / 2, heads[posing])
    looks = (to_pairs(looks) - pull * to_pairs(heads) - bias) / (1 - pull) @ (1, 1j)
    return GazeHead(features_of(model), absorb(projections, _train(values, looks)))


def _train(values: Floats, looks: Points) -> tuple[Linear, ...]:
    """Each eye learns the teacher's one direction. The loss is the distance, as some labels are far off."""
    targets = torch.tensor(to_pairs(np.c_[looks, -looks.conj()]), dtype=torch.float32)

    def loss(network, batch, indices):
        return ((network(batch) - targets[indices]).square().sum(dim=-1) + 0.05**2).sqrt().mean()

    return train_layers(values, _HIDDEN, np.zeros(2), loss, _N_EPOCHS)


def _bias_at_the_lens(looks: Points, heads: Points) -> tuple[Floats, Floats]:
    """The teacher's errors in x and y: the share by which it leans to the head's direction, and a constant.

    In photos, the commonest gaze is into the lens, however the head is turned. So this regresses the mode.
    """
    pull, bias, seen, turned = np.zeros(2), np.zeros(2), to_pairs(looks), to_pairs(heads)
    for _ in range(50):
        weights = np.exp(-np.square(seen - pull * turned - bias).sum(axis=1) / (2 * _LENS**2))
        pull, bias = np.transpose(
            [np.polyfit(x, y, 1, w=np.sqrt(weights)) for x, y in zip(turned.T, seen.T, strict=True)]
        )
    return pull, bias * (0, 1)
