"""A track: one face within one shot."""

import math
from enum import Enum, auto
from typing import NamedTuple

from facefit.cascade.confidence import FOUND
from facefit.geometry.similarity import Similarity
from facefit.tracking.identity.checks import Identity

RELIABLE = 0.7  # The evidence that leaves no doubt that a face is one. See `Candidates`.
# A doubtful track is put to the detector this often, and is lost if that denies it for so long. In seconds.
_REVIEW_INTERVAL, _LONGEST_DENIAL = 0.2, 0.7


class State(Enum):
    TENTATIVE = auto()  # It is followed, but not reported unless it is confirmed later.
    CONFIRMED = auto()
    LOST = auto()  # It is not followed, and may come back.
    ENDED = auto()


class Ids(NamedTuple):
    face_id: int
    person_id: int


class Track:
    """Times are in seconds.

    evidence: the most that it has had.
    first_seen: the time of its first frame. last_seen, transform: when and where it was lost.
    merged_into: the earlier track that it has proved to be.
    ids: None until it is first reported.
    """

    def __init__(self, identity: Identity, evidence: float) -> None:
        self.identity = identity
        self.state = State.TENTATIVE
        self.was_confirmed = False
        self.evidence = evidence
        self.transform = identity.latest.transform
        self.first_seen = self.last_seen = identity.latest.time
        self._confirmed_at = self._reviewed_at = identity.latest.time
        self.merged_into: Track | None = None
        self.ids: Ids | None = None

    @property
    def reliable(self) -> bool:
        return self.evidence >= RELIABLE

    @property
    def survivor(self) -> Track:
        """This track, or the one that it goes on as."""
        return self if self.merged_into is None else self.merged_into.survivor

    def confirm(self, evidence: float, time: float) -> None:
        self.state = State.CONFIRMED
        self.was_confirmed = True
        self.evidence = max(self.evidence, evidence)
        self._confirmed_at = time

    def needs_review(self, time: float) -> bool:
        doubtful = self.evidence < RELIABLE or self.state is State.TENTATIVE
        return doubtful and time - self._reviewed_at >= _REVIEW_INTERVAL

    def review(self, evidence: float, time: float) -> bool:
        """Take in the detector's word, and say whether this may still be a face."""
        self._reviewed_at = time
        if evidence >= FOUND:
            self.confirm(evidence, time)
        return self.was_confirmed and time - self._confirmed_at < _LONGEST_DENIAL

    def lose(self, transform: Similarity, time: float) -> None:
        """A track that was never confirmed is not waited for."""
        self.state = State.LOST if self.was_confirmed else State.ENDED
        self.transform = transform
        self.last_seen = time

    def end(self) -> None:
        self.state = State.ENDED

    def merge_into(self, earlier: Track, time: float) -> None:
        """Go on as `earlier`, which was lost before this track began."""
        earlier.identity.absorb(self.identity)
        earlier.confirm(self.evidence, time)
        self.merged_into = earlier
        self.end()

    def rescale(self, scale: float) -> None:
        self.transform = Similarity(scale, 0).after(self.transform)

    def extend_back(self, time: float) -> None:
        """The face has been found in an earlier frame too."""
        self.first_seen = min(self.first_seen, time)

    def give_way(self, successor: Track, time: float) -> None:
        """A track that began after this one was lost has taken its face in the frame at `time`."""
        if self.state is not State.CONFIRMED and self.last_seen < successor.first_seen:
            self.last_seen = math.nextafter(time, -math.inf)

    def number(self, ids: Ids) -> None:
        self.ids = ids
