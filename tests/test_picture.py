import cmath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

ROWS, COLUMNS = np.indices((900, 900))


@given(st.floats(30, 400), st.floats(-3.14, 3.14), st.complex_numbers(max_magnitude=0.3), st.booleans())
def test_a_spot_lands_where_the_frame_says(size, roll, place, colour):
    frame = Similarity(cmath.rect(size, roll), 450.3 + 440.8j)
    spot = (250 * np.exp(-((abs(COLUMNS + 1j * ROWS - frame(place)) / (0.08 * size)) ** 2))).astype(np.uint8)
    crop = Picture(np.dstack([spot] * 3) if colour else spot).crop(frame, 64, 40).astype(float)
    centre = (crop * (COLUMNS + 1j * ROWS)[:64, :64]).sum() / crop.sum()
    assert centre == pytest.approx(31.5 + 31.5j + 40 * place, abs=0.1)


@pytest.mark.parametrize(("centre", "shade"), [(-1e6, 10), (1e6 + 5j, 200), (-30 + 1e6j, 10)])
def test_the_edge_repeats_without_end(centre, shade):
    pixels = np.full((20, 20, 3), 10, np.uint8)
    pixels[:, 10:] = 200
    assert np.unique(Picture(pixels).crop(Similarity(16, centre), 16, 16)).tolist() == [shade]


def test_bgr_is_the_same_picture(astronaut):
    flipped = Picture(astronaut[..., ::-1].copy(), bgr=True)
    assert np.array_equal(flipped.resize(100, 90), Picture(astronaut).resize(100, 90))


@given(st.floats(20, 400), st.floats(-3, 3))
def test_grey_pixels_and_their_colour_copy_give_the_same_crop(astronaut, size, roll):
    grey, frame = astronaut[..., 1].copy(), Similarity(size * np.exp(1j * roll), 230.3 + 140.7j)
    crops = (Picture(pixels).crop(frame, 64, 40) for pixels in (grey, np.dstack([grey] * 3)))
    assert np.array_equal(*crops)


@given(st.lists(st.tuples(st.floats(10, 300), st.complex_numbers(max_magnitude=300)), max_size=4))
def test_a_cut_does_not_depend_on_the_cuts_before_it(astronaut, places):
    picture = Picture(astronaut)
    for size, offset in places:
        frame = Similarity(size, 256 + 256j + offset)
        assert np.array_equal(picture.crop(frame, 32, 20), Picture(astronaut).crop(frame, 32, 20))
    assert np.array_equal(picture.resize(200, 200), Picture(astronaut).resize(200, 200))
