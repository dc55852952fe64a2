"""One video, frame by frame: follow the faces, look for a cut, and search for more."""

from facefit.arrays import Floats
from facefit.picture import Picture
from facefit.tracking.frame_result import FrameResult
from facefit.tracking.search.schedule import SearchSchedule
from facefit.tracking.search.searcher import Candidates
from facefit.tracking.search.shots import ShotDetector
from facefit.tracking.track import Track
from facefit.tracking.track_set import Losses, Parts, TrackSet


class Scene:
    def __init__(self, parts: Parts) -> None:
        self._searcher = parts.searcher
        self._max_faces = parts.max_faces
        self._tracks = TrackSet(parts)
        self._shots = ShotDetector()
        self._schedule: SearchSchedule | None = None  # None until the picture has been searched whole.
        self._size = 1, 1
        self._shot = 0

    def update(self, picture: Picture, time: float, rewound: bool, boxes: Floats | None) -> FrameResult:
        """Take the next frame.

        time: in seconds; it only rises. rewound: the video's own time has gone back.
        boxes: take the place of the search.
        """
        tracks, shots = self._tracks, self._shots
        was_full = len(tracks.tracks) == self._max_faces
        shots.observe(picture)
        if (picture.width, picture.height) != self._size:
            tracks.rescale(picture.width / self._size[0])
            self._size = picture.width, picture.height
            self._schedule = None

        losses = tracks.follow(picture, time, shots.jumped)
        if rewound or ((shots.after_dark or not losses.steady) and shots.has_cut()):
            tracks.lose(tracks.tracks)
            self._begin_shot()
            losses = Losses()
        if shots.after_dark:
            self._schedule = None

        if boxes is None:
            arrivals = self._find_faces(picture, time, losses, was_full)
        else:
            arrivals = self._take_boxes(picture, time, losses, boxes)
        return FrameResult(picture, time, self._shot, tracks.tracks, tracks.fits, arrivals)

    def _find_faces(self, picture: Picture, time: float, losses: Losses, was_full: bool) -> list[Track]:
        """Look for the lost faces, and then for new ones. was_full: the last frame had `max_faces`."""
        tracks = self._tracks
        arrivals = tracks.recover(picture, losses, time) if losses.tracks or tracks.lost else []
        if was_full and len(tracks.tracks) < self._max_faces:
            self._schedule = None  # Faces may have been turned away.
        arrivals += self._search(picture, time, losses)
        if arrivals and self._shows_other_people(losses, time):
            self._begin_shot()
            arrivals += self._search(picture, time, Losses())
        return arrivals

    def _take_boxes(self, picture: Picture, time: float, losses: Losses, boxes: Floats) -> list[Track]:
        tracks = self._tracks
        in_boxes = self._searcher.in_boxes(picture, boxes, tracks.fits.transforms)
        arrivals = tracks.admit(picture, in_boxes, time)
        if losses.unmatched is not None:  # They may be things that the detector does not know.
            arrivals += tracks.admit(picture, Candidates.given(losses.unmatched), time)
        return arrivals

    def _begin_shot(self) -> None:
        self._tracks.end_lost()
        self._schedule = None
        self._shot += 1

    def _search(self, picture: Picture, time: float, losses: Losses) -> list[Track]:
        """Search the whole picture if it is new, and otherwise the parts that are due."""
        tracks = self._tracks
        known = tracks.fits.transforms
        if self._schedule is None:
            self._schedule = SearchSchedule(picture, time, self._searcher.min_face)
            return tracks.admit(picture, self._searcher.find_all(picture, known), time)
        vanished = [
            track.transform.size for track in losses.tracks if track.reliable and track in tracks.lost
        ]
        if tracks.tracks and not vanished and time < self._schedule.next_turn:
            return []
        smallest = tracks.smallest_wanted()
        searches = self._schedule.due(picture, time, known, vanished, smallest)
        return tracks.admit(picture, self._searcher.find(picture, searches, known, smallest), time)

    def _shows_other_people(self, losses: Losses, time: float) -> bool:
        """Whether every face has given way to a stranger's at once. That is a cut, even on one backdrop."""
        tracks = self._tracks.tracks
        return (
            not losses.steady
            and all(track.first_seen == time for track in tracks)
            and any(track.reliable for track in tracks)
            and any(track.reliable for track in losses.tracks)
            and self._shots.has_large_change()
        )
