"""The vectors of identity."""

import numpy as np
import pytest

import facefit
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.embedding import cut_head, unit
from recipes.embedding import whiten


def test_whitening_shrinks_what_varies_within_a_person():
    rng, people = np.random.default_rng(0), np.arange(400) % 20
    vectors = 2 + rng.normal(0, 1, (20, 32))[people] + rng.normal(0, [6] * 3 + [0.3] * 29, (400, 32))
    whitening, same = whiten(unit(vectors).mean(axis=0), unit(vectors), people), people == people[:, None]

    def contrast(vectors):
        likeness = vectors @ vectors.T
        return likeness[same].mean() - likeness[~same].mean()

    assert contrast(whitening(vectors)) > 0.6 > 0.3 > contrast(unit(vectors))


def test_a_vector_has_unit_length_of_which_the_face_has_its_share(astronaut):
    embedding, picture = facefit.load_model("default").identity, Picture(astronaut)
    frame = Similarity(92, 224 + 128j)
    squares = embedding(picture, frame, cut_head(picture, frame)) ** 2
    assert (squares.sum(), squares[embedding.face_part].sum()) == pytest.approx((1, embedding.face_share))
