from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import facefit
from facefit.geometry.scheme import Scheme
from facefit.geometry.similarity import Similarity
from facefit.results.crops import cut_crop

ARCFACE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)


@pytest.fixture(scope="module")
def faces(astronaut):
    return facefit.align(astronaut)


def five(points):
    return np.array([points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[30, 48, 54]]])


def placed(faces, image, *arguments, **options):
    (crop,), (matrix,) = faces.crops(image, *arguments, return_transforms=True, **options)
    return crop, faces.points[0] @ matrix[:, :2].T + matrix[:, 2]


@pytest.mark.parametrize(
    ("size", "places"), [(112, ARCFACE), (224, 2 * ARCFACE), (256, 2 * ARCFACE + (16, 0))]
)
def test_arcface_is_insightfaces_warp(faces, astronaut, size, places):
    matrix, _ = cv2.estimateAffinePartial2D(five(faces.points[0]), places, ransacReprojThreshold=1e3)
    expected = cv2.warpAffine(astronaut, matrix, (size, size))
    crops, transforms = faces.crops(astronaut, size, template="arcface", return_transforms=True)
    np.testing.assert_allclose(transforms[0], matrix, atol=0.01)
    assert np.abs(crops[0] - expected.astype(int)).mean() < 2.5
    assert np.abs(faces.crops(astronaut, size, template=places) - crops.astype(int)).mean() < 0.05


def test_ffhq_is_nvidias_square(faces, astronaut):
    right, left, _, *corners = five(faces.points[0])
    across, down = left - right, np.mean(corners, axis=0) - (left + right) / 2
    x = across + np.array([down[1], -down[0]])
    x *= max(2 * np.hypot(*across), 1.8 * np.hypot(*down)) / np.hypot(*x)
    y, centre = np.array([-x[1], x[0]]), (left + right) / 2 + 0.1 * down + 0.5
    corners = np.ravel([centre - x - y, centre - x + y, centre + x + y, centre + x - y])
    expected = Image.fromarray(astronaut).transform((1024, 1024), Image.QUAD, corners, Image.BILINEAR)
    assert np.abs(faces.crops(astronaut, template="ffhq")[0] - np.array(expected, int)).mean() < 1


def test_the_mouth_is_centred_at_the_scale_of_the_eyes(faces, astronaut):
    crop, points = placed(faces, astronaut, template="mouth")
    assert crop.shape == (96, 96, 3) and points[48:].mean(axis=0) == pytest.approx(47.5, abs=1e-3)
    assert points[45] - points[36] == pytest.approx((74, 0), abs=6)


def test_own_places_in_any_form_and_a_margin(faces, astronaut):
    places, array = {36: (20, 50), 45: (70, 40)}, np.full((68, 2), np.nan)
    array[[36, 45]] = list(places.values())
    crop, points = placed(faces, astronaut, (96, 112), template=places)
    np.testing.assert_allclose(points[[36, 45]], array[[36, 45]], atol=1e-3)
    assert crop.shape == (112, 96, 3) and np.array_equal(
        faces.crops(astronaut, (96, 112), template=array)[0], crop
    )
    _, wider = placed(faces, astronaut, (96, 112), 0.5, template=places)
    np.testing.assert_allclose(wider - (47.5, 55.5), (points - (47.5, 55.5)) / 2, atol=1e-3)
    assert faces[:0].crops(astronaut, template="mouth", return_transforms=True)[1].shape == (0, 2, 3)


@given(st.floats(2, 30), st.floats(-3, 3), st.integers(1, 2))
def test_shrinking_neither_aliases_nor_shifts(step, angle, period):
    y, x = np.indices((1000, 1000))
    planes = (x + y) % 2 * 255, (x // period % 2 * 255) * (step > 4 * period), (x + y).clip(872, 1127) - 872
    cut = Similarity(step * np.exp(1j * angle), 500 + 500j)
    crop = cut_crop(np.dstack(planes).astype(np.uint8), cut, 15, 15).astype(float)
    assert crop[..., :2].std(axis=(0, 1)).max() < 25 and abs(crop[7, 7, 2] - 128) <= 1


def test_padding():
    stripes = np.dstack([np.tile(np.uint8([100, 200]), (100, 50))] * 3)
    black, edge, reflect, blur = (
        cut_crop(stripes, Similarity(1, 99.5 + 49.5j), 100, 100, padding)[50, :, 0]
        for padding in ("black", "edge", "reflect", "blur")
    )
    assert all(np.array_equal(row[:50], stripes[0, 50:, 0]) for row in (black, edge, reflect, blur))
    assert [set(row[60:].tolist()) for row in (black, edge, reflect)] == [{0}, {200}, {100, 200}]
    assert np.abs(blur[60:] - 150.0).max() < 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "facenet"}, "choose from arcface"),
        ({"template": ARCFACE / 112}, "in the crop's pixels"),
        ({"template": {}}, "a template"),
        ({"template": {68: (0, 0), 1: (9, 9)}}, "points 0 to 67"),
        ({"template": ARCFACE[:3]}, r"\(68, 2\) or \(5, 2\)"),
        ({"template": ARCFACE.T}, "an array of x, y"),
        ({"template": "ffhq", "size": (64, 32)}, "one number"),
        ({"padding": "wrap"}, "padding must be"),
    ],
)
def test_bad_options_are_refused(faces, astronaut, options, message):
    with pytest.raises(facefit.FacefitError, match=message):
        faces.crops(astronaut, **options)


def test_named_templates_need_the_68_points(faces, astronaut):
    with pytest.raises(facefit.FacefitError, match="needs 300-W's 68 points"):
        replace(faces, scheme=Scheme("other", 68)).crops(astronaut, template="mouth")


@pytest.mark.parametrize("padding", ["black", "edge", "reflect", "blur"])
@pytest.mark.parametrize("centre", [600 + 500j, 30 + 700j, 1190 + 995j, -200 + 500j])
def test_a_large_face_is_cut_as_from_the_whole_picture_shrunk(padding, centre):
    pixels = np.random.default_rng(0).integers(0, 256, (1000, 1200, 3), np.uint8)
    cut, quartered = Similarity(6 + 6j, centre), cv2.resize(pixels, (300, 250), interpolation=cv2.INTER_AREA)
    expected = cut_crop(quartered, Similarity(0.25, -0.375 - 0.375j).after(cut), 40, 24, padding)
    np.testing.assert_allclose(cut_crop(pixels, cut, 40, 24, padding), expected, atol=1)
