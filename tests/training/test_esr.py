from dataclasses import replace

import numpy as np
import pytest

from facefit import FacefitError
from facefit.cascade.ferns import Ferns, Probes
from facefit.descriptors.pixels import PlainPixels
from facefit.geometry.shape_model import ShapeModel
from facefit.picture import Picture

MEAN = np.array([-0.2, 0.2], np.complex64)
# One fern of one test: if it is brighter right of the second point than left of the first, move along x.
FERNS = Ferns(
    Probes(ShapeModel(MEAN, np.float32([[1, 0, 1, 0]])), np.array([0, 1]), np.complex64([-0.1, 0.1])),
    pairs=np.array([[[1, 0]]]),
    thresholds=np.float32([[0.5]]),
    moves=np.float32([[[0], [0.05]]]),
)
RAMP = np.tile(np.arange(0, 200, 5, np.uint8), (40, 1))


def view(pixels):
    return PlainPixels(40, 40, 1, 1).look(
        Picture(np.ascontiguousarray(pixels)), np.complex64([[40, 19.5 + 19.5j]])
    )


@pytest.mark.parametrize(
    ("pixels", "turn", "move"),
    [(RAMP, 1, 0.05), (RAMP[:, ::-1], 1, 0), (RAMP.T, 1, 0), (RAMP.T, 1j, 0.05j), (RAMP, 1.2, 0.06)],
)
def test_pixels_and_moves_turn_and_grow_with_the_shape(pixels, turn, move):
    shapes = turn * MEAN[None]
    np.testing.assert_allclose(FERNS(view(pixels), shapes), shapes + move, atol=1e-6)


@pytest.mark.parametrize("pixel", [-1, 2, 2**40])
def test_a_pixel_that_is_not_there_is_refused(pixel):
    with pytest.raises(FacefitError, match="not there"):
        replace(FERNS, pairs=np.array([[[pixel, 0]]]))(view(RAMP), MEAN[None])


def test_too_few_bins_are_refused():
    with pytest.raises(FacefitError, match="moves must have shape"):
        replace(FERNS, moves=FERNS.moves[:, :1])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("place", [np.nan, np.inf, 1e30])
def test_a_wild_shape_leaves_the_others_alone(place):
    shapes = np.array([[place, 0], MEAN], np.complex64)
    np.testing.assert_allclose(FERNS(view(RAMP), shapes)[1], MEAN + 0.05, atol=1e-6)
