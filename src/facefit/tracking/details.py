"""Eyes and lips, measured in every frame."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Points
from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace, Region, RegionFit, middle
from facefit.picture import Picture


class Details:
    """One face's regions.

    In a photo, a region's points are a blend of its own fit and the cascade's. Between the cascade's fits, a
    blend with the prediction would lag. So the region's own fit is taken, plus what the last blend added.
    """

    def __init__(self, regions: Sequence[Region]) -> None:
        self._regions = [(region, np.array(region.points)) for region in regions]
        self._offsets: dict[str, Points] = {}

    def refine(self, face: FittedFace, picture: Picture, fitted: bool) -> FittedFace:
        """fitted: the face's points are the cascade's, and not a prediction."""
        points, turn, fits = face.points.copy(), face.frame.turn, {}
        for region, indices in self._regions:
            if abs(turn) < region.smallest:
                continue
            rough, n = points[indices], len(indices)
            view, own, share, visibility = region.fit(picture, face.frame, rough)
            gaps = own[:n] - rough
            if fitted or region.name not in self._offsets:
                self._offsets[region.name] = gaps * ((share - 1) / turn)
            else:
                gaps, share = gaps + self._offsets[region.name] * turn, min(share / FOUND, 1)
            points[indices] = refined = rough + share * gaps
            fits[region.name] = RegionFit(view, indices, own[n:] - middle(refined), visibility[n:])
        return face._replace(points=points, regions=fits)
