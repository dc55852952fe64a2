import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.io.video.timestamps import rising_times


def times(stamps, **options):
    return [time for _, time in rising_times(enumerate(stamps), 1.0, **options)]


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        pytest.param([0, 1, 1, 3, 4], [0, 1, 2, 3, 4], id="repeated in place of the next"),
        pytest.param([0, 1, 1, 2, 3], [0, 1, 1.5, 2, 3], id="an extra frame"),
        pytest.param([0, 0, 0, 3, 3, 3, 6], range(7), id="a coarse clock"),
        pytest.param([0] * 20, range(20), id="a stopped clock"),
        pytest.param([0, 1, None, 3], range(4), id="missing"),
        pytest.param([50, 51, 0, 0, 54], range(50, 55), id="far behind"),
        pytest.param([0, 1, 900, 3, 4], range(5), id="far ahead"),
        pytest.param([0, 2, 1, 3], range(4), id="swapped"),
        pytest.param([1, 0, 2, 5, 4, 6, 3, 8, 7], range(9), id="decoding order"),
        pytest.param([0, 1, 2, 3, 0, 1, 2, 3, 4, 5], range(10), id="joined"),
        pytest.param([50, 51, 70, 0, 1, 5], [50, 51, 70, 71, 72, 76], id="joined, with gaps"),
    ],
)
def test_times(stamps, expected):
    assert times(stamps) == pytest.approx(list(expected))


@given(st.lists(st.floats(0.01, 50), max_size=40))
def test_rising_timestamps_are_kept(steps):
    assert times(np.cumsum(steps)) == np.cumsum(steps).tolist()


@given(st.lists(st.none() | st.integers(-30, 30), max_size=40), st.sampled_from([1, 8]))
def test_times_always_rise_and_no_frame_is_lost(stamps, lookahead):
    timed = list(rising_times(enumerate(stamps), 1.0, lookahead))
    assert [frame for frame, _ in timed] == list(range(len(stamps)))
    assert (np.diff([time for _, time in timed]) > 0).all()


@pytest.mark.parametrize("lookahead", [1, 8])
def test_repeats_do_not_add_up(lookahead):
    stamps = np.sort([*range(250), *range(12, 250, 25)])
    assert times(stamps, lookahead=lookahead)[-1] == 249


def test_steady_frames_are_not_held_back():
    source = iter(range(99))
    timed = rising_times(((stamp, stamp) for stamp in source), 1.0)
    assert [next(timed)[1] for _ in range(20)] == list(range(20))
    assert next(source) == 20
