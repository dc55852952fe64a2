"""The tracks of one shot: which go on, which are lost, which come back and which begin."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from facefit.arrays import Bools
from facefit.cascade.confidence import FOUND
from facefit.cascade.fits import Fits
from facefit.descriptors.learned import Encoder
from facefit.detection.overlap import distinct, same_face
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import Transforms, sizes
from facefit.picture import Picture
from facefit.records import concatenate, take
from facefit.tracking.association import associate, follows_dissolve
from facefit.tracking.following.base import Followed, Follower
from facefit.tracking.identity.checks import Identity, Observation
from facefit.tracking.identity.thumbnails import thumbnails
from facefit.tracking.places import best_placed, smallest_rival
from facefit.tracking.search.areas import Search, merged
from facefit.tracking.search.searcher import Candidates, Searcher
from facefit.tracking.track import RELIABLE, State, Track

_LONGEST_ABSENCE = 3.5  # A lost face can get its id back for this many seconds.
# A lost face is sought this many of its sizes away: at once, and then for so many seconds.
_FIRST_REACH, _LATER_REACH, _SOUGHT = 2.5, 1.25, 1.0
_SURE = 0.85  # The confidence that a fit needs if neither the last frame nor the detector led to it.
_WELL_FITTED = 0.7  # With less of the cascade's confidence, a face may be fitted too badly to be like itself.
_IN_VIEW = 0.7  # With a lower mean visibility of its points, it is too hidden for that.


class Parts(NamedTuple):
    """What a `TrackSet` works with. It changes none of them."""

    new_follower: Callable[[], Follower]
    encoder: Encoder
    searcher: Searcher
    max_faces: int
    no_fits: Fits


class Losses(NamedTuple):
    """What one frame has done to the tracks.

    steady: a face in it has only moved, so there is no cut.
    tracks: those that it has lost.
    unmatched: the faces on which they came to lie, and which may be somebody else's.
    """

    steady: bool = False
    tracks: Sequence[Track] = ()
    unmatched: Fits | None = None


class TrackSet:
    """tracks: those that are followed. fits: theirs, in the same order. lost: those that may come back."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._follower = parts.new_follower()
        self._time = 0.0  # Of `fits`.
        self._jumped_at = -math.inf
        self.tracks: list[Track] = []
        self.fits = parts.no_fits
        self.lost: list[Track] = []

    def follow(self, picture: Picture, time: float, jumped: bool = False) -> Losses:
        """Move each track into the next frame. jumped: that frame may begin another shot."""
        if jumped:
            self._jumped_at = time
        if self.lost:
            self._forget_lost(time)
        if not self.tracks:
            return Losses()
        followed = self._follower.advance(picture, time - self._time)
        held = _held(self.tracks, followed)
        strangers = self._check_identities(picture, followed, held, time, jumped)
        steady = any(not self.tracks[row].identity.abrupt for row in held)
        false_faces = self._review(picture, followed, held, time)
        if len(held) == len(self.tracks) and not (strangers or false_faces):
            losses = Losses(steady)
            self.fits = followed.fits
        else:
            kept = np.zeros(len(self.tracks), bool)
            kept[held] = True
            kept[strangers + false_faces] = False
            unmatched = ~kept
            unmatched[false_faces] = False
            losses = Losses(steady, self._keep(kept), _credible(followed, unmatched))
            self.fits = take(followed.fits, kept)
        self._time = time
        return losses

    def recover(self, picture: Picture, losses: Losses, time: float) -> list[Track]:
        """`admit` the unmatched faces that the detector confirms, and then those near a lost one's place."""
        searcher, arrivals = self._parts.searcher, []
        if losses.unmatched is not None:
            arrivals += self.admit(picture, searcher.second_look(picture, losses.unmatched), time)
        searches = []
        for track in self.lost:
            if track in losses.tracks:
                reach = _FIRST_REACH if track.reliable else _LATER_REACH
                searches.append(Search.around(picture, track.transform, reach))
            elif track.reliable and time - track.last_seen <= _SOUGHT:
                searches.append(Search.around(picture, track.transform, _LATER_REACH))
        if searches:
            found = searcher.find(picture, merged(searches), self.fits.transforms, self.smallest_wanted())
            arrivals += self.admit(picture, found, time)
        return arrivals

    def admit(self, picture: Picture, candidates: Candidates | None, time: float) -> list[Track]:
        """Follow the candidates for which there is room. Return their tracks, which may be lost ones.

        Of two on one face, the first is taken.
        """
        if candidates is None:
            return []
        candidates = take(candidates, _unclaimed(candidates.fits.transforms, self.fits.transforms))
        if len(self.tracks) + len(candidates.evidence) > self._parts.max_faces:
            candidates = self._make_room(candidates)
        if not len(candidates.evidence):
            return []
        new = self.start(picture, candidates, time)
        self._merge_returned(range(len(self.tracks))[-len(new) :], time)
        for track in new:
            if self.lost and follows_dissolve(track, self.lost):
                track.identity.begin_in_dissolve()
        return [track.survivor for track in new]

    def start(self, picture: Picture, candidates: Candidates, time: float) -> list[Track]:
        """Begin a track for each candidate."""
        fits = self._follower.start(picture, candidates.fits)
        observations = self._observe(picture, fits.transforms, time)
        new = []
        for row, thumbnail in enumerate(thumbnails(picture, fits.transforms)):
            new.append(Track(Identity(observations[row], thumbnail), float(candidates.evidence[row])))
            if candidates.confirmed[row]:
                new[row].confirm(new[row].evidence, time)
        self.fits = concatenate([self.fits, fits]) if self.tracks else fits
        self.tracks = self.tracks + new
        self._time = time
        return new

    def lose(self, tracks: Sequence[Track]) -> None:
        self._keep(np.array([track not in tracks for track in self.tracks], bool))

    def rescale(self, scale: float) -> None:
        """The frames have changed their size. Every face must be found anew."""
        self.lose(self.tracks)
        for track in self.lost:
            track.rescale(scale)

    def end_lost(self) -> None:
        for track in self.lost:
            track.end()
        self.lost = []

    def smallest_wanted(self) -> float:
        """The size from which a new face would be followed."""
        if len(self.tracks) < self._parts.max_faces or not all(track.reliable for track in self.tracks):
            return 0.0
        return smallest_rival(sizes(self.fits.transforms))

    def _check_identities(
        self, picture: Picture, followed: Followed, held: list[int], time: float, jumped: bool
    ) -> list[int]:
        """Check the faces that have changed enough. Return the rows that show somebody else."""
        # A face that needed no fit is as the person's model knows it.
        rows = [row for row in held if followed.fitted[row]]
        if not rows:
            return []
        transforms = followed.fits.transforms
        due = []
        for row, thumbnail in zip(rows, thumbnails(picture, transforms[rows]), strict=True):
            if self.tracks[row].identity.needs_check(thumbnail, time, jumped):
                due.append(row)
        if not due:
            return []
        failed = []
        for row, observation in zip(due, self._observe(picture, transforms[due], time), strict=True):
            sure = bool(followed.cascade_confidence[row] >= _WELL_FITTED)
            hidden = not jumped and bool(followed.share_visible[row] < _IN_VIEW)
            if not self.tracks[row].identity.check(picture, observation, sure, hidden):
                failed.append(row)
        # A track that began in profile, say, may only now show that it is a lost one.
        merged = self._merge_returned([row for row in due if not self.tracks[row].identity.abrupt], time)
        return [row for row in failed if row not in merged]

    def _observe(self, picture: Picture, transforms: Transforms, time: float) -> list[Observation]:
        embeddings = self._parts.encoder(picture, transforms)
        return [
            Observation.of(picture, Similarity(*transform), embedding, time)
            for transform, embedding in zip(transforms.tolist(), embeddings, strict=True)
        ]

    def _review(self, picture: Picture, followed: Followed, held: list[int], time: float) -> list[int]:
        """Put the tentative and unreliable tracks to the detector. Return the rows that are no face."""
        rows = [row for row in held if self.tracks[row].needs_review(time)]
        if not rows:
            return []
        evidence = self._parts.searcher.evidence(picture, take(_by_cascade(followed), rows))
        denied = []
        for row, value in zip(rows, evidence.tolist(), strict=True):
            if not self.tracks[row].review(value, time):
                denied.append(row)
        return denied

    def _merge_returned(self, rows: Sequence[int], time: float) -> list[int]:
        """Let each track at these rows that is like a lost one go on as that one. Return those rows."""
        lost = [track for track in self.lost if track.state is State.LOST]
        if not (rows and lost):
            return []
        tracks = [self.tracks[row] for row in rows]
        pairs = associate(tracks, lost, time, self._jumped_at)
        for young, old in pairs.items():
            tracks[young].merge_into(lost[old], time)
        self.tracks = [track.survivor for track in self.tracks]
        self.lost = [track for track in lost if track.state is State.LOST]
        return [rows[young] for young in pairs]

    def _make_room(self, candidates: Candidates) -> Candidates:
        """Lose the tracks that must give way, and return the candidates that get a place."""
        n_followed = len(self.tracks)
        reliable = np.append([track.reliable for track in self.tracks], candidates.evidence >= RELIABLE)
        all_sizes = np.append(sizes(self.fits.transforms), sizes(candidates.fits.transforms))
        placed = best_placed(reliable, all_sizes, n_followed, self._parts.max_faces)
        self._keep(placed[:n_followed])
        return take(candidates, placed[n_followed:])

    def _keep(self, kept: Bools) -> list[Track]:
        """Lose the other tracks, where and when `fits` has them, and return them."""
        gone = []
        for row in np.flatnonzero(~kept):
            self.tracks[row].lose(Similarity(*self.fits.transforms[row].tolist()), self._time)
            gone.append(self.tracks[row])
        if gone:
            rows = np.flatnonzero(kept)
            self._follower.keep(rows)
            self.tracks = [self.tracks[row] for row in rows]
            self.fits = take(self.fits, rows)
            self.lost += [track for track in gone if track.state is State.LOST]
        return gone

    def _forget_lost(self, time: float) -> None:
        for track in self.lost:
            if time - track.last_seen > _LONGEST_ABSENCE:
                track.end()
        self.lost = [track for track in self.lost if track.state is State.LOST]


