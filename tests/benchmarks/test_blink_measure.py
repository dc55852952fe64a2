"""The tracking benchmark's measure of blinks, on a case that can be worked by hand."""

import numpy as np
import pytest

from benchmarks.piefa.footage import events


@pytest.mark.parametrize(("share", "lag"), [(1, 0), (0.5, 0), (1, 1)])
def test_a_peak_gives_its_kept_depth_and_its_lag(share, lag):
    plain = np.array([-1e-6, 0, 0, 0.1, 0.3, 0.4, 0.3, 0.1, 0, 0, 0, -1e-6])
    assert list(events(plain, share * np.roll(plain, lag))) == [pytest.approx((share, lag), abs=1e-4)]
