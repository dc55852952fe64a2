"""The finer stages for the eyes and the mouth, the irises, and the default model's pose."""

from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest

import facefit
from facefit.cascade.region_loops import PLAIN_LOOPS, place_crops
from facefit.cascade.regions import Refiner
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.transforms import apply
from facefit.picture import Picture
from facefit.tracking.following.regions import COMPILED_LOOPS

MODEL = facefit.load_model("default")


@pytest.fixture(scope="module")
def large(astronaut):
    return cv2.resize(astronaut[20:260, 104:344], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope="module")
def face(large):
    return facefit.align(large, min_face=100)[0]


def test_they_move_the_eyes_and_lips_and_nothing_else(large, face):
    plain = facefit.align(large, model=replace(MODEL, regions=()), min_face=100)[0]
    moved = np.linalg.norm(face.points - plain.points, axis=1)
    assert not moved[:36].any()
    assert 0 < moved[36:].min() < moved[36:].max() < 8
    assert np.isnan(plain.irises).all()


def test_an_iris_is_the_dark_disc_inside_its_eye(large, face):
    rows, columns = np.indices(large.shape[:2])
    for (x, y, radius), name in zip(face.irises, ("right_eye", "left_eye"), strict=True):
        eye = (
            cv2.fillPoly(
                np.zeros(large.shape[:2], np.uint8), [face.outline(name).round().astype(np.int32)], 1
            )
            > 0
        )
        disc = np.hypot(columns - x, rows - y) < radius
        assert 0.15 < radius / np.ptp(face.region(name)[:, 0]) < 0.3
        assert large[eye & disc].mean() < 0.7 * large[eye & ~disc].mean()


def test_an_iris_follows_its_own_pixels(large, face):
    x, y, radius = face.irises[0]
    rows, columns = np.indices(large.shape[:2], np.float32)
    pull = 4 * np.clip(1.7 - np.hypot(columns - x, rows - y) / radius / 1.4, 0, 1)
    glancing = facefit.align(cv2.remap(large, columns - pull, rows, cv2.INTER_LINEAR), min_face=100)[0]
    assert glancing.irises[:, 0] - face.irises[:, 0] == pytest.approx([4, 0], abs=1.3)


def test_a_mirror_swaps_the_eyes_and_the_angles_signs(large, face):
    other = facefit.align(large[:, ::-1], min_face=100)[0]
    flip, edge = np.array([-1, 1, 1]), np.array([large.shape[1] - 1, 0, 0])
    assert other.irises[::-1] * flip + edge == pytest.approx(face.irises, abs=1)
    assert other.points[list(IBUG_68.mirror)][36:48] * flip[:2] + edge[:2] == pytest.approx(
        face.points[36:48], abs=2
    )
    assert other.view * (1, -1, -1) == pytest.approx(face.view, abs=np.radians(3))


def test_the_view_stays_and_the_pose_turns_as_a_face_crosses_the_picture(large, face):
    wide = facefit.align(np.pad(large, ((0, 0), (700, 0), (0, 0))), min_face=100, focal=3000)[0]
    assert wide.view == pytest.approx(face.view, abs=np.radians(2))
    assert wide.pose[4] - wide.view[1] == pytest.approx(np.arctan2(wide.pose[0], wide.pose[2]), abs=0.01)


def test_eyes_behind_dark_glasses_have_no_opening_and_no_iris(large, face):
    pixels = large.copy()
    for x, y, _ in face.irises.round().astype(int).tolist():
        cv2.ellipse(pixels, (x, y + 6), (54, 36), 0, 0, 360, (14, 14, 18), cv2.FILLED)
    (hidden,) = facefit.align(pixels, min_face=100)
    assert np.isnan(hidden.eye_opening).all()
    assert np.isnan(hidden.irises).all()
    assert hidden.mouth_opening == pytest.approx(face.mouth_opening, abs=0.03)


def test_a_tiny_face_has_points_but_no_irises(astronaut):
    (tiny,) = facefit.align(cv2.resize(astronaut, (128, 128), interpolation=cv2.INTER_AREA), min_face=16)
    assert np.isnan(tiny.irises).all()


def test_tracked_irises_move_with_the_face(large, face):
    tracker = facefit.Tracker(min_face=100)
    for shift in range(0, 24, 3):
        (tracked,) = tracker.update(large[:, shift : shift + 680])
        assert tracked.irises + np.array([shift, 0, 0]) == pytest.approx(face.irises, abs=1.5)


def test_area_off_the_picture_does_not_make_a_face_the_largest(astronaut):
    whole = astronaut[:256, 96:352]
    cut = cv2.resize(whole, None, fx=1.15, fy=1.15)[20:276, :152]
    faces = facefit.align(np.hstack([whole, cut]))
    sizes = np.ptp(faces.points[:, :, 1], axis=1)
    assert len(faces) == 2
    assert faces.boxes[0, 2] < 256 < faces.boxes[1, 0]
    assert sizes[0] < sizes[1]


def test_both_eyes_share_one_stage_and_one_call_gives_what_two_do(large):
    right, left, _ = MODEL.regions
    assert right.stage is left.stage
    picture = Picture(large)
    fits = facefit.Aligner(min_face=100).finder.search(picture)
    together = MODEL.refiner.refine(picture, fits)
    for region in MODEL.regions:
        alone, own = Refiner([region], 68).refine(picture, fits), list(region.points)
        assert together.points[:, own] == pytest.approx(alone.points[:, own], abs=1e-3)


def test_the_loops_do_what_the_stage_does_both_plain_and_compiled(large):
    """OpenCV samples a map to a 32nd of a cell, which on this large face is worth a tenth of a pixel."""
    picture = Picture(large)
    fits = facefit.Aligner(min_face=100).finder.search(picture)
    for region, loops in product(MODEL.regions[::2], (PLAIN_LOOPS, COMPILED_LOOPS)):
        refined = Refiner([region], 68, loops).refine(picture, fits)
        (found,) = refined.regions.values()
        crops, own = found.views.transforms[0], list(region.points)
        expected = region.stage.fit(region.stage.descriptor.look(picture, crops), region.mean[None])
        shape, rough = apply(crops, expected.shapes[:, 0])[0], fits.points[0, own]
        blended = rough + expected.confidence * (shape[: len(own)] - rough)
        assert refined.points[0, own] == pytest.approx(blended, abs=0.15)
        assert found.extra[0, 0] == pytest.approx(shape[len(own) :] - blended.mean(), abs=0.15)
        assert found.visibility[0, 0] == pytest.approx(expected.visibility[0, len(own) :], abs=1e-4)


def test_a_region_that_spreads_more_than_usual_gets_a_wider_crop():
    crops, points = np.empty((2, 2), np.complex64), np.complex64([[-1, 1], [-10, 10]]) + 50j
    place_crops(points, np.complex64([[10j, 0]] * 2), np.array([[0, 1]]), 0.3, crops)
    np.testing.assert_allclose(crops, [(10j, 50j), (30j, 50j)], atol=1e-4)


def test_a_stage_whose_arrays_do_not_fit_is_refused():
    eye, _, mouth = MODEL.regions
    for stage in mouth.stage, replace(eye.stage, guess=None), replace(eye.stage, steps=mouth.stage.steps):
        with pytest.raises(facefit.FacefitError, match="a region's"):
            Refiner([replace(eye, stage=stage)], 68)
