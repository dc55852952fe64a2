"""Whether a followed face is still the same person, and when that is worth asking."""

import math

from facefit.arrays import Floats
from facefit.tracking.identity.gallery import Gallery, similarities
from facefit.tracking.identity.matching import threshold

# Correlations of thumbnails: with the last one, and with that of the last check.
_ABRUPT, _CHANGED = 0.7, 0.85
_INTERVAL = 0.25  # The least time between two checks of a face that changes gradually, in seconds.
_LONGEST_DISSOLVE = 2.0  # In seconds.


class Identity:
    """What one track's face looks like.

    gallery: its embeddings.
    doubted_since: if it has slowly turned into somebody else, the time of the last check that it passed.
    abrupt: its last thumbnail was unlike the one before, so the face has not simply moved.
    """

    def __init__(self, embedding: Floats, thumbnail: Floats, time: float) -> None:
        self.gallery = Gallery.of(embedding, time)
        self.doubted_since = math.inf
        self._recognised_at = self._checked_at = time
        self.abrupt = False
        self._latest = self._checked = thumbnail

    def absorb(self, later: Identity) -> None:
        """Go on from where `later`, which is the same person, has come to."""
        self.gallery = self.gallery.joined(later.gallery)
        self.doubted_since = math.inf
        self._recognised_at, self._checked_at = later._recognised_at, later._checked_at
        self.abrupt = False
        self._latest, self._checked = later._latest, later._checked

    def observe(self, thumbnail: Floats, time: float) -> bool:
        """Take in the face's thumbnail, and say whether a check is due."""
        self.abrupt = bool(thumbnail.dot(self._latest) < _ABRUPT)
        self._latest = thumbnail
        return self.abrupt or (
            time - self._checked_at >= _INTERVAL and thumbnail.dot(self._checked) < _CHANGED
        )

    def check(self, new: Gallery, time: float, sure: bool) -> bool:
        """False if `new` shows somebody else. A face that is turning away or covered is not `sure`."""
        self._checked, self._checked_at = self._latest, time
        # Newer embeddings may be part of a dissolve, which would lead to a stranger by small steps.
        settled = self.gallery.until(time - _LONGEST_DISSOLVE)
        if similarities([settled], [new]).item() >= threshold(1):
            self._recognised_at = time
        elif sure:
            if not self.abrupt:
                self.gallery = settled
                self.doubted_since = self._recognised_at
            return False
        self.gallery = self.gallery.joined(new)
        return True
