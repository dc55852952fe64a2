"""The detector's gate."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.detector import Detector
from facefit.gate import cover, run_packed
from facefit.model import default_detector
from facefit.picture import Picture
from facefit.pyramid import GRID

SEEDS = st.integers(0, 999)


@given(SEEDS, st.sampled_from([GRID, 2 * GRID]), st.floats(0, 0.3))
def test_the_boxes_hold_each_chosen_cell_with_its_margin(seed, margin, share):
    rng = np.random.default_rng(seed)
    chosen = rng.random(rng.integers(1, 30, 2)) < share**2
    size = GRID * np.array(chosen.shape[::-1])
    boxes = np.reshape(cover(chosen, margin), (-1, 2, 2))
    assert (boxes >= 0).all() and (boxes <= size).all() and not (np.diff(boxes, axis=1) % GRID).any()
    assert np.diff(boxes, axis=1).prod(axis=2).sum() <= size.prod()
    for corner in GRID * np.argwhere(chosen.T):
        low, high = np.maximum(corner - margin, 0), np.minimum(corner + GRID + margin, size)
        assert ((boxes[:, 0] <= low) & (boxes[:, 1] >= high)).all(axis=1).any()


@given(SEEDS)
def test_packed_patches_get_their_own_cells_back(seed):
    def network(grey, threads):
        return {"cells": grey[::8, ::8, None]}

    rng = np.random.default_rng(seed)
    patches = [rng.integers(0, 256, GRID * rng.integers(1, 9, 2), np.uint8) for _ in range(seed % 12)]
    for patch, cells in zip(patches, run_packed(network, patches), strict=True):
        np.testing.assert_array_equal(cells[..., 0], patch[::8, ::8])


@pytest.mark.parametrize("gain", [1, 0.15])
def test_the_gate_spares_most_of_a_large_photo_and_keeps_its_small_faces(astronaut, gain):
    grey = cv2.resize(astronaut[..., 1], (2400, 2400), interpolation=cv2.INTER_CUBIC)
    for n, side in enumerate((96, 128, 200)):
        head = cv2.resize(astronaut[:256, 96:352, 1], (side, side), interpolation=cv2.INTER_AREA)
        grey[2100 : 2100 + side, 700 * n + 33 :][:, :side] = head
    picture, gated = Picture(np.uint8(gain * grey)), default_detector()
    detectors = gated, Detector(gated.network)
    scanned, whole = (sum(part.pixels.size for part in one.windows(picture, 32)) for one in detectors)
    assert scanned < 0.2 * whole
    ours, all_of_them = (sorted(p.frame.shift.real for p in one(picture, 32, 0.8)) for one in detectors)
    assert len(ours) == 4 and ours == pytest.approx(all_of_them, abs=10)
