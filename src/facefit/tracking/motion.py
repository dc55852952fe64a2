"""Where a face has gone: predicted from its velocity, then corrected by optical flow."""

import cmath

from facefit.arrays import Floats, Points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.flow import Flow, measure_flow
from facefit.tracking.pyramid import Glance

# Levels of `Flow.unrest`. Up to the first, the finest level is enough. Up to the second, the flow has held.
# Up to the third it may have, in noise or blur, if the face as a whole still looks this alike.
_EASY, _HELD, _HOPELESS, _ALIKE = 0.03, 0.2, 0.8, 0.75
_MISPLACED, _FARTHEST = 0.1, 0.5  # A crop this far off, in face sizes, is cut again; or is not believed.
_LONGEST_COAST, _MOST_STRETCH = 0.1, 3.0  # A velocity is trusted for this many seconds, and intervals.
_STILL = Similarity(1, 0)


class Motion:
    """Follows one face's pixels. `glance` is its latest crop.

    nearness: (n_points, n_points), how much each point moves with each other one.
    """

    def __init__(self, picture: Picture, frame: Similarity, nearness: Floats) -> None:
        self.glance, self._nearness = Glance.at(picture, frame), nearness
        self._last_move, self._last_elapsed = _STILL, 1.0

    def follow(
        self, picture: Picture, elapsed: float, frame: Similarity, points: Points, weights: Floats
    ) -> Flow | None:
        """The flow of the last `frame` and `points` into `picture`, `elapsed` seconds on. None if lost."""
        before = self.glance

        def look(place: Similarity) -> tuple[Flow, float]:
            """The flow into a crop at `place`, and how far off that crop proves to be."""
            self.glance = Glance.at(picture, place)
            flow = measure_flow(before, self.glance, points, weights, self._nearness, 1)
            if flow.unrest > _EASY:
                deep = measure_flow(before, self.glance, points, weights, self._nearness, 3)
                flow = deep if deep.unrest < flow.unrest else flow
            return flow, place.inverse().after(flow.move.after(frame)).departure()

        def held(flow: Flow, off: float) -> bool:
            if not (off < _FARTHEST and flow.unrest < _HOPELESS):
                return False
            return flow.unrest < _HELD or before.likeness(Glance.at(picture, flow.move.after(frame))) > _ALIKE

        flow, off = look(frame.after(self._coast(elapsed)))
        if not held(flow, off):  # A jump, which says nothing of the velocity.
            flow, off = look(before.find_again(picture))
            if not held(flow, off):
                return None
        else:
            self._last_move, self._last_elapsed = frame.inverse().after(flow.move.after(frame)), elapsed
        if off > _MISPLACED:
            flow, off = look(flow.move.after(frame))
        return flow if off < _FARTHEST else None

    def _coast(self, elapsed: float) -> Similarity:
        """The last move, in face coordinates, stretched to `elapsed` seconds."""
        share = min(min(elapsed, _LONGEST_COAST) / self._last_elapsed, _MOST_STRETCH)
        turn, shift = self._last_move
        return Similarity(cmath.exp(share * cmath.log(turn)), share * shift)
