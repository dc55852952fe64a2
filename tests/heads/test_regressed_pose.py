import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.cascade.fits import Fits
from facefit.geometry.pose import Camera, pose_of
from facefit.geometry.similarity import Similarity
from facefit.heads.base import Subjects
from facefit.heads.pose import RegressedPose


@given(st.integers(0, 999))
def test_the_regression_is_the_plain_formula(seed):
    head = next(head for head in facefit.load_model("default").heads if isinstance(head, RegressedPose))
    rng, camera = np.random.default_rng(seed), Camera.of(640, 480)
    shape = head.mean + rng.normal(0, 0.02, (68, 2)) @ (1, 1j)
    points = (shape * 150 * np.exp(1j * seed) + complex(*rng.uniform(0, 500, 2))).astype(np.complex64)
    transform = Similarity.between(head.mean, points)
    offsets = (transform.inverse()(points) - head.mean).view(np.float32)
    along = head.modes @ offsets
    inputs = np.r_[offsets, np.outer(along, along).ravel(), 1]
    *axes, centre = (inputs @ head.weights).reshape(4, 2) @ (1, 1j)
    expected = pose_of([*(transform.turn * axis for axis in axes), transform(centre)], camera)
    found = head(Subjects(Fits(points[None], None, None, None, {}), None, camera, {}))
    values = np.r_[found["pose"][0], found["view"][0]]
    assert values == pytest.approx(expected.pose + expected.view, rel=1e-4, abs=1e-3)
