"""All the faces of a video: which are followed, which are lost, and which are new."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from facefit.cascade.confidence import FOUND
from facefit.cascade.regions import FittedFace
from facefit.detector import distinct, same_face
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.embedding import Embedding
from facefit.tracking.finder import Candidate, Finder, Searcher
from facefit.tracking.identity import UNNUMBERED, Identity, recognise
from facefit.tracking.look_back import LookBack
from facefit.tracking.method import Method
from facefit.tracking.moment import Moment
from facefit.tracking.people import People
from facefit.tracking.search import SearchSchedule, around
from facefit.tracking.settings import Settings
from facefit.tracking.shots import ShotDetector
from facefit.tracking.sighting import Sighting
from facefit.tracking.track import Track

# The faces that a user points at, other than those at the known frames.
Given = Callable[[Picture, Sequence[Similarity]], list[FittedFace]]


class _Claim(NamedTuple):
    """Of claims to one face, that with the highest `confidence` holds."""

    frame: Similarity
    confidence: float
    number: int


class Scene:
    """Takes a video's frames in order. `time` only rises."""

    def __init__(
        self,
        method: Method,
        embedding: Embedding,
        aligner: Searcher,
        max_faces: int,
        settings: Settings,
    ) -> None:
        self._method, self._embedding = method, embedding
        self._max_faces, self.settings = max_faces, settings
        self._tracks: dict[Identity, Track] = {}
        self._lost: list[Identity] = []
        self._shots, self._finder = ShotDetector(settings), Finder(aligner, settings)
        self.look_back = LookBack(method, embedding, self._finder, max_faces, settings)
        self._schedule: SearchSchedule | None = None  # None until the picture has been searched whole.
        self._people = People(settings)
        self._size, self._time, self.shot = (0, 0), 0.0, 0

    def step(self, picture: Picture, elapsed: float, rewound: bool, given: Given | None = None) -> Moment:
        """Follow the faces into the next frame. given: takes the place of the search."""
        self._time += elapsed
        before = self._tracks
        strays = self._advance(picture, elapsed, rewound)
        followed = set(self._tracks)
        if given is not None:
            self._start(picture, [*given(picture, self._frames()), *_credible(strays)])
        elif not self._shots.blank:
            self._search(picture, before, strays)
        for identity, track in self._tracks.items():
            identity.rate(track.confidence, elapsed)
        faces = {identity: track.face for identity, track in self._tracks.items()}
        arrivals = [identity for identity in faces if identity not in followed]
        return Moment(picture, self._time, self.shot, self._shots.blank, faces, arrivals)

    def number(
        self, moment: Moment, later: Sequence[Moment]
    ) -> tuple[list[int], list[int], list[FittedFace]]:
        """A frame's face ids, rising, and their person ids and faces. Frames come here in order.

        later: the frames after it that have been followed into.
        """
        for identity in moment.faces:
            if identity.face_id != UNNUMBERED:
                continue
            if earlier := identity.continues or self._take_back(identity, [moment, *later]):
                identity.face_id, identity.person_id = earlier.face_id, earlier.person_id
        if new := [identity for identity in moment.faces if identity.face_id == UNNUMBERED]:
            replaced = set(self._people.number(new, moment.shot))
            self._lost = [identity for identity in self._lost if identity not in replaced]
        order = sorted(moment.faces, key=lambda identity: identity.face_id)
        return [i.face_id for i in order], [i.person_id for i in order], [moment.faces[i] for i in order]

    def _take_back(self, young: Identity, moments: Sequence[Moment]) -> Identity | None:
        """A track that another faded into, and that was lost before it was anybody, is that one's end."""
        origin = young.origin
        if origin is None or origin.face_id == UNNUMBERED or young not in self._lost:
            return None
        beside = (other for moment in moments if young in moment.faces for other in moment.faces)
        if any(origin.person_id == (other.continues or other).person_id for other in beside):
            return None
        self._lost.remove(young)
        young.continues, origin = origin, origin.continues or origin
        origin.time = max(origin.time, young.time)
        return origin

    def _advance(self, picture: Picture, elapsed: float, rewound: bool) -> list[Track]:
        """Move each track on. Return those that lie on a face, but perhaps not on their own."""
        size = picture.width, picture.height
        scale, resized, self._size = picture.width / max(self._size[0], 1), size != self._size, size
        self._shots.observe(picture)
        before = self._tracks
        moved = {} if rewound or resized or self._shots.blank else before
        for track in moved.values():
            track.advance(picture, elapsed)
        credible = {identity: track for identity, track in moved.items() if track.credible}
        kept = [
            identity
            for identity, track in credible.items()
            if track.unbroken and identity.confirm(picture, track, self._time)
        ]
        if rewound or (not any(identity.calm for identity in kept) and self._shots.has_cut()):
            self._tracks, self._lost, self.shot = {}, [], self.shot + 1
            self._schedule = None
            return []
        # Where two tracks have come to lie on one face, it goes to the one that it is like.
        if len(kept) > 1:
            claims = [_Claim(identity.frame, identity.likeness, n) for n, identity in enumerate(kept)]
            kept = [kept[claim.number] for claim in distinct(claims)]
        self._tracks = {identity: before[identity] for identity in kept}
        self._lost += [identity for identity in before if identity not in self._tracks]
        self._lost = [lost for lost in self._lost if self._time - lost.time <= self.settings.absence]
        self._hand_back(picture)
        if resized:
            for lost in self._lost:
                lost.frame = Similarity(scale, 0).after(lost.frame)
        if resized or self._shots.dawned:
            self._schedule = None
        followed = set(kept)
        return [
            track
            for identity, track in moved.items()
            if identity not in followed and track.confidence >= FOUND
        ]

    def _hand_back(self, picture: Picture) -> None:
        """A young track that has come to look like one that was lost before it began goes on as that one."""
        checked = [identity for identity in self._tracks if identity.latest.time == self._time]
        known = recognise(self._lost, picture, [young.latest for young in checked], self.settings)
        for index, old in known.items():
            if old.time < (young := checked[index]).began:
                self._lost.remove(old)
                old.accept(young.latest)
                self._tracks[old], young.continues = self._tracks.pop(young), old

    def _missed(self, followed: Collection[Identity]) -> list[tuple[Similarity, bool]]:
        """Where to look for lost faces. followed: those of the frame before.

        One that was clear is sought for a while, and further away at first, as it may have jumped.
        """
        return [
            (lost.frame, lost.clear and lost in followed)
            for lost in self._lost
            if lost in followed or (lost.clear and self._is_recent(lost))
        ]

    def _is_recent(self, lost: Identity) -> bool:
        return self._time - lost.time <= self.settings.longest_wait

    def _frames(self) -> list[Similarity]:
        return [track.frame for track in self._tracks.values()]

    def _has_room(self) -> bool:
        return len(self._tracks) < self._max_faces or bool(self._weak())

    def _weak(self) -> list[Identity]:
        """The tracks that have never been clear, and so give way to a face that is."""
        return [identity for identity in self._tracks if not identity.clear]

    def _search(self, picture: Picture, before: Collection[Identity], strays: list[Track]) -> None:
        """Look for lost faces, and then for new ones. before: those that the last frame had."""
        self._start(picture, [track for track in strays if track.unbroken])
        if self._has_room():
            broken = [track for track in strays if not track.unbroken]
            searches = around(picture, self._missed(before), self._finder.min_face)
            found = self._finder.find(picture, searches, self._frames(), broken)
            self._start(picture, [*found, *_credible(broken)])
        if len(self._tracks) < self._max_faces == len(before):
            self._schedule = None  # Faces may have been turned away.
        if not self._has_room():
            return
        if self._schedule is None:
            self._schedule = SearchSchedule(picture, self._time, self._finder.min_face, self.settings)
            self._start(picture, self._finder.find_all(picture, self._frames()))
            return
        vanished = [frame.size for frame, jumped in self._missed(before) if jumped]
        if searches := self._schedule.due(picture, self._time, self._frames(), vanished):
            self._start(picture, self._finder.find(picture, searches, self._frames()))

    def _start(self, picture: Picture, faces: Sequence[Candidate]) -> None:
        """Follow the faces that have come back, and new ones. Of two in one place, the first is taken."""
        if not faces:
            return
        claims = [_Claim(frame, math.inf, -1) for frame in self._frames()]
        claims += [_Claim(face.frame, -number, number) for number, face in enumerate(faces)]
        faces = [faces[claim.number] for claim in distinct(claims) if claim.number >= 0]
        sure, room = self.settings.sure, self._max_faces - len(self._tracks)
        sightings = [Sighting.at(self._embedding, picture, face.frame, self._time) for face in faces]
        known, weak = recognise(self._lost, picture, sightings, self.settings), self._weak()
        faded = [lost for lost in self._lost if lost.faded and self._is_recent(lost)]

        def is_clear(index: int) -> bool:
            return faces[index].confidence >= sure or (index in known and known[index].clear)

        order = list(range(len(faces)))
        if len(faces) > room:
            order.sort(key=lambda index: (not is_clear(index), index not in known))
        for index in order:
            if len(self._tracks) == self._max_faces:
                if not (weak and is_clear(index)):
                    break
                del self._tracks[weak[-1]]
                self._lost.append(weak.pop())
            face, identity = faces[index], known.get(index)
            if identity is None:
                origin = next((lost for lost in faded if same_face(face.frame, lost.frame)), None)
                identity = Identity(self._embedding, self.settings, sightings[index], face.confidence, origin)
            else:
                identity.accept(sightings[index])
                identity.clear = is_clear(index)
            self._tracks[identity] = Track.of(self._method, picture, face)
        self._lost = [lost for lost in self._lost if lost not in self._tracks]


def _credible(tracks: Sequence[Track]) -> list[Track]:
    return [track for track in tracks if track.credible]
