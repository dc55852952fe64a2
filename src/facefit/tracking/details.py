"""Eyes and lips, measured in every frame."""

from collections.abc import Sequence

from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace, RegionShape, by_share, merge


class Details:
    """One face's regions.

    In a photo, a region's points are a blend of its own fit and the cascade's. Between the cascade's fits, a
    blend with the prediction would lag. So the region's own fit is taken, plus what the last blend added.
    """

    def __init__(self) -> None:
        self._offsets: dict[str, list[complex]] = {}

    def refine(self, face: FittedFace, shapes: Sequence[RegionShape], fitted: bool) -> FittedFace:
        """fitted: the face's points are the cascade's, and not a prediction."""
        return merge(face, shapes, self._with_fit if fitted else self._with_prediction)

    def _with_fit(self, shape: RegionShape, rough: list[complex], turn: complex) -> list[complex]:
        blended = by_share(shape, rough, turn)
        pairs = zip(blended, shape.points, strict=False)
        self._offsets[shape.region.name] = [(point - own) / turn for point, own in pairs]
        return blended

    def _with_prediction(self, shape: RegionShape, rough: list[complex], turn: complex) -> list[complex]:
        if (offsets := self._offsets.get(shape.region.name)) is None:
            return self._with_fit(shape, rough, turn)
        share = min(shape.share / FOUND, 1)
        triples = zip(rough, shape.points, offsets, strict=False)
        return [old + share * (own + offset * turn - old) for old, own, offset in triples]
