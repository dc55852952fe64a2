"""What is a cut, and what is not."""

import cv2
import numpy as np
import pytest

from facefit.picture import Picture
from facefit.tracking.search.shots import ShotDetector


@pytest.fixture(scope="module")
def grey(astronaut):
    return cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)


def cuts(*frames):
    detector, found = ShotDetector(), []
    for frame in frames:
        detector.observe(Picture(frame))
        found.append(detector.has_cut())
    return found


def test_another_view_is_a_cut_also_in_a_letterbox_or_after_black(grey):
    one, other = grey[:240, :320], grey[270:510, 190:510]
    assert cuts(one, one, other, other, one) == [False, False, True, False, True]
    assert cuts(*(np.pad(frame, ((80, 80), (0, 0))) for frame in (one, other))) == [False, True]
    assert cuts(one, 0 * one, other) == [False, False, True]


def test_a_pan_a_flash_a_cover_and_darkness_are_no_cuts(grey):
    one, rng = grey[:240, :320], np.random.default_rng(0)
    covered = cv2.circle(one.copy(), (160, 120), 110, 0, -1)
    noise = rng.integers(0, 12, (2, *one.shape), np.uint8)
    for between in ([grey[20:260, 35:355]], [cv2.add(one, 120)], [covered], [0 * one], noise):
        assert not any(cuts(one, *between, one))


def test_a_fade_through_black_is_one_cut_however_dim_its_frames_are(grey):
    one, other = grey[:240, :320], grey[270:510, 190:510]
    gains = (1, 0.5, 0.1, 0.05)
    fading, rising = ([cv2.convertScaleAbs(view, alpha=gain) for gain in gains] for view in (one, other))
    assert cuts(*fading, *rising[::-1]) == [False] * 4 + [True] + [False] * 3
    assert not any(cuts(*fading, 0 * one, *fading[::-1]))


def test_a_cut_inside_a_still_border_is_one_unless_the_window_is_small_or_round(grey):
    def bordered(view, width, height):
        frame = cv2.resize(grey.T, (320, 240))
        frame[20 : 20 + height, 40 : 40 + width] = cv2.resize(view, (width, height))
        return frame

    views = grey[:240, :320], grey[270:510, 190:510]
    large, small = ([bordered(view, *size) for view in views] for size in ((180, 180), (90, 90)))
    disc = cv2.circle(np.zeros((240, 320), np.uint8), (130, 110), 90, 1, -1)
    assert cuts(*large) == [False, True]
    assert cuts(*small) == cuts(large[0], np.where(disc, *large[::-1])) == [False, False]


def test_a_frame_jumps_if_it_changes_far_more_than_those_before_it(grey):
    detector, jumps = ShotDetector(), []
    for x in (0, 0, 0, 10, 20, 30, 40, 190):
        detector.observe(Picture(grey[:240, x : x + 320]))
        jumps.append(detector.jumped)
    assert np.flatnonzero(jumps).tolist() == [3, 7]
