"""Where and when the schedule asks for searches."""

import numpy as np
import pytest

from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture
from facefit.tracking.search.areas import Search, merged
from facefit.tracking.search.schedule import SearchSchedule

FACE = Similarity(120, 300 + 300j)


def texture(seed, height=1080, width=1920, levels=256):
    blocks = np.random.default_rng(seed).integers(0, levels, (height // 20, width // 20), np.uint8)
    return blocks.repeat(20, 0).repeat(20, 1)


def searches(frames, known=(FACE,), seconds=1):
    """By the number of its frame, each search after the first of `frames`. The others repeat."""
    first, *later = map(Picture, frames)
    schedule = SearchSchedule(first, 0, 32)
    numbers = range(1, 30 * seconds + 1)
    return [(n, s) for n in numbers for s in schedule.due(later[n % len(later)], n / 30, stack(known))]


def test_a_still_scene_and_a_followed_face_are_not_searched_again():
    first, talking = texture(0), texture(0)
    talking[250:350, 250:350] = texture(1, 100, 100)
    assert searches([first, first], known=()) == searches([first, talking]) == []
    assert searches([first, talking], known=())


@pytest.mark.parametrize("levels", [256, 8])
def test_small_faces_are_sought_soon_once_and_only_where_pixels_have_changed(levels):
    first, later = texture(0, levels=levels // 2), texture(0, levels=levels // 2)
    later[600:640, 1500:1540] += levels // 2
    ((number, fine),) = [(n, search) for n, search in searches([first, later]) if search.min_face < 50]
    assert number <= 15
    assert 1440 < fine.left < 1495 < 1545 < fine.right < 1600
    assert 540 < fine.top < 595 < 645 < fine.bottom < 700


def test_a_face_that_has_just_vanished_is_sought_at_once_wherever_pixels_have_changed():
    first, later = texture(0, levels=128), texture(0, levels=128)
    later[600:660, 1500:1560] += 128
    schedule = SearchSchedule(Picture(first), 0, 32)
    assert schedule.due(Picture(later), 1 / 30, stack([FACE])) == []
    (search,) = schedule.due(Picture(later), 2 / 30, stack([FACE]), vanished=[60])
    assert search.left < 1500 < 1560 < search.right and 30 < search.min_face <= 60


def test_what_only_sways_is_searched_late_but_is_searched():
    stripes = np.tile(np.repeat(np.uint8([50, 200]), 10), (480, 32))
    assert not searches([stripes, np.roll(stripes, 10, 1)], seconds=3)
    assert searches([stripes, np.roll(stripes, 10, 1)], seconds=9)


def test_with_no_face_to_follow_a_large_one_is_sought_at_once():
    first, later = texture(0, levels=128), texture(0, levels=128)
    later[400:700, 900:1200] += 128
    assert searches([first, later], known=())[0][0] == 1 < searches([first, later])[0][0]


def test_a_large_scene_that_always_changes_is_covered_in_small_searches_one_a_frame():
    found = searches([texture(n) for n in range(8)], seconds=5)
    assert len({n for n, _ in found}) == len(found)
    assert max(search.cost for _, search in found) < Search(0, 0, 1920, 1080, 32).cost / 10
    covered = np.zeros((1080, 1920), bool)
    for _, (left, top, right, bottom, min_face) in found:
        covered[top:bottom, left:right] |= min_face < 50
    assert covered.mean() > 0.9


def test_the_searches_for_a_lost_crowd_become_one():
    picture = Picture(texture(0))
    places = [complex(x, y) for x in range(50, 1900, 60) for y in range(50, 1000, 60)]
    crowd = [Search.around(picture, Similarity(40, place), 1.25) for place in places]
    assert len(merged(crowd)) == 1
    assert len(merged([crowd[0], crowd[-1]])) == 2
