"""When a followed face is checked and whom it may go on as, with planted embeddings."""

import cv2
import numpy as np
import pytest

import facefit
from facefit.descriptors.learned import Encoder
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.identity.checks import Identity, Observation
from facefit.tracking.identity.matching import threshold

OFFSET, PLACE = 0.5, Similarity(60, 100 + 100j)
ROOM, OTHER_ROOM = (
    Picture(cv2.resize(blobs, (200, 200)))
    for blobs in np.random.default_rng(0).integers(0, 256, (2, 9, 9), np.uint8)
)


def unit(cosine):
    return np.array([cosine, np.sqrt(1 - cosine**2)], np.float32)


def embedding(margin=None):
    """The first face's, or one that passes for it by this margin."""
    return np.append(unit(1 if margin is None else threshold(1) + margin + OFFSET), np.float32(OFFSET))


def identity():
    return Identity(Observation.of(ROOM, PLACE, embedding(), 0), unit(1))


@pytest.mark.parametrize(("picture", "kept"), [(ROOM, True), (OTHER_ROOM, False)])
def test_a_face_may_be_less_alike_if_its_surroundings_stay(picture, kept):
    assert identity().check(picture, Observation.of(picture, PLACE, embedding(-0.2), 1)) == kept


def test_a_gradual_change_ends_no_track_while_the_fit_is_in_doubt():
    assert identity().check(OTHER_ROOM, Observation.of(OTHER_ROOM, PLACE, embedding(-0.2), 1), sure=False)


def test_no_change_ends_the_track_of_a_hidden_face():
    face = identity()
    assert face.check(OTHER_ROOM, Observation.of(OTHER_ROOM, PLACE, embedding(-0.4), 1), hidden=True)
    assert face.gallery.times.tolist() == [0]


def test_a_face_that_began_in_a_dissolve_may_change_until_that_is_over():
    face = identity()
    face.begin_in_dissolve()
    assert face.check(OTHER_ROOM, Observation.of(OTHER_ROOM, PLACE, embedding(-0.4), 0.3))
    assert not face.check(ROOM, Observation.of(ROOM, PLACE, embedding(), 1))


def test_after_a_break_a_face_that_was_fading_in_its_place_is_known_by_its_old_looks():
    face = identity()
    assert face.check(ROOM, Observation.of(ROOM, PLACE, embedding(0.05), 1))
    elsewhere = Similarity(60, 160 + 100j)
    assert [face.reference(place).times.tolist() for place in (PLACE, elsewhere)] == [[0], [0, 1]]


@pytest.mark.parametrize(("margin", "due"), [(0.3, False), (0.05, True)])
def test_after_a_narrow_pass_a_small_change_brings_another_check(margin, due):
    face = identity()
    assert face.check(ROOM, Observation.of(ROOM, PLACE, embedding(margin), 1))
    assert not face.needs_check(unit(0.9), 1.03, jumped=False)
    assert face.needs_check(unit(0.9), 1.2, jumped=False) == due


@pytest.mark.parametrize(
    ("correlation", "jumped", "due"), [(0.5, False, True), (0.9, False, False), (0.9, True, True)]
)
def test_a_sudden_change_is_checked_at_once_and_a_smaller_one_if_the_frame_jumps(correlation, jumped, due):
    assert identity().needs_check(unit(correlation), 0.03, jumped) == due


@pytest.fixture
def ids_after(astronaut, monkeypatch):
    """`ids_after(columns, margin)`: the last frame's face ids. Its face is alike by `margin`."""
    head = cv2.cvtColor(astronaut[45:205, 145:305], cv2.COLOR_RGB2GRAY)
    wall = cv2.resize(ROOM.pixels, (1600, 480))

    def run(columns, margin):
        tracker, planted = facefit.Tracker(min_face=64), [embedding()]
        monkeypatch.setattr(
            Encoder, "__call__", lambda _, picture, rows: np.tile(planted[-1], (len(rows), 1))
        )
        for n, x in enumerate(columns, 1):
            frame = wall.copy()
            if x is not None:
                frame[100:260, x : x + 160] = head
            if n == len(columns):
                planted.append(embedding(margin))
            faces = tracker.update(frame)
        return faces.ids.tolist()

    return run


def test_a_face_that_comes_back_far_away_must_be_more_alike(ids_after):
    assert ids_after([100, None, 100], 0.03) == [0]
    assert ids_after([100, None, 1000], 0.03) == [1]
    assert ids_after([100, None, 1000], 0.3) == [0]


def test_a_face_that_slips_away_on_the_move_may_be_less_alike(ids_after):
    moving = [*range(100, 200, 10)]
    assert ids_after([*moving, None, 200], -0.1) == [0]
    assert ids_after([*moving, *[None] * 8, 200], -0.1) == [1]
    assert ids_after([*[190] * 10, None, 200], -0.1) == [1]
