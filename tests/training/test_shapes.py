"""Missing points, mirror pairs and schemes."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit import FacefitError, load_model
from facefit.geometry.scheme import IBUG_68
from facefit.training.imputation import impute_points
from facefit.training.split import choose_held_out, held_out
from facefit.training.symmetry import learn_scheme, mirror_of

MIRROR = np.array(IBUG_68.mirror)


def faces(n, seed, lean=0.0):
    """The sift model's mean, changed along its main modes, and moved by random similarities."""
    rng, shape = np.random.default_rng(seed), load_model("sift").cascade.stages[0].steps[0].shape
    parameters = np.zeros((n, shape.n_parameters), np.float32)
    parameters[:, 4:8] = rng.normal([lean, 0, 0, 0], [0.3, 0.2, 0.12, 0.08], (n, 4))
    turns = 100 * np.exp(rng.normal(0, 0.2, (n, 2)).view(np.complex128))
    return (shape.decode(parameters) * turns + rng.normal(200, 50, (n, 1))).astype(np.complex64), shape.mean


@pytest.mark.parametrize("share", [0.05, 0.4])
def test_missing_points_are_put_where_they_belong(share):
    truth, _ = faces(200, 0)
    missing = np.random.default_rng(0).random(truth.shape) < share
    filled = impute_points(np.where(missing, np.nan, truth))
    np.testing.assert_array_equal(filled[~missing], truth[~missing])
    assert np.abs(filled - truth)[missing].mean() < 1  # Of a face 100 large. The mean shape is 4 off.


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([[0, 9, np.nan], [1, 8, np.nan]], "point 2 .* no photo"),
        ([[0, 9, np.nan, np.nan], [np.nan, np.nan, 1, 8]], "point 2 is never labelled together"),
    ],
)
def test_points_that_cannot_be_placed_are_named(shapes, cause):
    with pytest.raises(FacefitError, match=cause):
        impute_points(np.array(shapes, np.complex64))


@given(st.integers(0, 999), st.sampled_from([0, 0.3]))
def test_mirror_pairs_are_inferred_in_any_order_even_if_most_heads_are_turned(seed, lean):
    shapes, mean = faces(60, seed, lean)
    order = np.random.default_rng(seed).permutation(68)
    scheme = learn_scheme(shapes[:, order], mean[order], None)
    assert (scheme.name, scheme.regions) == ("custom68", {})
    np.testing.assert_array_equal(order[list(scheme.mirror)], MIRROR[order])


@pytest.mark.parametrize(
    ("points", "name", "mirror"),
    [
        (range(68), "ibug68", IBUG_68.mirror),
        (MIRROR, "custom68", IBUG_68.mirror),  # Left for right.
        ([36, 45, 30, 48, 54], "custom5", (1, 0, 2, 4, 3)),
        ([36, 45], "custom2", (1, 0)),
        ([27, 30, 8], "custom3", (0, 1, 2)),
        ([36, 39, 45, 30, 48], "custom5", ()),
        (range(36, 42), "custom6", ()),
        (range(67), "custom67", ()),
    ],
)
def test_the_scheme_comes_from_the_points_not_from_their_count(points, name, mirror):
    shapes, mean = faces(60, 0)
    scheme = learn_scheme(shapes[:, points], mean[points], None)
    assert (scheme.name, scheme.mirror) == (name, mirror)


def test_given_pairs_win():
    shapes, mean = faces(9, 0)
    assert learn_scheme(shapes[:, :4], mean[:4], [(3, 0)]).mirror == (3, 1, 2, 0)
    assert learn_scheme(shapes, mean, []).mirror == ()


@pytest.mark.parametrize("pairs", [[(0, 5)], [(-1, 0)], [(0, 1), (1, 2)], [(2, 2)], [(0, 1, 2)], [1, 0]])
def test_bad_pairs_are_refused(pairs):
    with pytest.raises(FacefitError, match="from 0 to 4, each at most once"):
        mirror_of(pairs, 5)


def test_two_faces_of_one_photo_are_held_out_together():
    first, second = ([held_out(Path(f"{n}_{face}.jpg")) for n in range(800)] for face in (1, 2))
    assert first == second
    assert 30 < sum(first) < 70


@pytest.mark.parametrize(("n", "n_held_out"), [(5, 1), (160, 10)])
def test_the_end_of_a_lone_clip_is_held_out(n, n_held_out):
    assert np.flatnonzero(choose_held_out([Path("vid.avi")] * n)).tolist() == list(range(n - n_held_out, n))
