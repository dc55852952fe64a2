"""Person ids, from planted vectors."""

import numpy as np

from facefit import limits
from facefit.geometry.similarity import Similarity
from facefit.tracking.embedding import unit
from facefit.tracking.identity import Identity
from facefit.tracking.people import People
from facefit.tracking.settings import Settings
from facefit.tracking.sighting import Glimpse, Sighting

SETTINGS, AXES = Settings(), np.eye(8, dtype=np.float32)


def sighting(vector, time):
    return Sighting(Glimpse(Similarity(1, 0), time, None, None), unit(vector))


def person_ids(*shots):
    """shots: the vectors of the faces in each."""
    people, found = People(SETTINGS), []
    for shot, vectors in enumerate(shots):
        tracks = [Identity(None, SETTINGS, sighting(vector, shot), 1.0, None) for vector in vectors]
        people.number(tracks, shot)
        found.append([track.person_id for track in tracks])
    return found


def test_a_person_goes_to_the_most_alike_of_two_faces():
    assert person_ids([AXES[0]], [2 * AXES[0] + AXES[1], AXES[0], AXES[2]]) == [[0], [1, 0, 2]]


def test_a_face_that_is_like_two_people_is_neither():
    between = AXES[0] + 0.9 * AXES[1]
    assert person_ids([AXES[0]], [between])[-1] == [0]
    assert person_ids(AXES[:2], [between])[-1] == [2]


def test_those_seen_longest_ago_are_forgotten(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PEOPLE", 3)
    assert person_ids(*AXES[[0, 1, 2, 0, 3, 0, 1], None]) == [[0], [1], [2], [0], [3], [0], [4]]


def test_a_long_track_keeps_its_rare_looks_and_no_more_than_the_limit():
    track = Identity(None, SETTINGS, sighting(AXES[0], 0), 1.0, None)
    for time in range(1, 100):
        track.accept(sighting(AXES[1 if time == 7 else 0], time))
    assert len(track.sightings) == limits.MAX_SIGHTINGS
    assert {0, 7, 98, 99} <= {kept.time for kept in track.sightings}
