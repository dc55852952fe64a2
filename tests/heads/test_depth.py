import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import facefit
from benchmarks.measures import depth as measures
from facefit.cascade.fits import Fits
from facefit.geometry.pose import Camera, facing, rotation_of
from facefit.geometry.scheme import IBUG_68
from facefit.heads.base import Subjects

ANGLES = st.tuples(st.floats(-0.5, 0.5), st.floats(-1.2, 1.2), st.floats(-3, 3))
PLACES = st.tuples(st.floats(-300, 300), st.floats(-200, 200), st.floats(500, 3000))
CAMERA, MIRROR = Camera.of(640, 480), list(IBUG_68.mirror)


@pytest.fixture(scope="module")
def head():
    return next(head for head in facefit.load_model("default").heads if head.measure == "3d")


def project(points, camera=CAMERA):
    return camera.middle + camera.focal * (points[:, 0] + 1j * points[:, 1]) / points[:, 2]


def measure(head, shape, pose, memory=None):
    points = project(shape @ rotation_of(*pose[3:]).T + pose[:3])
    view = Rotation.from_matrix(facing(*pose[:3]).T @ rotation_of(*pose[3:])).as_euler("XYZ")
    return head(subjects(points, pose, view, memory))["points3d"][0]


def subjects(points, pose, view, memory):
    fits = Fits(np.complex64([points]), None, None, None, {})
    measured = {"pose": np.array([pose], float), "view": np.array([view])}
    return Subjects(fits, None, CAMERA, measured, None if memory is None else [memory])


@given(ANGLES)
def test_the_rotation_is_openfaces(angles):
    np.testing.assert_allclose(
        rotation_of(*angles), Rotation.from_euler("XYZ", angles).as_matrix(), atol=1e-9
    )


@given(PLACES, ANGLES)
def test_a_planted_head_is_found_and_so_is_its_mirror_image(head, place, angles):
    pose, flip = (*place, *angles), np.array([-1, 1, 1])
    shape = head.mean + np.random.default_rng(0).normal(0, 0.5, (68, 3))
    found, truth = measure(head, shape, pose), shape @ rotation_of(*angles).T + place
    assert measures.shape_error(found, truth) < 4 and found[:, 2].mean() == pytest.approx(place[2], rel=0.1)
    mirrored = measure(head, shape[MIRROR] * flip, tuple(np.array(pose) * (-1, 1, 1, 1, -1, -1)))
    np.testing.assert_allclose(mirrored[MIRROR] * flip, found, atol=0.01)


def test_a_track_keeps_its_proportions_and_still_opens_its_mouth(head):
    pose, changed, memory = (0, 0, 1000, 0, 0, 0), head.mean.copy(), {}
    changed[:17, 0] *= 1.1
    changed[[*range(55, 60), 65, 66, 67], 1] += 15
    for _ in range(30):
        before = measure(head, head.mean, pose, memory)
    tracked, alone = (measure(head, changed, pose, kept) - before for kept in (memory, None))
    assert abs(tracked[16, 0] - tracked[0, 0]) < 0.2 * abs(alone[16, 0] - alone[0, 0])
    assert tracked[57, 1] - tracked[51, 1] > 12 and abs(tracked[27:48, 2].mean()) < 10


def test_no_pose_gives_no_points(head):
    unposed = subjects(np.zeros(68), [np.nan] * 6, [np.nan] * 3, memory := {})
    assert np.isnan(head(unposed)["points3d"]).all() and not memory


@pytest.mark.parametrize(("model", "focal"), [("default", None), ("default", 2000), ("sift", None)])
def test_a_photos_points_project_onto_the_flat_ones_and_agree_with_the_pose(astronaut, model, focal):
    (face,) = facefit.align(astronaut, model=model, measure="3d", focal=focal)
    flat = project(face.points3d.astype(float), Camera.of(512, 512, focal))
    np.testing.assert_allclose(flat[17:], (face.points @ (1, 1j))[17:], atol=1e-3)
    assert np.linalg.norm(face.matrix[:3, 3] - face.pose[:3]) < 0.06 * face.pose[2]
    own = (np.c_[face.points3d, np.ones(68)] @ np.linalg.inv(face.matrix).T)[:, :3]
    assert np.abs(own[45] - own[36] - (90, 0, 0)).max() < 8 and own[:, 2].argmin() == 30
    assert np.abs(own.mean(axis=0)).max() < 0.01


@pytest.mark.parametrize("focal", [None, 300])
def test_a_near_face_projects_exactly_through_the_camera_that_is_given(astronaut, focal):
    faces = facefit.align(astronaut[50:230, 130:330], measure="3d", focal=focal)
    assert faces.pose[0, 2] < 600
    for result in (faces, faces.scaled(0.4, origin=(30, -7))):
        (face,) = result
        flat, _ = cv2.projectPoints(face.points3d, np.zeros(3), np.zeros(3), result.camera, None)
        np.testing.assert_allclose(flat[17:, 0], face.points[17:], atol=1e-3)
        assert np.array_equal(face.camera, result.camera)


def test_the_camera_is_given_without_a_face_or_a_measure_and_is_each_results_own():
    tracker, blank = facefit.Tracker(), np.zeros((480, 640), np.uint8)
    facefit.align(blank).camera[:] = 0
    for faces in (facefit.align(blank), tracker.update(blank)):
        assert faces.camera.tolist() == [[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]]


def test_a_mirrored_photo_gives_the_mirrored_head(astronaut):
    plain, mirrored = (
        facefit.align(rgb, measure="3d").points3d[0] for rgb in (astronaut, astronaut[:, ::-1])
    )
    gaps = mirrored[MIRROR] * (-1, 1, 1) - plain
    assert np.abs(gaps - gaps.mean(axis=0)).mean() < 2 and np.abs(gaps).max() < 0.04 * plain[:, 2].mean()


def test_accuracy(data, figures):
    errors = measures.shape_errors(data)
    assert errors["The mean shape"] == pytest.approx(4.0, abs=0.1)
    figures(depth_error=errors["The default lens"], long_lens_depth_error=errors["A long lens"])
