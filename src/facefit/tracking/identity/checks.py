"""Whether a followed face is still the same person, and when that is worth asking."""

import math
from typing import NamedTuple

from facefit.arrays import Floats, Pixels
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.identity.gallery import Gallery, similarities
from facefit.tracking.identity.matching import threshold
from facefit.tracking.search.change import changed_pixels, least_change

# A check is due when a face's thumbnail correlates less than this:
_ABRUPT = 0.7  # with the last thumbnail;
_ABRUPT_AT_JUMP = 0.95  # the same, if the whole frame has jumped;
_CHANGED = 0.85  # with that of the last check;
_CHANGED_IN_DOUBT = 0.97  # the same, if that check was passed by less than `_DOUBT`.
_DOUBT = 0.15
_INTERVAL = 0.1  # The least time between two checks of a face that changes gradually, in seconds.
_LONGEST_DISSOLVE = 2.0  # In seconds.
_LATENESS = 0.15  # A check notices a dissolve this many seconds after its middle, or later.
_REST_OF_DISSOLVE = 0.5  # It may go on for so many seconds after that check.
# A face that changes gradually may be less alike than one that comes back, by this much:
_ALLOWANCE_IF_UNCHANGED = 0.25  # if nothing around it has changed;
_ALLOWANCE_IF_MOVED = 2.0  # if it has moved by its own size. It goes with the square of the distance.
_HEAD_SIDE, _HEAD_FACE = 32, 16.0  # In pixels.


class Observation(NamedTuple):
    """One look at a face. head: a small crop of it with its surroundings."""

    time: float
    transform: Similarity
    embedding: Gallery
    head: Pixels

    @classmethod
    def of(cls, picture: Picture, transform: Similarity, embedding: Floats, time: float) -> Observation:
        return cls(time, transform, Gallery.of(embedding, time), _head(picture, transform))


class Identity:
    """What one track's face looks like.

    gallery: its embeddings. latest: its last observation.
    abrupt: its last thumbnail was unlike the one before, so the face has not simply moved.
    doubted_since: if it has slowly turned into somebody else, the time from which it probably was.
    """

    def __init__(self, first: Observation, thumbnail: Floats) -> None:
        self.gallery = first.embedding
        self.latest = first
        self.abrupt = False
        self.doubted_since = math.inf
        self._recent = [first]  # Those that passed, back to the first that is too old for a dissolve.
        self._in_doubt = False
        self._unlike_since = math.inf
        self._blended_until = -math.inf
        self._thumbnail = self._checked_thumbnail = thumbnail

    def begin_in_dissolve(self) -> None:
        """The face is still a blend of two people, so what it looks like now binds it to nothing."""
        self._blended_until = self.latest.time + _REST_OF_DISSOLVE

    def is_blended(self, time: float) -> bool:
        return time < self._blended_until

    def motion_allowance(self, transform: Similarity) -> float:
        """How much less alike the face may be, now that it has moved to `transform`."""
        distance = abs(transform.shift - self._recent[0].transform.shift) / transform.size
        return _ALLOWANCE_IF_MOVED * distance**2

    def reference(self, transform: Similarity) -> Gallery:
        """What the face must be like after a break at `transform`.

        If it was becoming less alike where it stood, its newer embeddings may be blends with a stranger.
        """
        if self._in_doubt and self.motion_allowance(transform) < _DOUBT:
            return self.gallery.until(self.latest.time - _LONGEST_DISSOLVE)
        return self.gallery

    def needs_check(self, thumbnail: Floats, time: float, jumped: bool) -> bool:
        """Take in the face's thumbnail, and say whether it has changed enough."""
        self.abrupt = bool(thumbnail.dot(self._thumbnail) < (_ABRUPT_AT_JUMP if jumped else _ABRUPT))
        self._thumbnail = thumbnail
        if self.abrupt or time - self.latest.time < _INTERVAL:
            return self.abrupt
        least = _CHANGED_IN_DOUBT if self._in_doubt else _CHANGED
        return bool(thumbnail.dot(self._checked_thumbnail) < least)

    def check(self, picture: Picture, new: Observation, sure: bool = True, hidden: bool = False) -> bool:
        """Whether `new` shows the same person.

        sure: the fit is. If it is not, only an abrupt change counts.
        hidden: much of the face cannot be seen, so that it is unlike itself, and no change counts.
        """
        self.latest = new
        self._checked_thumbnail = self._thumbnail
        if self.is_blended(new.time) and not self.abrupt:
            self.gallery = new.embedding
            self._recent = [new]
            return True
        # Newer embeddings may be part of a dissolve, which would lead to a stranger by small steps.
        settled_by = new.time - _LONGEST_DISSOLVE
        self._forget_before(settled_by)
        known = self.reference(self._recent[-1].transform) if self.abrupt else self.gallery.until(settled_by)
        margin = similarities([known], [new.embedding]).item() - float(threshold(1))
        self._in_doubt = margin < _DOUBT
        self._unlike_since = min(self._unlike_since, new.time) if margin < 0 else math.inf
        if margin < 0 and hidden:
            return True  # It is not learned, as it may also be a dissolve's blend.
        if margin < 0 and (self.abrupt or (sure and -margin > self._allowance(picture, new))):
            if not self.abrupt:
                self.gallery = known
                self.doubted_since = min(self._unlike_since, new.time - _LATENESS)
            return False
        self.gallery = self.gallery.joined(new.embedding)
        self._recent.append(new)
        return True

    def absorb(self, later: Identity) -> None:
        """Go on from where `later`, which is the same person, has come to."""
        self.gallery = self.gallery.joined(later.gallery)
        self.latest = later.latest
        self.abrupt = False
        self.doubted_since = math.inf
        self._recent.append(later.latest)
        self._forget_before(later.latest.time - _LONGEST_DISSOLVE)
        self._in_doubt = False
        self._unlike_since = math.inf
        self._thumbnail = self._checked_thumbnail = later._thumbnail

    def _allowance(self, picture: Picture, new: Observation) -> float:
        """A dissolve happens in one place, and changes all around a head. A turn or a hand does not."""
        old = self._recent[0]
        changed = changed_pixels(old.head, _head(picture, old.transform), least_change(old.head))
        return _ALLOWANCE_IF_UNCHANGED * (1 - float(changed.mean())) + self.motion_allowance(new.transform)

    def _forget_before(self, time: float) -> None:
        while len(self._recent) > 1 and self._recent[1].time <= time:
            del self._recent[0]


def _head(picture: Picture, transform: Similarity) -> Pixels:
    return picture.crop(transform, _HEAD_SIDE, _HEAD_FACE)
