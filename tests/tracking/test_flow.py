"""Optical flow, against known warps."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.flow import Motion
from facefit.tracking.kernels import quantile
from facefit.tracking.neighbours import Neighbours


@pytest.fixture(scope="module")
def follow(astronaut):
    """`follow(move, change)`: the flow into the moved and changed photo, and how far off it leaves points."""
    aligner, grey = facefit.Aligner(), cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)
    (face,) = aligner.search(Picture(grey))
    neighbours = Neighbours.of(aligner.model.cascade.mean)

    def run(move, change=lambda pixels: pixels):
        move = face.frame.after(move).after(face.frame.inverse())
        moved = Picture(np.uint8(change(cv2.warpAffine(grey, move.matrix(), grey.shape))))
        motion = Motion(Picture(grey), face.frame, neighbours.affinity)
        flow = motion.follow(moved, 1 / 30, face.frame, face.points, neighbours.shares)
        return flow, flow and np.abs(flow.move(face.points) + flow.own - move(face.points)).mean()

    return run


@pytest.mark.parametrize(
    ("turn", "shift"),
    [
        (1, 0),
        (1, 0.004),
        (1, 0.03 - 0.02j),
        (1.03 + 0.04j, 0.01j),
        (0.97, -0.12 + 0.08j),
        (1, 0.7),
        (1, -0.5j),
    ],
)
def test_moves_and_jumps_are_followed_to_a_fraction_of_a_pixel(follow, turn, shift):
    assert follow(Similarity(turn, shift))[1] < 0.3


def test_a_change_of_light_is_no_motion(follow):
    flow, error = follow(Similarity(1, 0.02), lambda pixels: 0.3 * pixels + 20)
    assert error < 0.2
    assert flow.residual < 0.01


def test_change_marks_the_part_that_changed(follow):
    def blot_mouth(pixels):
        return cv2.line(pixels, (205, 140), (245, 152), 0, 5)

    flow, _ = follow(Similarity(1, 0), blot_mouth)
    assert flow.change[60:].mean() > 0.2
    assert flow.change[36:48].max() < 0.01


@pytest.mark.parametrize("change", [np.zeros_like, np.flipud])
def test_flow_breaks_where_the_face_has_gone(follow, change):
    assert follow(Similarity(1, 0), lambda pixels: change(pixels).copy())[0] is None


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=30), st.sampled_from([0.0, 0.3, 0.5, 1.0]))
def test_quantile_is_numpys(values, share):
    assert quantile(np.float32(values), share) == np.quantile(values, share, method="lower")


def test_no_window_leaves_its_picture(tmp_path):
    """The windows are the only reads at places that come from the input. numba checks every index here."""
    script = """
import numpy as np
from facefit.tracking.lucas_kanade import match_windows
rng = np.random.default_rng(0)
line = [np.nan, np.inf, -np.inf, 1e30, -1e30, *np.arange(-3, 26, 0.49)]
places = np.array([complex(x, y) for x in line for y in line], np.complex64)
for before, after in [(22, 22), (22, 9), (9, 22), (1, 1)]:
    pictures = (255 * rng.random((side, side), np.float32) for side in (before, after))
    offsets, precision, change = match_windows(*pictures, places, rng.permutation(places))
    assert np.isfinite(offsets).all() and np.isfinite(precision).all() and (change <= 1).all()
"""
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | checked, check=True)
