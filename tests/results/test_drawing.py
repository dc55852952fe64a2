import numpy as np
import pytest

from facefit import Faces
from facefit.geometry.scheme import Scheme
from facefit.results.drawing import PALETTE, draw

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
    ink = draw(BLACK, one_face([point], size))[..., 1].astype(float)
    y, x = (np.indices(ink.shape) * ink).sum(axis=(1, 2)) / ink.sum()
    assert (x, y) == pytest.approx(point, abs=0.2)


def test_dots_grow_with_the_face():
    small, large = (draw(BLACK, one_face([(100, 100)], size)).sum() for size in (200, 800))
    assert large > 8 * small


def test_hidden_points_and_failed_fits_are_dimmed():
    drawn = draw(BLACK, one_face([(50, 50), (150, 50)], visibility=[0.9, 0.1]))
    assert tuple(drawn[50, 50]) == PALETTE[0]
    assert 0 < drawn[50, 150, 1] < PALETTE[0][1] / 2
    assert np.array_equal(draw(BLACK, one_face([(150, 50)], confidence=0.2))[50, 150], drawn[50, 150])


def test_lines_follow_the_scheme():
    drawn = draw(BLACK, one_face([(20, 50), (180, 50), (180, 150)], lines=((0, 1),)))
    assert drawn[50, 100].any() and not drawn[100, 180].any()


def test_ids_have_a_tag_and_a_colour():
    face = one_face([(100, 100)], number=7)
    assert tuple(draw(BLACK, face)[100, 100]) == PALETTE[1]
    assert draw(BLACK, face, ids=True)[:50].any() and not draw(BLACK, face)[:50].any()


@pytest.mark.parametrize("point", [(-50, 100), (100, 900), (np.nan, 5), (1e30, 0), (-9e5, 9e5)])
def test_points_off_the_picture_draw_nothing(point):
    assert not draw(BLACK, one_face([point])).any()


def test_any_image_is_drawn_on_a_copy_in_its_order():
    face, grey = one_face([(100, 100)]), np.zeros((200, 200), np.float32)
    assert tuple(face.draw(grey)[100, 100]) == PALETTE[0]
    assert tuple(face.draw(BLACK, bgr=True)[100, 100]) == PALETTE[0][::-1]
    assert not BLACK.any()
