"""Follows faces that have just been found backwards, to where they first showed."""

from collections.abc import Sequence

from facefit.records import take
from facefit.tracking.frame_result import FrameResult
from facefit.tracking.search.searcher import Candidates
from facefit.tracking.track_set import Parts, TrackSet


def look_back(parts: Parts, latest: FrameResult, earlier: Sequence[FrameResult]) -> None:
    """Add `latest`'s arrivals to the `earlier` frames, the nearest first, as far as each can be followed.

    They are tracked as in any video, by copies of their tracks for which time runs the other way.
    """
    earlier = [result for result in earlier if result.view == latest.view]
    arrivals = [track for track in latest.arrivals if earlier and not earlier[0].shows(track)]
    rows = [row for row, track in enumerate(latest.tracks) if track in arrivals]
    if not rows:
        return
    backwards = TrackSet(parts)
    copies = backwards.start(latest.picture, Candidates.given(take(latest.fits, rows)), -latest.time)
    originals = {copy: latest.tracks[row] for copy, row in zip(copies, rows, strict=True)}
    for result in earlier:
        losses = backwards.follow(result.picture, -result.time)
        backwards.recover(result.picture, losses, -result.time)
        finished = []
        for row, copy in enumerate(backwards.tracks):
            track = originals.get(copy)
            if track and result.insert(track, take(backwards.fits, [row]), parts.max_faces):
                track.extend_back(result.time)
            else:
                finished.append(copy)
        backwards.lose(finished)
        backwards.end_lost()
        if not backwards.tracks:
            return
