from dataclasses import replace

import numpy as np
import pytest

import facefit
from facefit import Faces
from facefit.geometry.scheme import Scheme
from facefit.results.drawing import PALETTE

BLACK = np.zeros((200, 200, 3), np.uint8)


def one_face(points, size=200, visibility=1.0, confidence=1.0, lines=(), number=0):
    points = np.array([points], np.float32)
    return Faces(
        points=points,
        confidence=np.array([confidence]),
        visibility=np.broadcast_to(visibility, points.shape[:2]),
        boxes=np.array([[50.0, 50, 50 + size, 50 + size]]),
        pose=np.full((1, 6), np.nan),
        ids=np.array([number]),
        scheme=Scheme("test", points.shape[1], lines=lines),
    )


@pytest.mark.parametrize("size", [40, 200, 900])
@pytest.mark.parametrize("point", [(100, 80), (100.25, 80.5), (99.7, 80.9)])
def test_a_dot_is_centred_between_pixels(point, size):
    ink = one_face([point], size).draw(BLACK)[..., 1].astype(float)
    y, x = (np.indices(ink.shape) * ink).sum(axis=(1, 2)) / ink.sum()
    assert (x, y) == pytest.approx(point, abs=0.2)


def test_dots_grow_with_the_face():
    small, large = (one_face([(100, 100)], size).draw(BLACK).sum() for size in (200, 800))
    assert large > 8 * small


def test_hidden_points_and_failed_fits_are_dimmed():
    drawn = one_face([(50, 50), (150, 50)], visibility=[0.9, 0.1]).draw(BLACK)
    assert tuple(drawn[50, 50]) == PALETTE[0]
    assert 0 < drawn[50, 150, 1] < PALETTE[0][1] / 2
    assert np.array_equal(one_face([(150, 50)], confidence=0.2).draw(BLACK)[50, 150], drawn[50, 150])


def test_lines_follow_the_scheme():
    drawn = one_face([(20, 50), (180, 50), (180, 150)], lines=((0, 1),)).draw(BLACK)
    assert drawn[50, 100].any() and not drawn[100, 180].any()


def test_ids_have_a_tag_and_a_colour():
    face = one_face([(100, 100)], number=7)
    assert tuple(face.draw(BLACK)[100, 100]) == PALETTE[1]
    assert face.draw(BLACK, ids=True)[:50].any() and not face.draw(BLACK)[:50].any()


@pytest.mark.parametrize("point", [(-50, 100), (100, 900), (np.nan, 5), (1e30, 0), (-9e5, 9e5)])
def test_points_off_the_picture_draw_nothing(point):
    assert not one_face([point]).draw(BLACK).any()


def test_any_image_is_drawn_on_a_copy_in_its_order():
    face, grey = one_face([(100, 100)]), np.zeros((200, 200), np.float32)
    assert tuple(face.draw(grey)[100, 100]) == PALETTE[0]
    assert tuple(face.draw(BLACK, bgr=True)[100, 100]) == PALETTE[0][::-1]
    assert not BLACK.any()


def test_lines_are_smooth():
    arc = 100 + 100j + 80 * np.exp(1j * np.radians([0, 60, 120, 180]))
    y, x = one_face(np.c_[arc.real, arc.imag], lines=((0, 1, 2, 3),)).draw(BLACK)[..., 1].nonzero()
    assert np.abs(np.hypot(x - 100, y - 100) - 80).max() < 5  # Straight lines would be 11 inside.


def test_a_known_iris_is_a_thin_circle():
    irises = np.array([[[120.5, 90, 30], [20, 20, np.nan]]])
    drawn = replace(one_face([(190, 190)]), irises=irises).draw(BLACK)
    y, x = drawn[:180, :180, 1].nonzero()
    assert np.abs(np.hypot(x - 120.5, y - 90) - 30).max() < 2
    assert (x.mean(), y.mean()) == pytest.approx((120.5, 90), abs=0.5)


def test_no_curve_joins_two_hidden_points(astronaut):
    faces, black = facefit.align(astronaut).scaled(4), np.zeros((900, 1200, 3), np.uint8)
    hidden = replace(faces, visibility=faces.visibility * (np.arange(68) > 3))
    x, y = faces.points[0, 1:3].mean(axis=0).round().astype(int)
    between = np.s_[y - 5 : y + 6, x - 8 : x + 9]
    assert faces.draw(black)[between].any()
    assert not hidden.draw(black)[between].any()
