import cmath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.detector import Detection, Detector, distinct, same_face
from facefit.geometry.similarity import Similarity
from facefit.model import default_detector
from facefit.picture import Picture

detect = default_detector()


@pytest.fixture(scope="module")
def face(astronaut):
    return detect(Picture(astronaut), 32, 0.5)[0].frame


def test_the_astronaut(face):
    assert face.shift == pytest.approx(224 + 128j, abs=8)
    assert face.turn == pytest.approx(92, abs=12)


@given(size=st.floats(32, 330), roll=st.floats(-3.14, 3.14))
def test_any_size_and_roll(astronaut, face, size, roll):
    wanted = Similarity(cmath.rect(size, roll), 200 + 190j)
    pixels = cv2.warpAffine(astronaut, wanted.after(face.inverse()).matrix(), (400, 400))
    assert wanted.inverse().after(detect(Picture(pixels), 32, 0.4)[0].frame).departure() < 0.3


@pytest.mark.parametrize("centre", range(2024, 2080, 8))
def test_a_face_on_the_seam_between_tiles_is_found_once(astronaut, centre):
    pixels = np.full((96, 2400), 128, np.uint8)
    pixels[:, centre - 48 : centre + 48] = cv2.resize(astronaut[:256, 96:352, 1], (96, 96), interpolation=3)
    assert [frame.shift.real for frame, _ in detect(Picture(pixels), 32, 0.7)] == [
        pytest.approx(centre, abs=4)
    ]


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (5000, 14), (40, 40)])
def test_blank_pictures_of_any_shape_hold_no_face(shape):
    assert detect(Picture(np.zeros(shape, np.uint8)), 32, 0.4) == []


@given(st.integers(0, 999))
def test_distinct_is_greedy_suppression(seed):
    rows = np.random.default_rng(seed).uniform([10, 0, 0, 0], [120, 400, 200, 1], (60, 4))
    found = [Detection(Similarity(size, complex(x, y)), score) for size, x, y, score in rows]
    expected = []
    for face in sorted(found, key=lambda face: -face.confidence):
        if not any(same_face(face.frame, other.frame) for other in expected):
            expected.append(face)
    assert distinct(found) == expected


@pytest.mark.parametrize(("first", "second", "expected"), [(0, 2, [0.786]), (0, -2, []), (3, -9, [0.953])])
def test_only_a_doubtful_place_is_verified(first, second, expected):
    def network(grey, threads=1):
        cells = np.zeros((grey.shape[0] // 8, grey.shape[1] // 8, 6), np.float32)
        cells[..., 0], cells[..., 4] = -9, 1
        if grey.shape in ((96, 96), (64, 64)):
            cells[4, 4, 0] = first if grey.shape == (96, 96) else second
        return {"cells": cells}

    found = Detector(network)(Picture(np.zeros((128, 128), np.uint8)), 32, 0.42)
    assert [place.confidence for place in found] == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("error", [Similarity(1.25, 0.15), Similarity(0.8 + 0.25j, -0.15j)])
def test_verifying_corrects_a_rough_frame(astronaut, face, error):
    verified = detect._verify(Picture(astronaut), Detection(face.after(error), 0.4))
    assert verified.confidence > 0.6
    assert face.inverse().after(verified.frame).departure() < error.departure() / 2
