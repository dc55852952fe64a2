"""Each iris as a circle."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facefit.arrays import Floats
from facefit.cascade.confidence import FOUND
from facefit.heads.base import ALWAYS, Subjects


@dataclass(frozen=True, eq=False)
class IrisHead:
    """eyes: the regions of the person's right eye and left, whose own points are the iris's edges."""

    eyes: tuple[str, ...]
    measure: ClassVar[str] = ALWAYS

    def __call__(self, subjects: Subjects) -> dict[str, Floats]:
        """The centre's x and y, and the radius. They are unknown if the eye is shut, hidden or too small."""
        fits = subjects.fits
        eyes = fits.regions.get(self.eyes)
        if eyes is None:
            return {}
        # For two eyes, Python is quicker than NumPy.
        each_eye = zip(
            eyes.layout.middles(fits.points).ravel().tolist(),
            eyes.layout.means(fits.visibility).ravel().tolist(),
            eyes.extra.reshape(-1, 2).tolist(),
            eyes.visibility.reshape(-1, 2).tolist(),
            strict=True,
        )
        circles = [_circle(*eye) for eye in each_eye]
        return {"irises": np.array(circles, np.float32).reshape(len(subjects), -1, 3)}


def _circle(
    middle: complex, lid_visibility: float, edges: list[complex], edge_visibility: list[float]
) -> tuple[float, float, float]:
    """middle: the eye's, from which its iris's two `edges` are counted."""
    if lid_visibility < FOUND or sum(edge_visibility) / 2 < FOUND:
        return math.nan, math.nan, math.nan
    centre = middle + sum(edges) / 2
    return centre.real, centre.imag, abs(edges[1] - edges[0]) / 2
