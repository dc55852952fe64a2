"""Whether a track still shows the face that it began with, and which lost track a face continues."""

from collections.abc import Sequence

import numpy as np

from facefit.arrays import Floats
from facefit.detector import same_face
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.embedding import HEAD_FACE, Embedding, unit
from facefit.tracking.search import REACH, TURNS
from facefit.tracking.settings import Settings
from facefit.tracking.sighting import Glimpse, Sighting, likeness, most_varied, vectors_of
from facefit.tracking.track import Track

UNNUMBERED = -1


class Identity:
    """What is known of one track's face. A shallow copy goes on independently.

    frame, time: where and when it was last seen. began: when it first was.
    sightings: the most varied of its life, and the last few. latest: the very last.
    likeness: to its settled sightings, at its last check. calm: in the last frame, it only moved.
    faded: it ended by turning into another face.
    origin: the track that faded into this one, for as long as that change may still be going on.
    clear: its fit was sure at first, or has since been for a while.
    face_id, person_id: `UNNUMBERED` until it is first reported.
    continues: the earlier track that this one has proved to be.
    """

    def __init__(
        self,
        embedding: Embedding,
        settings: Settings,
        first: Sighting,
        confidence: float,
        origin: Identity | None,
    ) -> None:
        self._embedding, self._settings, self._born = embedding, settings, first.time
        self.began, self.likeness, self.calm, self.origin = first.time, 1.0, False, origin
        self._confidence, self.clear = confidence, confidence >= settings.sure
        self.face_id = self.person_id = UNNUMBERED
        self.continues: Identity | None = None
        self._move = 0j
        self.sightings: list[Sighting] = []
        self.accept(first)

    @property
    def looks(self) -> Floats:
        """The mean direction of its sightings."""
        return unit(vectors_of(self.sightings).sum(axis=0))

    def accept(self, sighting: Sighting) -> None:
        self.frame, self.time, self.latest = sighting.frame, sighting.time, sighting
        self._glimpse, self.faded, wait = sighting.glimpse, False, self._settings.longest_wait
        self.origin = self.origin if abs(self.time - self._born) < wait else None
        if self.origin or not self.sightings:
            self.sightings = [sighting]
        elif abs(self.time - self.sightings[-1].time) >= wait / TURNS:
            sightings = [*self.sightings, sighting]
            self.sightings = [sightings[n] for n in most_varied(vectors_of(sightings), spared=TURNS + 1)]

    def rate(self, confidence: float, elapsed: float) -> None:
        self._confidence += min(elapsed / self._settings.longest_wait, 1) * (confidence - self._confidence)
        self.clear |= self._confidence >= self._settings.sure

    def confirm(self, picture: Picture, track: Track, time: float) -> bool:
        """Whether the face that `track` lies on is still this one. It is checked only if that is in doubt."""
        settings, frame = self._settings, track.frame
        before, self._move = self._move, frame.shift - self.frame.shift
        trusted = self.likeness >= settings.resume + settings.margin and not self.origin
        if trusted and track.unbroken and not track.fitted:  # It is so like the person that it needed no fit.
            self.frame, self.time, self.calm = frame, time, True
            return True
        glimpse = Glimpse.of(picture, frame, time)
        # Fast motion changes a patch too. It goes on as it began, which no change of person does.
        moving = abs(self._move) - abs(self._move - before) > frame.size / HEAD_FACE
        self.calm = track.unbroken and (moving or glimpse.correlation(self._glimpse) >= settings.abrupt)
        wait = settings.longest_wait / (TURNS if len(self.sightings) < TURNS else 1)  # Learn a new face soon.
        recent = abs(time - self.latest.time) < wait
        unchanged = trusted and recent and glimpse.correlation(self.latest.glimpse) >= settings.recheck
        # A face that is turning away or being covered says little. It is checked when it is sure again.
        if self.calm and (unchanged or (self.clear and track.confidence < settings.sure)):
            self.frame, self.time, self._glimpse = frame, time, glimpse
            return True
        sighting = Sighting.of(self._embedding, picture, glimpse)
        if self.calm:
            alike = self._has_lasted(picture, sighting) or self._has_travelled(frame)
        else:
            alike = self.margin(picture, sighting) >= 0
        if not alike:
            self.faded = self.calm or self.likeness < settings.keep
            return False
        self.accept(sighting)
        return True

    def margin(self, picture: Picture, sighting: Sighting) -> float:
        """By how much a face is alike enough to go on with this track after a break."""
        margin = _likeness([*self.sightings, self.latest], sighting) - self._settings.resume
        return margin if margin < 0 or self._has_lasted(picture, sighting) else -1

    def distrust_latest(self) -> None:
        self.sightings = self._settled()
        self.latest = self.sightings[-1]

    def _has_lasted(self, picture: Picture, sighting: Sighting) -> bool:
        """Whether this face has not slowly turned into somebody else's.

        A dissolve or a wipe changes all around a head too. A turn or a hand does not, and is allowed more.
        """
        settled, keep = self._settled(), self._settings.keep
        self.likeness = _likeness(settled, sighting)
        if self.likeness >= keep:
            return True
        changed = settled[-1].glimpse.changed_share(picture, self._settings)
        return min(self.likeness, _likeness(settled, sighting, self._embedding.face_part)) >= keep * changed

    def _has_travelled(self, frame: Similarity) -> bool:
        """A dissolve or a wipe happens in one place. A face that leaves it has other surroundings."""
        return not same_face(self._settled()[-1].frame, frame)

    def _settled(self) -> list[Sighting]:
        """The sightings that are too old to be part of a dissolve or wipe that is still going on."""
        first, *others = self.sightings
        return [first, *(old for old in others if abs(self.time - old.time) >= self._settings.longest_wait)]


def _likeness(sightings: Sequence[Sighting], new: Sighting, part: slice = np.s_[:]) -> float:
    return likeness(vectors_of(sightings)[:, part], new.vector[None, part])


def recognise(
    lost: Sequence[Identity], picture: Picture, sightings: Sequence[Sighting], settings: Settings
) -> dict[int, Identity]:
    """Pair faces, by their index in `sightings`, with lost tracks, the best matches first.

    Each face is tried against two tracks only: the nearest, and the most alike, which must be more so.
    """
    if not (lost and sightings):
        return {}
    looks = np.array([identity.looks for identity in lost])
    places = np.array([identity.frame.shift for identity in lost])
    offers, displaced = [], []
    for index, sighting in enumerate(sightings):
        alike = lost[looks.dot(sighting.vector).argmax()]
        offers.append((alike.margin(picture, sighting) - settings.margin, index, alike))
        nearest = lost[np.abs(places - sighting.frame.shift).argmin()]
        if abs(nearest.frame.shift - sighting.frame.shift) < REACH * nearest.frame.size:
            offers.append((nearest.margin(picture, sighting), index, nearest))
        if same_face(nearest.frame, sighting.frame):
            displaced.append((index, nearest))
    pairs: dict[int, Identity] = {}
    taken = set()
    for margin, index, identity in sorted(offers, key=lambda offer: -offer[0]):
        if margin >= 0 and index not in pairs and identity not in taken:
            pairs[index] = identity
            taken.add(identity)
    for index, identity in displaced:
        if index not in pairs and identity not in taken:  # It may have been turning into this stranger.
            identity.distrust_latest()
    return pairs
