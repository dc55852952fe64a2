import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.cascade.regions import FittedFace
from facefit.geometry.pose import Camera, pose_of
from facefit.heads.base import Subject
from facefit.heads.pose import RegressedPose


@given(st.integers(0, 999))
def test_the_folded_regression_is_the_one_that_is_learned(seed):
    head = next(head for head in facefit.load_model("default").heads if isinstance(head, RegressedPose))
    rng, camera = np.random.default_rng(seed), Camera.of(640, 480)
    shape = head.mean + rng.normal(0, 0.02, (68, 2)) @ (1, 1j)
    points = (shape * 150 * np.exp(1j * seed) + complex(*rng.uniform(0, 500, 2))).astype(np.complex64)
    frame, inputs = head.inputs(points)
    *axes, centre = (inputs @ head.weights).reshape(4, 2) @ (1, 1j)
    expected = pose_of([*(frame.turn * axis for axis in axes), frame(centre)], camera)
    found = head(Subject(FittedFace(points, None, 1.0, None, None), None, camera, {}))
    assert found["pose"] + found["view"] == pytest.approx(expected.pose + expected.view, rel=1e-4, abs=1e-3)
