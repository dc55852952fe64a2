"""Person ids, from planted embeddings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from facefit import limits
from facefit.geometry.similarity import Similarity
from facefit.tracking.identity.checks import Identity, Observation
from facefit.tracking.identity.gallery import Gallery, similarities
from facefit.tracking.identity.matching import match, threshold
from facefit.tracking.people import People
from facefit.tracking.track import Track

AXES, PLACE = np.eye(64, dtype=np.float32), Similarity(1, 0)
OFFSET = 0.5  # A usual one.


def gallery_of(direction, time, offset=OFFSET):
    return Gallery.of(np.append(direction, offset), time)


def person_ids(*shots):
    """shots: the directions of the faces in each."""
    people, found = People(), []
    for time, embeddings in enumerate(shots):
        tracks = [
            Track(Identity(Observation(time, PLACE, gallery_of(e, time), None), None), 1.0)
            for e in embeddings
        ]
        for track in tracks:
            track.confirm(1.0, time)
        found.append([ids.person_id for ids in people.ids(tracks)])
        for track in tracks:
            track.lose(PLACE, time)
    return found


def like_the_first(similarity):
    cosine = similarity + OFFSET
    return cosine * AXES[0] + np.sqrt(1 - cosine**2) * AXES[-1]


def test_a_person_goes_to_the_most_alike_of_two_faces():
    assert person_ids([AXES[0]], [2 * AXES[0] + AXES[1], AXES[0], AXES[2]]) == [[0], [1, 0, 2]]


def test_the_more_people_a_video_has_shown_the_more_alike_a_face_must_be():
    doubtful = like_the_first(threshold(5))
    assert person_ids(AXES[:2], [doubtful])[-1] == [0]
    assert person_ids(AXES[:20], [doubtful])[-1] == [20]


def test_where_everybody_is_alike_a_face_must_be_more_alike():
    def last_id(shared):
        """shared: the cosine of any two strangers."""
        people = np.sqrt(1 - shared) * AXES[:10] + np.sqrt(shared) * AXES[-1]
        own = (threshold(10) + 0.05 + OFFSET - shared) / (1 - shared)
        new = (
            np.sqrt(1 - shared) * (own * AXES[0] + np.sqrt(1 - own**2) * AXES[-2])
            + np.sqrt(shared) * AXES[-1]
        )
        return person_ids(people, [new])[-1]

    assert (last_id(0), last_id(0.45)) == ([0], [10])


def test_those_seen_longest_ago_are_forgotten(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PEOPLE", 3)
    assert person_ids(*AXES[[0, 1, 2, 0, 3, 0, 1], None]) == [[0], [1], [2], [0], [3], [0], [4]]


def test_a_long_track_keeps_its_rare_looks_and_no_more_than_the_limit():
    gallery = gallery_of(AXES[0], 0)
    for time in range(1, 100):
        gallery = gallery.joined(gallery_of(AXES[1 if time == 7 else 0], time))
    assert len(gallery.times) == limits.MAX_EMBEDDINGS
    assert {0, 7} <= set(gallery.times)


@given(arrays(np.float32, (2, 5), elements=st.floats(0.125, 1, width=32)))
def test_two_embeddings_score_their_cosine_less_their_mean_offset(embeddings):
    (*one, offset), (*other, other_offset) = embeddings
    cosine = np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)
    galleries = [Gallery.of(embedding, 0) for embedding in embeddings]
    assert similarities(galleries, galleries)[0, 1] == pytest.approx(
        cosine - (offset + other_offset) / 2, abs=1e-5
    )


@given(arrays(np.float32, (4, 6), elements=st.floats(-1, 1, width=32)))
def test_no_row_and_column_would_both_rather_be_paired_with_each_other(margins):
    pairs = match(margins)
    assert len(set(pairs.values())) == len(pairs)
    assert all(margins[pair] >= 0 for pair in pairs.items())
    for row, column in np.argwhere(margins >= 0):
        held = [margins[pair] for pair in pairs.items() if pair[0] == row or pair[1] == column]
        assert max(held) >= margins[row, column]
