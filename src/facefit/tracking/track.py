"""A track: one face within one shot."""

from enum import Enum, auto
from typing import NamedTuple

from facefit.geometry.similarity import Similarity
from facefit.tracking.identity.checks import Identity
from facefit.tracking.search.searcher import RELIABLE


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

    evidence: the most that it has had. detected_at: when the detector last confirmed it.
    first_seen: the time of its first frame. last_seen, transform: when and where it was lost.
    merged_into: the earlier track that it has proved to be.
    ids: None until it is first reported.
    """

    def __init__(self, identity: Identity, transform: Similarity, evidence: float, time: float) -> None:
        self.identity = identity
        self.state = State.TENTATIVE
        self.was_confirmed = False
        self.evidence = evidence
        self.transform = transform
        self.first_seen = self.last_seen = self.detected_at = time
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
        self.detected_at = time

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

    def extend_back(self, time: float) -> None:
        """The face has been found in an earlier frame too."""
        self.first_seen = min(self.first_seen, time)

    def number(self, ids: Ids) -> None:
        self.ids = ids
