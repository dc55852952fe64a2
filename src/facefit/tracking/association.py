"""Which lost track a newer one continues."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Floats
from facefit.detection.overlap import same_face
from facefit.geometry.transforms import sizes, stack
from facefit.tracking.identity.gallery import similarities
from facefit.tracking.identity.matching import match, threshold
from facefit.tracking.track import Track

_SPACING = 1.25  # Between the faces of a dense crowd, in face sizes.
# A face that slipped away while it moved, within this many seconds, may be up to this much less alike.
_SLIP, _MOST_ALLOWED = 0.15, 0.3
_ALLOWED_TO_A_BLEND = 0.6  # The same, if it began in a dissolve that is still going on.


def associate(
    tracks: Sequence[Track], lost: Sequence[Track], time: float, jumped_at: float
) -> dict[int, int]:
    """Pair `tracks` with those of `lost` that their last observations are like, by index.

    jumped_at: the time of the last frame that may have been a cut.
    """
    latest = [track.identity.latest.embedding for track in tracks]
    scores = similarities(latest, [old.identity.reference(old.transform) for old in lost])
    allowances = [_allowance(old, max(time - _SLIP, jumped_at)) for old in lost]
    margins = scores + allowances - threshold(_n_candidates(tracks, lost))
    later = np.greater.outer([track.first_seen for track in tracks], [old.last_seen for old in lost])
    return match(np.where(later, margins, -1))


def follows_dissolve(track: Track, lost: Sequence[Track]) -> bool:
    """Whether a new track lies where another has just turned into somebody else."""
    faded = [old for old in lost if old.identity.doubted_since < track.first_seen < old.last_seen + _SLIP]
    return bool(same_face(stack([track.transform]), stack(old.transform for old in faded)).any())


def _n_candidates(tracks: Sequence[Track], lost: Sequence[Track]) -> Floats:
    """(len(tracks), len(lost)): how many chances a stranger has had.

    The further a face is from where a track was lost, the more people could stand that near. And each check
    of a track is one more try.
    """
    places = stack(track.identity.latest.transform for track in tracks)
    old_places = stack(old.transform for old in lost)
    distances = np.abs(places[:, 1:] - old_places[:, 1]) / sizes(old_places)
    n_tries = np.array([[len(track.identity.gallery.times)] for track in tracks])
    return np.asarray(n_tries * (1 + (distances / _SPACING) ** 2))


def _allowance(lost: Track, slipped_since: float) -> float:
    if lost.last_seen < slipped_since:
        return 0.0
    if lost.identity.is_blended(lost.last_seen):
        return _ALLOWED_TO_A_BLEND
    return min(lost.identity.motion_allowance(lost.transform), _MOST_ALLOWED)
