"""Where and when the schedule asks for searches."""

import numpy as np
import pytest

from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.search import Search, SearchSchedule
from facefit.tracking.settings import Settings

FACE = Similarity(120, 300 + 300j)


def texture(seed, height=1080, width=1920, levels=256):
    blocks = np.random.default_rng(seed).integers(0, levels, (height // 20, width // 20), np.uint8)
    return blocks.repeat(20, 0).repeat(20, 1)


def searches(first, later, known=(FACE,)):
    """Those of the second after `first`, in which every frame is `later`."""
    schedule = SearchSchedule(32, Settings())
    assert schedule.due(Picture(first), 0, []) == [Search.whole(Picture(first), 32)]
    return [search for n in range(1, 31) for search in schedule.due(Picture(later), n / 30, known)]


def test_a_still_scene_and_a_followed_face_are_not_searched_again():
    first, talking = texture(0), texture(0)
    talking[250:350, 250:350] = texture(1, 100, 100)
    assert searches(first, first, known=()) == searches(first, talking) == []
    assert searches(first, talking, known=())


@pytest.mark.parametrize("levels", [256, 8])
def test_small_faces_are_sought_once_and_only_where_pixels_have_changed(levels):
    first, later = texture(0, levels=levels), texture(0, levels=levels)
    later[600:640, 1500:1540] += levels // 2
    (fine,) = [search for search in searches(first, later) if search.min_face == 32]
    assert 1440 < fine.left < 1490 < 1550 < fine.right < 1600
    assert 540 < fine.top < 590 < 650 < fine.bottom < 700


def test_a_scene_that_has_all_changed_costs_less_than_one_thorough_search_a_second():
    schedule, frames = SearchSchedule(32, Settings()), [Picture(texture(n)) for n in range(7)]
    first, *later = [search for n in range(41) for search in schedule.due(frames[n % 7], n / 20, [FACE])]
    dear = [search for search in later if search.cost > first.cost / 10]
    assert [search.routine for search in dear] == [True, True]
    assert len(later) > len(dear)


def test_the_searches_for_a_lost_crowd_become_one():
    schedule, picture = SearchSchedule(32, Settings()), Picture(texture(0))
    crowd = [(Similarity(40, complex(x, y)), False) for x in range(50, 1900, 60) for y in range(50, 1000, 60)]
    assert len(schedule.around(picture, crowd)) == 1
    assert len(schedule.around(picture, [crowd[0], crowd[-1], (Similarity(40, -900), True)])) == 2
