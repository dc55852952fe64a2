import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import facefit
from benchmarks.measures.gaze import gaze_errors
from facefit.geometry.pose import Camera
from facefit.heads.gaze import to_camera


@given(st.complex_numbers(max_magnitude=0.95), st.complex_numbers(max_magnitude=900))
def test_a_look_is_turned_from_the_line_of_sight_to_the_cameras_axes(look, place):
    turn, _ = Rotation.align_vectors([place.real, place.imag, 500], [0, 0, 1])
    expected = turn.apply([look.real, look.imag, -np.sqrt(1 - abs(look) ** 2)])
    np.testing.assert_allclose(to_camera(look, place, Camera(0, 500)), expected, atol=1e-6)


def test_a_portrait_looks_into_the_lens_and_its_mirror_image_swaps_the_eyes(astronaut):
    plain, mirrored = (facefit.align(rgb, measure="gaze")[0] for rgb in (astronaut, astronaut[:, ::-1]))
    lens = -plain.pose[:3] / np.linalg.norm(plain.pose[:3])
    assert (plain.gaze @ lens > np.cos(np.radians(10))).all()
    np.testing.assert_allclose(mirrored.gaze[::-1] * (-1, 1, 1), plain.gaze, atol=0.05)


def test_gaze_turns_with_the_picture(astronaut):
    plain, turned = (
        facefit.align(rgb, measure="gaze").gaze[0] for rgb in (astronaut, np.rot90(astronaut, 2))
    )
    np.testing.assert_allclose(turned * (-1, -1, 1), plain, atol=0.06)


def test_shut_and_hidden_eyes_have_no_gaze(data):
    faces = [facefit.align(path, measure="gaze") for path in sorted(data.glob("closed_eyes/test/*.jpg"))[:20]]
    assert np.isnan(np.concatenate([one.gaze for one in faces])).mean() > 0.8


def test_accuracy(data, figures):
    portraits, head, side, lens = gaze_errors(data)
    figures(portrait_gaze_error=portraits, side_gaze_error=side)
    assert portraits < head and side < lens == pytest.approx(13, abs=2)
