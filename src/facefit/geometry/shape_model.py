"""The PCA shape model (PO-CR, section 3.1)."""

from dataclasses import dataclass

import numpy as np

from facefit.arrays import Floats, Points, expect_shape
from facefit.geometry.pca import principal_components
from facefit.geometry.similarity import similarity_solver


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """s(p) = s0 + S p (Eq. 1), in face coordinates.

    mean: (n_points,), s0.
    basis: (n_parameters, 2 * n_points), Sᵀ, over x0, y0, x1, ... Its rows are orthonormal, and the first
        four span the similarities.
    """

    mean: Points
    basis: Floats

    def __post_init__(self) -> None:
        expect_shape("the mean shape", self.mean, None)
        expect_shape("the shape basis", self.basis, None, 2 * len(self.mean))

    @property
    def n_parameters(self) -> int:
        return len(self.basis)

    def encode(self, shapes: Points) -> Floats:
        """(..., n_points) -> the nearest p, (..., n_parameters)."""
        return np.ascontiguousarray(shapes - self.mean, np.complex64).view(np.float32) @ self.basis.T

    def decode(self, parameters: Floats) -> Points:
        """(..., n_parameters) -> s(p), (..., n_points)."""
        return (parameters @ self.basis).astype(np.float32, copy=False).view(np.complex64) + self.mean

    def truncated(self, n_parameters: int) -> ShapeModel:
        return ShapeModel(self.mean, self.basis[:n_parameters])


def align_shapes(shapes: Points, target: Points) -> Points:
    """Move each of `shapes`, (n_shapes, n_points), onto `target` by its least-squares similarity."""
    turns, shifts = (shapes @ similarity_solver(target)).T[..., None]
    return (shapes - shifts) / turns


def procrustes_mean(shapes: Points, n_rounds: int = 8) -> Points:
    """The mean of `shapes` with their similarities removed, lying where the shapes do on average."""
    mean = shapes.mean(axis=0)
    for _ in range(n_rounds):
        mean = align_shapes(shapes, mean).mean(axis=0)
    return mean


def learn_shape_model(shapes: Points, n_parameters: int) -> ShapeModel:
    """Procrustes analysis, then PCA. shapes: (n_shapes, n_points), roughly in face coordinates.

    `n_parameters` counts the four similarity bases. Fewer come back if the shapes or points are too few.
    """
    shapes = shapes.astype(np.complex128, order="C")
    mean = procrustes_mean(shapes)
    centred, ones = mean - mean.mean(), np.ones_like(mean)
    similarities = np.stack([centred, 1j * centred, ones, 1j * ones]).view(np.float64)
    similarities /= np.linalg.norm(similarities, axis=1, keepdims=True)
    deformations = (align_shapes(shapes, mean) - mean).view(np.float64)
    axes, variances = principal_components(deformations, n_parameters)
    basis = np.concatenate([similarities, axes[variances * len(shapes) > 1e-10]])[:n_parameters]
    return ShapeModel(mean.astype(np.complex64), basis.astype(np.float32))
