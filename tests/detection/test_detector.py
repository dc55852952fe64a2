import cmath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.detection.detector import Detector
from facefit.detection.overlap import distinct, same_face
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.model import default_detector
from facefit.picture import Picture

detect = default_detector()


def first(pixels, threshold):
    return Similarity(*detect(Picture(pixels), 32, threshold).transforms[0].tolist())


@pytest.fixture(scope="module")
def face(astronaut):
    return first(astronaut, 0.5)


def test_the_astronaut(face):
    assert face.shift == pytest.approx(224 + 128j, abs=8)
    assert face.turn == pytest.approx(92, abs=12)


@given(size=st.floats(32, 330), roll=st.floats(-3.14, 3.14))
def test_any_size_and_roll(astronaut, face, size, roll):
    wanted = Similarity(cmath.rect(size, roll), 200 + 190j)
    pixels = cv2.warpAffine(astronaut, wanted.after(face.inverse()).matrix(), (400, 400))
    assert wanted.inverse().after(first(pixels, 0.4)).departure() < 0.3


@pytest.mark.parametrize("centre", range(1000, 2340, 199))
def test_a_face_anywhere_in_a_long_picture_is_found_once(astronaut, centre):
    pixels = np.full((96, 2400), 128, np.uint8)
    pixels[:, centre - 48 : centre + 48] = cv2.resize(astronaut[:256, 96:352, 1], (96, 96), interpolation=3)
    assert detect(Picture(pixels), 32, 0.7).transforms[:, 1].real == pytest.approx([centre], abs=4)


@pytest.mark.parametrize("centre", range(784, 840, 8))
def test_a_face_on_the_seam_between_boxes_is_found_once(astronaut, centre):
    pixels = np.full((96, 2176), 128, np.uint8)  # Without the gate, its pyramid is cut into four boxes.
    pixels[:, centre - 48 : centre + 48] = cv2.resize(astronaut[:256, 96:352, 1], (96, 96), interpolation=3)
    found = Detector(detect.network)(Picture(pixels), 32, 0.7)
    assert found.transforms[:, 1].real == pytest.approx([centre], abs=4)


def test_a_known_face_is_left_out(astronaut, face):
    found = detect(Picture(astronaut), 32, 0.5, known=stack([face]))
    assert not same_face(found.transforms, stack([face])).any()


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (5000, 14), (40, 40)])
def test_blank_pictures_of_any_shape_hold_no_face(shape):
    assert not len(detect(Picture(np.zeros(shape, np.uint8)), 32, 0.4).scores)


@given(st.integers(0, 999))
def test_distinct_is_greedy_suppression(seed):
    rows = np.random.default_rng(seed).uniform([10, 0, 0, 0], [120, 400, 200, 1], (60, 4))
    transforms = stack(Similarity(size, complex(x, y)) for size, x, y, _ in rows)
    expected = []
    for index in np.argsort(-rows[:, 3]):
        if not same_face(transforms[[index]], transforms[expected]).any():
            expected.append(index)
    assert distinct(transforms, rows[:, 3]).tolist() == expected


@pytest.mark.parametrize(("first", "second", "expected"), [(0, 2, [0.786]), (0, -2, []), (3, -9, [0.953])])
def test_only_a_doubtful_place_is_verified(first, second, expected):
    def network(grey, threads=1):
        cells = np.zeros((grey.shape[0] // 8, grey.shape[1] // 8, 6), np.float32)
        cells[..., 0], cells[..., 4] = -9, 1
        if grey.shape == (64, 64) or len(grey) == 96:
            cells[4, 4, 0] = second if len(grey) == 64 else first
        return {"cells": cells}

    found = Detector(network)(Picture(np.zeros((128, 128), np.uint8)), 32, 0.42)
    assert found.scores.tolist() == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("error", [Similarity(1.25, 0.15), Similarity(0.8 + 0.25j, -0.15j)])
def test_verifying_corrects_a_rough_transform(astronaut, face, error):
    verified, odds = detect.verify(Picture(astronaut), face.after(error))
    assert odds > 1
    assert face.inverse().after(verified).departure() < error.departure() / 2
