"""Follows a face that has just been found backwards, to where it first showed."""

from collections.abc import Iterator, Sequence
from copy import copy

from facefit.detector import same_face
from facefit.tracking.embedding import Embedding
from facefit.tracking.finder import Finder
from facefit.tracking.identity import Identity
from facefit.tracking.method import Method
from facefit.tracking.moment import Moment
from facefit.tracking.search import around
from facefit.tracking.settings import Settings
from facefit.tracking.sighting import Sighting
from facefit.tracking.track import Track


class LookBack:
    def __init__(
        self, method: Method, embedding: Embedding, finder: Finder, max_faces: int, settings: Settings
    ) -> None:
        self._method, self._embedding, self._finder = method, embedding, finder
        self._max_faces, self._settings = max_faces, settings

    def __call__(self, latest: Moment, earlier: Sequence[Moment]) -> None:
        """Add `latest`'s arrivals to the `earlier` frames, nearest first, as far as each can be followed."""
        for identity in latest.arrivals:
            checker = copy(identity)  # It moves back in time, which the track's own must not.
            for moment, track in self._retrace(identity, latest, earlier):
                if not checker.confirm(moment.picture, track, moment.time):
                    sighting = Sighting.at(self._embedding, moment.picture, track.frame, moment.time)
                    identity = Identity(self._embedding, self._settings, sighting, track.confidence, None)
                    checker = copy(identity)
                moment.faces[identity] = track.face
                identity.began, identity.sightings = min(identity.began, moment.time), checker.sightings

    def _retrace(
        self, identity: Identity, latest: Moment, earlier: Sequence[Moment]
    ) -> Iterator[tuple[Moment, Track]]:
        """Follow a face backwards, until it is lost or meets one that has been followed."""
        track, later, place = None, latest, identity.frame
        for moment in earlier:
            present = any(identity in (other, other.continues) for other in moment.faces)
            if present or moment.view != latest.view or len(moment.faces) >= self._max_faces:
                return
            track = track or Track(self._method, latest.picture, latest.faces[identity])
            track.advance(moment.picture, later.time - moment.time)
            # A face that has never been clear may be a poor fit of this one.
            known = [face.frame for other, face in moment.faces.items() if other.clear or not identity.clear]
            if not track.credible:
                searches = around(moment.picture, [(place, True)], self._finder.min_face)
                if not (found := self._finder.find(moment.picture, searches, known, [track])):
                    return
                nearest = min(found, key=lambda face: abs(face.frame.shift - place.shift))
                track = Track.of(self._method, moment.picture, nearest)
            if any(same_face(track.frame, other) for other in known):
                return
            for other, face in list(moment.faces.items()):
                if same_face(track.frame, face.frame):
                    del moment.faces[other]
            yield moment, track
            later, place = moment, track.frame
