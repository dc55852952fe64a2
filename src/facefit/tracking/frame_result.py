"""A frame and its faces, as the tracker holds them until they are reported."""

from dataclasses import dataclass

import numpy as np

from facefit.cascade.fits import Fits
from facefit.detection.overlap import same_face
from facefit.geometry.transforms import sizes
from facefit.picture import Picture
from facefit.records import concatenate, take
from facefit.tracking.places import best_placed
from facefit.tracking.track import Track


@dataclass(slots=True)
class FrameResult:
    """time: in seconds; it only rises. tracks: one for each of `fits`.

    arrivals: the tracks that began in this frame, or came back.
    """

    picture: Picture
    time: float
    shot: int
    tracks: list[Track]
    fits: Fits
    arrivals: list[Track]

    @property
    def view(self) -> tuple[int, int, int]:
        """No face is followed from one view into another."""
        return self.shot, self.picture.width, self.picture.height

    @property
    def n_bytes(self) -> int:
        """About how much memory it holds: a frame with its colour, and each face's maps."""
        maps = sum(region.views.maps.nbytes for region in self.fits.regions.values())
        return 3 * self.picture.pixels.nbytes // 2 + maps

    def shows(self, track: Track) -> bool:
        return any(other.survivor is track for other in self.tracks)

    def insert(self, track: Track, fit: Fits, max_faces: int) -> bool:
        """Add one face that was found later, and say whether there was a place for it."""
        if self.shows(track):
            return False
        overlapping = same_face(fit.transforms, self.fits.transforms)[0]
        for row in np.flatnonzero(overlapping):
            if not (track.reliable and track.was_confirmed and self._is_doubtful(self.tracks[row].survivor)):
                return False
        rows = np.flatnonzero(~overlapping)
        tracks = [*(self.tracks[row] for row in rows), track]
        fits = concatenate([take(self.fits, rows), fit]) if len(rows) else fit
        reliable = np.array([other.survivor.reliable for other in tracks])
        placed = best_placed(reliable, sizes(fits.transforms), len(rows), max_faces)
        if placed[-1]:
            for row in np.flatnonzero(overlapping):
                self.tracks[row].survivor.give_way(track, self.time)
            self.tracks = [tracks[row] for row in np.flatnonzero(placed)]
            self.fits = take(fits, placed)
        return bool(placed[-1])

    def _is_doubtful(self, track: Track) -> bool:
        """Whether it may be a poor fit of another face, or was turning into somebody else by now."""
        return not track.reliable or self.time > track.identity.doubted_since
