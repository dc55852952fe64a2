import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

import facefit
from facefit import Aligner, FacefitError

BOX = [177, 78, 272, 178]
# Model-labelled: the outer eye corners, the nose's tip, the mouth's corners, the chin.
LANDMARKS = {36: (194, 101), 45: (256, 104), 30: (225, 127), 48: (201, 140), 54: (246, 142), 8: (221, 177)}


def error(points, expected):
    return np.linalg.norm(points - expected, axis=-1).mean()


@pytest.fixture(scope="module")
def points(astronaut):
    return facefit.align(astronaut).points[0]


@pytest.mark.parametrize("model", ["default", "sift"])
def test_the_astronaut(model):
    faces = facefit.align(facefit.example_photo(), model=model)
    assert faces.points.shape == (1, 68, 2)
    assert error(faces.points[0, list(LANDMARKS)], list(LANDMARKS.values())) < 2.5
    assert faces.confidence[0] > 0.9
    assert faces.visibility[0, 27:].min() > 0.5
    x, y, z, *angles = faces.pose[0]
    assert angles == pytest.approx([-y / z, x / z, 0], abs=0.15)  # She faces the lens.


@pytest.mark.parametrize("model", ["default", "sift"])
@pytest.mark.parametrize("box", [BOX, [175, 55, 274, 182], [165, 66, 285, 186], [185, 88, 264, 168]])
def test_boxes_in_any_detectors_style(astronaut, points, model, box):
    assert error(facefit.align(astronaut, [box], model=model).points[0], points) < 2.2


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize("boxed", [False, True])
def test_rolled_photos(astronaut, points, quarters, boxed):
    for _ in range(quarters):
        points = np.c_[points[:, 1], 511 - points[:, 0]]
    boxes = [[*points.min(axis=0), *points.max(axis=0)]] if boxed else None
    assert error(facefit.align(np.rot90(astronaut, quarters), boxes).points[0], points) < 1


def test_the_top_left_pixels_centre_is_the_origin(astronaut, points):
    large = facefit.align(cv2.resize(astronaut, None, fx=4, fy=4), min_face=128).points[0]
    assert ((large + 0.5) / 4 - 0.5 - points).mean(axis=0) == pytest.approx([0, 0], abs=0.3)


def test_faces_come_largest_first_and_min_face_drops_small_ones(astronaut):
    scene = astronaut.copy()
    scene[384:, :128] = cv2.resize(astronaut[:300, 74:374], (128, 128), interpolation=cv2.INTER_AREA)
    faces = facefit.align(scene)
    assert (faces.boxes[:, 1] > 384).tolist() == [False, True]
    assert faces.ids.tolist() == [0, 1]
    assert len(facefit.align(scene, min_face=90)) == 1


def test_covered_points_are_not_visible(astronaut):
    covered = astronaut.copy()
    covered[135:230, 160:290] = astronaut[300:395, 20:150]
    visibility = facefit.align(covered).visibility[0]
    assert visibility[48:].mean() < 0.3 < 0.8 < visibility[36:48].mean()


@pytest.mark.parametrize("model", ["default", "sift"])
@pytest.mark.parametrize(
    "box", [[20, 380, 120, 480], [0, 0, 1, 1], [-1e6, -1e6, 1e6, 1e6], [9e5, 9e5, 1e6, 1e6]]
)
def test_a_box_with_no_face_gets_a_doubted_fit(astronaut, model, box):
    faces = facefit.align(astronaut, [box, BOX], model=model)
    assert (faces.confidence >= 0.5).tolist() == [False, True]
    assert np.isfinite(faces.points).all()


def test_no_face_and_no_boxes_give_empty_arrays(astronaut):
    for faces in (facefit.align(astronaut[256:]), facefit.align(astronaut, [])):
        assert (faces.points.shape, faces.pose.shape, faces.boxes.shape) == ((0, 68, 2), (0, 6), (0, 4))


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[1, 2, 3]], r"shape \(n, 4\), not \(1, 3\)"),
        ([[0, 0, np.nan, 9]], "finite"),
        ([[0, 0, 1e30, 9]], "within 1,000,000"),
        ([[50, 50, 40, 90]], "empty"),
        ([[0.2, 0.2, 0.6, 0.7]], "in pixels"),
        ("face", "must be numbers"),
        ([BOX] * 10_001, "limit of 10,000"),
    ],
)
def test_bad_boxes(astronaut, boxes, message):
    with pytest.raises(FacefitError, match=message):
        facefit.align(astronaut, boxes)


@pytest.mark.parametrize(
    ("option", "value"), [("threads", 0), ("min_face", 2), ("min_face", np.nan), ("focal", 0)]
)
def test_bad_options(option, value):
    with pytest.raises(FacefitError, match=option):
        Aligner(**{option: value})


@pytest.mark.parametrize("model", ["default", "sift"])
def test_a_face_gets_the_same_values_alone_as_among_many(astronaut, model):
    """One box needs a second pass, one is too small for the regions, and together they fill two batches."""
    scene = astronaut.copy()
    scene[384:, :128] = cv2.resize(astronaut, (128, 128), interpolation=cv2.INTER_AREA)
    aligner, boxes = Aligner(model, measure="all"), [BOX, [160, 60, 270, 190], [44, 403, 68, 428]]
    together = aligner(scene, 12 * boxes)
    for row, box in enumerate(boxes):
        alone = aligner(scene, [box]).to_pandas().drop(columns="face_id")
        among = together[[33 + row]].to_pandas().drop(columns="face_id")
        np.testing.assert_array_equal(together.points[33 + row], aligner(scene, [box]).points[0])
        np.testing.assert_allclose(among.astype(float), alone.astype(float), rtol=2e-3, atol=0.1)


def test_threads_change_nothing(astronaut, points):
    assert np.array_equal(Aligner(threads=2)(astronaut).points[0], points)


def test_aligning_loads_nothing_slow_and_leaves_no_trace(tmp_path):
    program = "import facefit, sys; facefit.align(facefit.example_photo()); print(*sys.modules)"
    dropped = ("CI", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME")
    environment = {key: value for key, value in os.environ.items() if key not in dropped} | {
        "HOME": str(tmp_path)
    }
    modules = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).split()
    assert {"numba", "av", "torch", "pandas", "facefit.geometry.mesh"}.isdisjoint(modules)
    assert list(tmp_path.iterdir()) == []
