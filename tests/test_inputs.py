"""The same face gives the same points, however it is stored or framed."""

from fractions import Fraction

import cv2
import numpy as np
import pytest

import facefit


@pytest.fixture(scope="module")
def scene(astronaut):
    return astronaut[:240, 64:384]


@pytest.fixture(scope="module")
def points(scene):
    return facefit.align(scene).points[0]


def error(faces, points):
    (face,) = faces
    return np.linalg.norm(face.points - points, axis=1).mean()


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuvj420p", "yuv420p10le", "yuv444p"])
def test_a_turned_video_of_non_square_pixels(tmp_path, make_clip, scene, points, pix_fmt):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(-90)

    stored = cv2.resize(np.rot90(scene), (180, 320), interpolation=cv2.INTER_AREA)
    clip = make_clip(tmp_path / "clip.mp4", [stored] * 3, pix_fmt=pix_fmt, prepare=prepare)
    assert max(error(frame.faces, points) for frame in facefit.track(clip)) < 1


def test_a_video_that_changes_size(tmp_path, make_clip, scene, points):
    large = cv2.resize(scene, None, fx=2, fy=2)
    parts = [make_clip(tmp_path / "part.ts", [pixels] * 4).read_bytes() for pixels in (scene, large)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = list(facefit.track(tmp_path / "joined.ts"))
    assert error(frames[3].faces, points) < 1
    assert max(error(frame.faces.scaled(0.5), points) for frame in frames[4:]) < 1.5


@pytest.mark.parametrize("zoom", [1, 8])
def test_a_face_that_fills_the_picture(scene, points, zoom):
    (left, top), (right, bottom) = points.min(axis=0).astype(int), points.max(axis=0).astype(int) + 2
    faces = facefit.align(cv2.resize(scene[top:bottom, left:right], None, fx=zoom, fy=zoom))
    assert error(faces.scaled(1 / zoom), points - (left, top)) < 2


@pytest.mark.parametrize(("left", "bottom"), [(132, 240), (0, 160)])
def test_a_face_partly_off_the_picture(scene, points, left, bottom):
    (face,) = facefit.align(scene[:bottom, left:])
    off = (points[:, 0] < left - 6) | (points[:, 1] > bottom + 6)
    assert np.linalg.norm(face.points - (points - (left, 0)), axis=1)[~off].mean() < 2
    assert off.any() and (face.visibility[off] < 0.5).all()
