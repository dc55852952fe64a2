"""One face is followed once, and the checks of its identity are then replayed under many settings."""

from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import facefit
from facefit.cascade.confidence import FOUND
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.identity import Identity
from facefit.tracking.sighting import Glimpse, Sighting
from facefit.tracking.track import Track

_first_glimpse = cache(Glimpse.of)


class Step(NamedTuple):
    """A frame, and what `Identity.confirm` asks of a `Track` in it."""

    picture: Picture
    time: float
    frame: Similarity
    confidence: float
    unbroken: bool
    fitted: bool


def record(frames):
    """The steps of the largest face, whoever it becomes."""
    aligner, method, track, steps = facefit.Aligner(), facefit.Tracker()._method, None, []
    for frame in frames:
        picture = Picture(frame.picture.pixels.copy())
        if track:
            track.advance(picture, frame.time - steps[-1].time)
        if not (track and track.unbroken and track.confidence >= FOUND):
            track = next((Track(method, picture, face) for face in aligner.search(picture)), None)
        if track:
            steps.append(
                Step(picture, frame.time, track.frame, track.confidence, track.unbroken, track.fitted)
            )
    return steps


def _glimpse(picture, frame, time):
    return _first_glimpse(picture, frame)._replace(time=time)


@cache
def _vector(embedding, picture, frame):
    return embedding(picture, frame, _first_glimpse(picture, frame).head)


def _sighting(embedding, picture, glimpse):
    return Sighting(glimpse, _vector(embedding, picture, glimpse.frame))


def tracks(steps, settings, embedding):
    """The identities into which the checks divide `steps`."""
    identities = []
    with patch.object(Sighting, "of", _sighting), patch.object(Glimpse, "of", _glimpse):
        for step in steps:
            if not (identities and identities[-1].confirm(step.picture, step, step.time)):
                first = Sighting.at(embedding, step.picture, step.frame, step.time)
                origin = identities[-1] if identities and identities[-1].faded else None
                identities.append(Identity(embedding, settings, first, step.confidence, origin))
    return identities
