"""Learn the head that gives 3-D points, from AFLW2000 and a model's own fits. It takes some seconds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from facefit.arrays import Floats, to_points
from facefit.geometry.pose import Camera
from facefit.geometry.similarity import Similarity
from facefit.heads.base import ALWAYS, Subjects
from facefit.heads.depth import N_ANGLE_TERMS, DepthHead, Sights
from facefit.io.images.files import as_picture
from facefit.model import Model
from facefit.picture import Picture
from recipes import solid
from recipes.features import refined_fit
from recipes.sets import read_aflw

JAW = tuple(range(17))
# What no expression moves: the cheekbones, the nose and the eyes' corners.
STILL = [0, 1, 2, 14, 15, 16, *range(27, 36), 36, 39, 42, 45]
LONG_LENS = 1e5  # In pixels. AFLW2000's heads were fitted without perspective.
_REFLECTION = np.array([-1, 1, 1])
_ANGLE_SIGNS = np.array([-1, -1, -1, 1, 1, 1, 1])  # Of the angles' terms, in a mirror.
# The ridge is as if each input had this much noise: in millimetres for the points, and in radians.
_POINT_NOISE, _ANGLE_NOISE = 1.0, 0.02


def learn_depth(model: Model, data: Path) -> DepthHead:
    """model: of 300-W's points, with a head for the pose. data: the data folder."""
    labels = read_aflw(data / "aflw2000/train")
    heads = np.array([solid.in_head_axes(points, angles) for angles, points in labels.values()])
    mean = (heads.mean(axis=0) + _mirrored(heads.mean(axis=0))) / 2
    offsets = np.array([_at_size_of(mean, head) for head in heads]) - mean
    mobility = np.ones(68, np.float32)
    mobility[STILL], mobility[3:8], mobility[9:14] = 0, np.arange(1, 6) / 6, np.arange(5, 0, -1) / 6
    weights = np.zeros((mean.size + N_ANGLE_TERMS, mean.size), np.float32)
    head = DepthHead(mean.astype(np.float32), weights, mobility, JAW)
    subjects = [_fit(model, as_picture(photo), points) for photo, (_, points) in labels.items()]
    inputs = np.concatenate([head.inputs(Sights.of(one)) for one in subjects], dtype=float)
    points, angles = inputs[:, : mean.size].reshape(-1, 68, 3), inputs[:, mean.size :]
    # Each face counts in a mirror too, which makes the head exactly symmetric.
    design = np.r_[inputs, np.c_[_mirrored(points).reshape(len(points), -1), angles * _ANGLE_SIGNS]]
    wanted = np.r_[offsets, _mirrored(offsets)].reshape(len(design), -1)
    head = replace(head, weights=_solve_robustly(design, wanted))
    # The model's points are not quite AFLW2000's, so the head is resized to lie at the pose's distance.
    scale = np.median(
        [one.measured["pose"][0, 2] / head(one)["points3d"][0, :, 2].mean() for one in subjects]
    )
    weights = scale * head.weights
    weights[-1] += (scale - 1) * mean.ravel()
    return replace(head, weights=weights.astype(np.float32))


def _fit(model: Model, picture: Picture, points: Floats) -> Subjects:
    frame = Similarity.between(model.cascade.mean, to_points(points[:, :2]))
    camera = Camera.of(picture.width, picture.height, LONG_LENS)
    subjects = Subjects(refined_fit(model, picture, frame), picture, camera, measured := {})
    for head in model.heads:
        if head.measure == ALWAYS:
            measured.update(head(subjects))
    return replace(subjects, fits=subjects.fits._replace(regions={}))  # The maps would fill the memory.


def _solve_robustly(design: Floats, wanted: Floats) -> Floats:
    """A ridge regression in which faces count less the more they stray, as some labels are poor."""
    noise = np.r_[np.full(wanted.shape[1], _POINT_NOISE), np.full(N_ANGLE_TERMS, _ANGLE_NOISE)]
    weights = np.ones(len(design))
    for _ in range(3):
        weighted = design.T * weights / weights.sum()
        solution = np.linalg.solve(weighted @ design + np.diag(noise**2), weighted @ wanted)
        strays = np.linalg.norm(design @ solution - wanted, axis=1)
        weights = 1 / strays.clip(np.median(strays)) ** 2
    return solution


def _at_size_of(mean: Floats, head: Floats) -> Floats:
    """`head`, moved and scaled onto `mean` by the points that no expression moves."""
    head, centre = head - head[STILL].mean(axis=0), mean[STILL].mean(axis=0)
    return centre + head * np.linalg.norm(mean[STILL] - centre) / np.linalg.norm(head[STILL])


def _mirrored(heads: Floats) -> Floats:
    return heads[..., solid.MIRROR, :] * _REFLECTION
