import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.descriptors.pixels import PlainPixels
from facefit.descriptors.sift import Sift
from facefit.picture import Picture

SIFT, PIXELS = Sift(48, 32, 3, 2.0), PlainPixels(48, 32, 5, 1.5)
TRANSFORM = np.complex64([[32, 23.5 + 23.5j]])
POINTS = np.array([0, 0.2 - 0.1j, -0.25 + 0.2j], np.complex64)


def texture(seed, shape=(48, 48)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def plain_histograms(crop):
    """By angles, which the kernel never takes: the sine rule shares a gradient between two directions."""
    height, width = crop.shape[0] // 2 * 2, crop.shape[1] // 2 * 2
    padded = np.pad(crop.astype(float), 1, "edge")
    gradient = (padded[1:-1, 2:] - padded[1:-1, :-2] + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1]))[
        :height, :width
    ]
    gradient[:, [0, -1]] = 0
    away = np.abs(np.angle(gradient[..., None] * np.exp(-1j * np.pi / 4 * np.arange(8))))
    bins = np.abs(gradient)[..., None] * np.sin((np.pi / 4 - away).clip(0)) / np.sin(np.pi / 4)
    pooled = bins.reshape(height // 2, 2, width // 2, 2, 8).sum(axis=(1, 3))
    kernel = np.array([0.25, 0.5, 0.25])
    return cv2.sepFilter2D(pooled, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT)


@given(st.integers(0, 99), st.integers(8, 21))
def test_the_map_is_the_plain_formula(seed, side):
    crops = texture(seed, (2, side, side))
    np.testing.assert_allclose(SIFT.describe(crops)[0], list(map(plain_histograms, crops)), atol=1e-2)


def test_a_quarter_turn_turns_the_map_and_shifts_its_bins():
    crop = texture(0)
    turned = SIFT.describe(np.ascontiguousarray(np.rot90(crop))[None])[0][0]
    expected = np.roll(np.rot90(SIFT.describe(crop[None])[0][0]), -2, axis=2)
    np.testing.assert_allclose(turned[2:-2, 2:-2], expected[2:-2, 2:-2], atol=1e-2)


@pytest.mark.parametrize("descriptor", [SIFT, PIXELS])
def test_brightness_and_contrast_hardly_matter(descriptor):
    crop = texture(1)
    bright, dim = (descriptor.look(Picture(c), TRANSFORM).sample(POINTS) for c in (crop, crop // 2 + 20))
    np.testing.assert_allclose(bright, dim, atol=0.06 * np.abs(bright).max())


@pytest.mark.parametrize("descriptor", [SIFT, PIXELS])
def test_a_flat_crop_gives_zeros(descriptor):
    view = descriptor.look(Picture(np.full((48, 48), 90, np.uint8)), TRANSFORM)
    np.testing.assert_allclose(view.sample(POINTS), 0, atol=1e-4)


@pytest.mark.parametrize("descriptor", [SIFT, PIXELS])
def test_points_far_outside_read_the_edge(descriptor):
    view = descriptor.look(Picture(texture(2)), TRANSFORM)
    near, far = view.sample(np.array([5 + 5j, 900 + 900j], np.complex64))
    np.testing.assert_allclose(near, far, atol=1e-4)
