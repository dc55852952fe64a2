"""What PIEFA knows of faces before it has met a person."""

from dataclasses import dataclass

from facefit.arrays import Floats, expect_shape


@dataclass(frozen=True, eq=False)
class Prior:
    """The part-based representation and its subspace (PIEFA, sections 3.2 and 5.1).

    A landmark's part is its two coordinates, then its features along `axes`. Parts are scaled so that a
    training face leaves an error of 1 at each landmark, on average.

    axes: (n_points, n_axes, n_features), the principal axes of each landmark's features.
    balance: ρ, the weight of the coordinates.
    centre: (n_points, 2 + n_axes), the training faces' mean.
    subspace: (n_dimensions, n_points * (2 + n_axes)), Uᵀ. Its rows are orthonormal.
    threshold: τ, as a mean error for each landmark.
    """

    axes: Floats
    balance: float
    centre: Floats
    subspace: Floats
    threshold: float

    def __post_init__(self) -> None:
        expect_shape("the prior's axes", self.axes, None, None, None)
        expect_shape("the prior's centre", self.centre, len(self.axes), 2 + self.axes.shape[1])
        expect_shape("the prior's subspace", self.subspace, None, self.centre.size)
