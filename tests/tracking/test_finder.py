"""Which of the detector's places are fitted."""

import cv2
import pytest

import facefit
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.finder import Finder
from facefit.tracking.search import Search
from facefit.tracking.settings import Settings
from facefit.tracking.track import Track

AROUND = [Search(120, 20, 330, 230, 64)]


@pytest.fixture
def picture(astronaut):
    return Picture(cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY))


def test_a_face_in_a_part_is_fitted_once_in_the_whole_picture_unless_it_is_known(picture):
    finder = Finder(facefit.Aligner(), Settings())
    (face,), (wanted,) = finder.find(picture, 2 * AROUND, []), finder.find_all(picture, [])
    assert abs(face.points - wanted.points).mean() < 1
    assert finder.find(picture, AROUND, [wanted.frame]) == []


@pytest.mark.parametrize(("size", "taken"), [(1, True), (0.5, False)])
def test_a_stray_track_stands_for_a_fit_only_if_the_detector_agrees(picture, size, taken):
    finder = Finder(facefit.Aligner(), Settings())
    (face,) = finder.find_all(picture, [])
    stray = Track(facefit.Tracker()._method, picture, face)
    stray.face = stray.face._replace(frame=face.frame.after(Similarity(size, 0)))
    assert [found is stray for found in finder.find(picture, AROUND, [], [stray])] == [taken]


def test_a_false_alarm_is_fitted_again_only_when_it_has_changed(picture, monkeypatch):
    finder, fits = Finder(facefit.Aligner(), Settings()), []
    monkeypatch.setattr(facefit.Aligner, "fit_detection", lambda *arguments, turning: fits.append(1))
    shaded = Picture(picture.pixels.copy())
    shaded.pixels[:, :225] //= 2
    for shown, n_fits in ((picture, 1), (picture, 1), (shaded, 2)):
        assert (finder.find(shown, AROUND, []), len(fits)) == ([], n_fits)
