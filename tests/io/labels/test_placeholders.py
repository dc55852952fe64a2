import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facefit import FacefitError
from facefit.io.labels import read_labels

FORMATS = ["pts", "ljson", "json", "xml", "csv"]
FACE = np.array([[0, 0], [12, 1], [6, 7], [1, 13], [11, 14]], float)


@pytest.fixture
def read(write):
    """Writes shapes just as they are, each for a photo of its own, and gives back their points as written."""

    def content(kind, photo, shape):
        if kind == "pts":
            return "\n".join(f"{x} {y}" for x, y in shape)
        if kind == "ljson":
            return json.dumps({"landmarks": {"points": shape[:, ::-1].tolist()}})
        if kind == "json":
            annotation = {"image_id": 1, "keypoints": [value for x, y in shape for value in (x, y, 2)]}
            return {"images": [{"id": 1, "file_name": photo}], "annotations": [annotation]}
        if kind == "xml":
            parts = "".join(f"<part name='{i}' x='{x}' y='{y}'/>" for i, (x, y) in enumerate(shape))
            box = f"<box top='0' left='0' width='9' height='9'>{parts}</box>"
            return f"<dataset><images><image file='{photo}'>{box}</image></images></dataset>"
        return ",".join(f"x_{i},y_{i}" for i in range(len(shape))) + "\n" + ",".join(map(str, shape.ravel()))

    def read(kind, shapes):
        photos = [write(f"{i}.png").name for i in range(len(shapes))]
        files = [write(f"{i}.{kind}", content(kind, photos[i], shape)) for i, shape in enumerate(shapes)]
        return np.array([label.points for label in read_labels(files)]) + (kind == "pts")

    return read


def faces(*corners):
    return np.array([FACE + corner for corner in corners])


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("placeholder", [0, -1, -999])
def test_placeholders_are_unlabelled_even_in_a_close_crop(kind, placeholder, read):
    shapes = faces((2, 3), (2, 3), (30, 20), (20, 9))
    shapes[0, 2] = shapes[1, :2] = shapes[2, 0] = np.nan
    np.testing.assert_array_equal(read(kind, np.nan_to_num(shapes, nan=placeholder)), shapes)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("corner", [0, 1, -3])
def test_a_true_point_at_the_corner_is_kept(kind, corner, read):
    shapes = faces((corner, corner), (30, 20))
    np.testing.assert_array_equal(read(kind, shapes), shapes)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_point_that_no_label_has_is_missing_if_far_from_the_face(kind, read):
    shapes = faces((30, 20), (40, 25))
    shapes[:, 3] = np.nan
    np.testing.assert_array_equal(read(kind, np.nan_to_num(shapes, nan=kind == "pts")), shapes)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_point_that_could_be_either_is_named(kind, read):
    with pytest.raises(FacefitError, match=rf"0\.{kind}.*: point 0 .* is at the first pixel.* -1, -1"):
        read(kind, faces((0, 0)) + (kind == "pts"))


def test_a_point_that_varies_much_may_lie_further_off(read):
    shapes = faces((-9, -7), (20, 9), (20, 9), (20, 9))
    shapes[:, 2, 0] += (3, -4, 0, 4)
    assert shapes[0, 2].tolist() == [0, 0]
    np.testing.assert_array_equal(read("csv", shapes), shapes)


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_a_face_of_nothing_but_zeros_is_passed_over(kind, read):
    np.testing.assert_array_equal(read(kind, [FACE * 0, FACE + 5]), [FACE + 5])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.floats(-3, 3), st.floats(0.5, 1.4), st.integers(0, 4))
def test_the_choice_holds_at_any_roll_and_size(read, roll, scale, index):
    turned = (FACE @ (1, 1j) * scale * np.exp(1j * roll))[:, None].view(float)
    shapes = np.array([turned - turned[index], turned - turned[index] + (25, 22), FACE + 9])
    shapes[1, index] = np.nan
    np.testing.assert_allclose(read("csv", np.nan_to_num(shapes)), shapes, atol=1e-4)
