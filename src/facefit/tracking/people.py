"""The ids that users see: one for each track, and one for each person."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit import limits
from facefit.tracking.identity.gallery import Gallery, similarities
from facefit.tracking.identity.matching import match, shared_likeness, threshold
from facefit.tracking.track import Ids, State, Track


class _Person(NamedTuple):
    """latest: their newest track. earlier: the embeddings of their other tracks."""

    person_id: int
    latest: Track
    earlier: Gallery | None = None

    @property
    def gallery(self) -> Gallery:
        own = self.latest.identity.reference(self.latest.transform)
        return own if self.earlier is None else self.earlier.joined(own)

    @property
    def last_seen(self) -> float:
        return math.inf if self.latest.state is State.CONFIRMED else self.latest.last_seen


class People:
    """The people of one video. Past `limits.MAX_PEOPLE`, those who were seen longest ago are forgotten."""

    def __init__(self) -> None:
        self._people: list[_Person] = []
        self._n_faces = self._n_people = 0

    def ids(self, tracks: Sequence[Track]) -> list[Ids]:
        """Those of one frame's tracks. A track that has none gets them now, for good."""
        if new := [track for track in tracks if track.ids is None]:
            self._number(new)
        return [track.ids for track in tracks if track.ids is not None]

    def _number(self, tracks: Sequence[Track]) -> None:
        people = [person for person in self._people if person.latest.merged_into is None]
        links = _link(tracks, people)
        for row, track in enumerate(tracks):
            if row in links:
                known = people[links[row]]
                known.latest.end()  # If it came back, two faces would share the person.
                person = people[links[row]] = _Person(known.person_id, track, known.gallery)
            else:
                person = _Person(self._n_people, track)
                people.append(person)
                self._n_people += 1
            track.number(Ids(self._n_faces, person.person_id))
            self._n_faces += 1
        self._people = sorted(people, key=lambda person: person.last_seen)[-limits.MAX_PEOPLE :]


def _link(tracks: Sequence[Track], people: Sequence[_Person]) -> dict[int, int]:
    """Pair new tracks with people who had left before they began."""
    gone = np.greater.outer([track.first_seen for track in tracks], [person.last_seen for person in people])
    if not gone.any():
        return {}
    scores = similarities([track.identity.gallery for track in tracks], [person.gallery for person in people])
    margins = scores - shared_likeness(scores) - threshold(gone.sum(axis=1, keepdims=True))
    return match(np.where(gone, margins, -1))
