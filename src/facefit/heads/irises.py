"""Each iris as a circle."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facefit.arrays import Floats
from facefit.cascade.confidence import FOUND
from facefit.heads.base import ALWAYS, Subjects

_EDGES_TO_CIRCLE = np.array([(0.5, -0.5), (0.5, 0.5)], np.complex64)  # Gives the centre, and a radius.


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
        circles = eyes.extra.dot(_EDGES_TO_CIRCLE)
        circles[..., 0] += eyes.layout.middles(fits.points)
        circles[..., 1] = np.abs(circles[..., 1])
        irises = circles.view(np.float32)[..., :3]
        iris_visibility = (eyes.visibility[..., 0] + eyes.visibility[..., 1]) / 2
        irises[np.minimum(iris_visibility, eyes.layout.means(fits.visibility)) < FOUND] = np.nan
        return {"irises": irises}
