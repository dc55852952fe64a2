"""The same face gives the same points, however it is stored or framed."""

import io
from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image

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


@pytest.mark.parametrize("ending", ["png", "bmp", "tif", "webp", "gif"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("zoom", [1, 5])
def test_a_file_gives_the_points_of_its_pixels(tmp_path, scene, ending, mode, zoom):
    path = tmp_path / f"photo.{ending}"
    Image.fromarray(cv2.resize(scene, None, fx=zoom, fy=zoom)).convert(mode).save(path)
    points = facefit.align(path).points
    with Image.open(path) as image:
        assert np.array_equal(facefit.align(image).points, points)
        rgb = np.asarray(image if image.mode == "L" else image.convert("RGB"))
    assert len(points) == 1
    assert np.array_equal(facefit.align(rgb).points, points)


def test_a_jpeg_gives_the_points_of_its_brightness():
    path = facefit.example_photo()
    points = facefit.align(path).points
    assert np.array_equal(facefit.align(cv2.imread(path, cv2.IMREAD_GRAYSCALE)).points, points)
    assert error(facefit.align(cv2.imread(path), bgr=True), points[0]) < 0.3


@pytest.mark.parametrize("holder", [bytes, io.BytesIO])
def test_an_upload_serves_wherever_a_path_does(holder):
    path = facefit.example_photo()
    upload = holder(path.read_bytes())
    faces = facefit.align(upload)
    assert np.array_equal(faces.points, facefit.align(path).points)
    assert np.array_equal(faces.draw(upload), faces.draw(path))
    assert np.array_equal(faces.crops(upload), faces.crops(path))
    assert np.array_equal(facefit.Tracker().update(upload).points, facefit.Tracker().update(path).points)


@pytest.mark.parametrize("first", ["tff", "bff"])
def test_interlaced_video_is_as_steady_on_a_pan(tmp_path, make_clip, astronaut, first):
    def panned(time):
        return np.roll(astronaut[:240], round(12 * time), axis=1)

    later = np.arange(240)[:, None, None] % 2 == (first == "tff")
    woven = [np.where(later, panned(i + 0.5), panned(i)) for i in range(16)]
    options = {"x264-params": f"{first}=1"}
    clip = make_clip(tmp_path / "clip.ts", woven, options=options)
    tracked = np.array([f.faces.points[0] - (12 * i, 0) for i, f in enumerate(facefit.track(clip))])[4:]
    assert np.linalg.norm(tracked - tracked.mean(axis=0), axis=2).mean() < 0.15
    assert np.linalg.norm(tracked - facefit.align(panned(0)).points, axis=2).mean() < 1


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
