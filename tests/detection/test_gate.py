"""The detector's gate, and how what it passes is scanned."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.detection import gate
from facefit.detection.detector import Detector
from facefit.detection.patches import cover, pack
from facefit.detection.pyramid import GRID, Pyramid
from facefit.model import default_detector
from facefit.picture import Picture

SEEDS = st.integers(0, 999)


@given(SEEDS, st.floats(0, 1))
def test_the_boxes_hold_each_chosen_cell_with_its_neighbours(seed, share):
    rng = np.random.default_rng(seed)
    chosen = rng.random(rng.integers(1, 70, 2)) < share**4
    size = GRID * np.array(chosen.shape[::-1])
    boxes = np.reshape(cover(chosen), (-1, 2, 2))
    sides = np.diff(boxes, axis=1)
    assert (boxes >= 0).all() and (boxes <= size).all() and not (sides % GRID).any() and (sides <= 800).all()
    for corner in GRID * np.argwhere(chosen.T):
        low, high = np.maximum(corner - GRID, 0), np.minimum(corner + 2 * GRID, size)
        assert ((boxes[:, 0] <= low) & (boxes[:, 1] >= high)).all(axis=1).any()


def test_a_long_diagonal_is_cut_into_boxes_of_little_area():
    assert sum(box.width * box.height for box in cover(np.eye(32, dtype=bool))) < 0.35 * (32 * GRID) ** 2


@given(SEEDS)
def test_strips_hold_every_box_and_share_calls(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (30 * GRID, 40 * GRID), np.uint8)
    boxes = cover(rng.random((30, 40)) < 0.03)
    strips = list(pack(image, boxes))
    assert sorted(box for strip in strips for box in strip.boxes) == sorted(boxes)
    assert len(strips) < len(boxes) / 2
    for strip in strips:
        for box, left in zip(strip.boxes, strip.lefts, strict=True):
            patch = strip.pixels[: box.height, left : left + box.width]
            np.testing.assert_array_equal(patch, image[box.top : box.bottom, box.left : box.right])


def test_a_small_picture_is_scanned_whole(astronaut):
    pyramid = Pyramid(Picture(astronaut), 200, 200, 36)
    assert [box.width for box in default_detector().boxes_to_scan(pyramid)] == [208, 112, 64, 32]


def test_bands_pass_what_one_call_does(astronaut, monkeypatch):
    image, network = np.tile(astronaut[..., 1], (3, 1)), default_detector().gate
    whole = gate.passing_cells(image, network)
    monkeypatch.setattr(gate, "_BAND_PIXELS", 1)
    assert (gate.passing_cells(image, network) != whole).sum() <= 0.1 * whole.sum()


@pytest.mark.parametrize("gain", [1, 0.15])
def test_the_gate_spares_most_of_a_large_photo_and_keeps_its_small_faces(astronaut, gain):
    grey = cv2.resize(astronaut[..., 1], (2400, 2400), interpolation=cv2.INTER_CUBIC)
    for n, side in enumerate((96, 128, 200)):
        head = cv2.resize(astronaut[:256, 96:352, 1], (side, side), interpolation=cv2.INTER_AREA)
        grey[2100 : 2100 + side, 700 * n + 33 :][:, :side] = head
    picture, gated = Picture(np.uint8(gain * grey)), default_detector()
    boxes = gated.boxes_to_scan(Pyramid(picture, 1800, 1800, 36))
    assert sum(box.width * box.height for box in boxes) < 0.25 * 1800**2 * 4 / 3
    detectors = gated, Detector(gated.network)
    ours, all_of_them = (sorted(one(picture, 32, 0.8).transforms[:, 1].real) for one in detectors)
    assert len(ours) == 4 and ours == pytest.approx(all_of_them, abs=10)