def _held(tracks: Sequence[Track], followed: Followed) -> list[int]:
    """The rows whose pixels have led to a face, and to one that no other track has come to."""
    rows = []
    for row, track in enumerate(tracks):
        # The person's model cannot vouch for a box in which there never was a face.
        confidence = followed.fits.confidence if track.evidence >= FOUND else followed.cascade_confidence
        if followed.continuous[row] and confidence[row] >= FOUND:
            rows.append(row)
    if len(rows) < 2:
        return rows
    transforms = followed.fits.transforms[rows]
    firsts = distinct(transforms, np.zeros(len(rows)))
    if len(firsts) == len(rows):
        return rows
    shared = same_face(transforms, np.delete(transforms, firsts, axis=0)).any(axis=1)
    return np.compress(~shared, rows).tolist()


def _credible(followed: Followed, rows: Bools) -> Fits | None:
    """The fits at these rows that are on a face. One that is not continuous must be sure."""
    rows = rows & (followed.cascade_confidence >= np.where(followed.continuous, FOUND, _SURE))
    return take(_by_cascade(followed), rows) if rows.any() else None


def _by_cascade(followed: Followed) -> Fits:
    return followed.fits._replace(confidence=followed.cascade_confidence, regions={})


def _unclaimed(transforms: Transforms, followed: Transforms) -> Bools:
    """Whether each lies on a face that has neither a track nor an earlier one of `transforms`."""
    first = np.zeros(len(transforms), bool)
    first[distinct(transforms, np.zeros(len(transforms)))] = True
    return first & ~same_face(transforms, followed).any(axis=1)
