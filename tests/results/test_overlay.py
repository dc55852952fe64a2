from functools import partial

import cv2
import numpy as np
import pytest

import facefit
from facefit.io.video.planes import BT709, Placement, Planes
from facefit.io.video.reader import read_frames
from facefit.io.video.writer import VideoWriter
from facefit.results.overlay import draw_on_planes


@pytest.mark.parametrize(
    "part", [np.s_[:300, :400], np.s_[90:190, 190:260]], ids=["inside", "over the edges"]
)
def test_drawing_on_planes_looks_like_drawing_on_rgb(astronaut, part):
    rgb = astronaut[part]
    faces = facefit.align(astronaut, measure="gaze").scaled(1, (part[1].start or 0, part[0].start or 0))
    planes, plain = Planes.from_rgb(rgb, BT709), Planes.from_rgb(rgb, BT709)
    draw_on_planes(faces, planes, Placement())
    expected = Planes.from_rgb(faces.draw(rgb, ids=True), BT709)
    assert np.abs(expected.pixels.astype(int) - plain.pixels).max() > 100
    assert np.abs(expected.pixels.astype(int) - planes.pixels).max() < 20


def test_points_follow_a_frame_that_is_fitted_into_another_size(tmp_path, astronaut):
    for name, rgb in {"1": np.zeros((256, 400, 3), np.uint8), "2": astronaut}.items():
        cv2.imwrite(tmp_path / f"{name}.png", rgb[..., ::-1] // 4)
    faces = facefit.align(astronaut)
    with VideoWriter(tmp_path / "drawn.mp4", tmp_path) as writer:
        for frame in list(read_frames(tmp_path)):
            writer.write(frame, partial(draw_on_planes, faces) if frame.number == 2 else None)
    _, drawn = read_frames(tmp_path / "drawn.mp4")
    x, y = np.rint(faces.points[0] / 2 + (72, 0)).astype(int).T
    assert np.median(drawn.picture.pixels[y, x]) > 100
