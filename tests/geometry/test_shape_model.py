import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.arrays import to_points
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.shape_model import align_shapes, learn_shape_model


def planted(seed, n_points, n_modes):
    """Shapes that vary in `n_modes` ways, each under a similarity of its own."""
    rng = np.random.default_rng(seed)
    mean, *modes = to_points(rng.normal(size=(n_modes + 1, n_points, 2)))
    shapes = mean + 0.05 * rng.normal(size=(60, n_modes)) @ np.array(modes)
    turns, shifts = 0.1 * to_points(rng.normal(size=(2, 60, 1, 2)))
    return (1 + turns) * shapes + shifts


@given(st.integers(0, 999), st.integers(6, 30), st.integers(1, 4))
def test_the_model_spans_the_planted_modes_and_the_similarities(seed, n_points, n_modes):
    shapes = planted(seed, n_points, n_modes)
    model = learn_shape_model(shapes, 4 + n_modes)
    assert model.basis @ model.basis.T == pytest.approx(np.eye(4 + n_modes), abs=1e-4)
    aligned, moved = align_shapes(shapes, model.mean), (0.7 - 2j) * model.mean + 3
    assert model.decode(model.encode(aligned)) == pytest.approx(aligned, abs=0.02)
    assert model.decode(model.encode(moved)) == pytest.approx(moved, abs=1e-4)


def test_few_points_give_fewer_parameters():
    assert learn_shape_model(planted(0, 3, 4), 40).n_parameters == 6


def test_mirroring_twice_changes_nothing():
    mirror = np.array(IBUG_68.mirror)
    assert mirror[mirror].tolist() == list(range(68))
    assert mirror[[0, 8, 36, 39, 48, 62]].tolist() == [16, 8, 45, 42, 54, 62]
