import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.geometry.pose import Camera, pose_of
from facefit.training.pose import FACE_MILLIMETRES, learn_rigid_pose

# A planted head, in millimetres: pairs of eye corners, brows and mouth corners; bridge, nose tip and chin.
_SIDE = np.array([[45, -30, 15], [16, -30, 8], [30, -48, 0], [26, 35, 8]])
_MIDDLE = [[0, -32, -8], [0, 5, -30], [0, 70, 4]]
HEAD = np.vstack([_SIDE * (-1, 1, 1), _SIDE, _MIDDLE]).astype(float)
HEAD -= HEAD.mean(axis=0)
_EDGE = np.linspace([75, -30, 45], [65, 40, 35], 6)
MIRROR = (4, 5, 6, 7, 0, 1, 2, 3, 8, 9, 10)


def rotation(pitch, yaw, roll):
    x, y, z = (cv2.Rodrigues(vector)[0] for vector in np.diag([pitch, yaw, roll]).astype(float))
    return x @ y @ z


def photographs(head=HEAD, n=400, yaw=0.35, noise=0.7):
    """Shapes in face coordinates, from afar."""
    rng = np.random.default_rng(0)
    turned = [head @ rotation(*angles).T for angles in rng.normal(0, (0.12, yaw, 0.1), (n, 3))]
    seen = (np.array(turned) + rng.normal(0, noise, (n, *head.shape))) / FACE_MILLIMETRES
    return seen[..., 0] + 1j * seen[..., 1]


def project(points, pose, focal):
    x, y, z = (points @ rotation(*pose[3:]).T + pose[:3]).T
    return (focal * (x + 1j * y) / z + complex(639, 479) / 2)[None]


def measure(head, shapes, focal=None):
    return np.array(
        [pose_of((shape @ head.solver).tolist(), Camera.of(640, 480, focal)).pose for shape in shapes]
    )


@pytest.fixture(scope="module")
def head():
    return learn_rigid_pose(photographs(), MIRROR)


def test_a_planted_head_is_recovered_with_its_depth(head):
    np.testing.assert_allclose(head.points, HEAD, atol=4)


@given(
    st.tuples(st.floats(-0.6, 0.6), st.floats(-0.45, 0.45), st.floats(600, 3000)),
    st.tuples(st.floats(-0.5, 0.5), st.floats(-0.7, 0.7), st.floats(-3, 3)),
    st.sampled_from([None, 1200]),
)
def test_a_planted_pose_is_recovered_anywhere_in_the_picture(head, place, angles, focal):
    across, down, distance = place
    pose = np.array([across * distance, down * distance, distance, *angles])
    (found,) = measure(head, project(head.points, pose, focal or 500), focal)
    np.testing.assert_allclose(found[:3], pose[:3], atol=0.02 * distance)
    np.testing.assert_allclose(found[3:], pose[3:], atol=np.radians(3))


@given(st.floats(-0.6, 0.6), st.floats(-0.45, 0.45), st.tuples(*[st.floats(-1.4, 1.4)] * 3))
def test_the_view_is_the_same_wherever_the_head_lies(across, down, angles):
    sight = np.array([across, down, 1]) / np.linalg.norm([across, down, 1])
    axis = np.cross([0, 0, 1], sight)
    towards = cv2.Rodrigues(axis / np.sinc(np.arccos(sight[2]) / np.pi))[0]
    x, y, z = (np.vstack([(towards @ rotation(*angles)).T, np.zeros(3)]) + 900 * sight).T
    images = 500 * (x + 1j * y) / z
    found = pose_of([*(images[:3] - images[3]), images[3]], Camera(0, 500))
    np.testing.assert_allclose(rotation(*found.view), rotation(*angles), atol=0.005)


@pytest.mark.parametrize(("axis", "point", "move"), [(0, 9, 1j), (1, 9, -1), (2, 4, 1j)])
def test_signs_are_openfaces(head, axis, point, move):
    """Positive: the nose goes down; the nose goes to the picture's left; the picture's right eye drops."""
    ahead = np.array([0, 0, 900, 0, 0, 0.0])
    before, after = (project(head.points, ahead + turn * np.eye(6)[3 + axis], 500) for turn in (0, 0.3))
    assert ((after - before)[0, point] / move).real > 3
    assert measure(head, after)[0, 3 + axis] == pytest.approx(0.3, abs=np.radians(2))


def test_points_that_stray_hardly_move_the_pose():
    shapes = photographs()
    shapes[:, 10] += 1j * np.random.default_rng(1).normal(0, 0.08, len(shapes))  # The jaw drops.
    head = learn_rigid_pose(shapes, MIRROR)
    closed = project(HEAD, np.array([0, 0, 500, 0, 0, 0.0]), 500)
    opened = closed + 20j * (np.arange(len(HEAD)) == 10)
    change = measure(head, opened) - measure(head, closed)
    assert np.abs(change[0, 3:]).max() < np.radians(2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("shapes", "mirror"),
    [
        (photographs(), ()),
        (photographs(n=5), MIRROR),
        (photographs(yaw=0), MIRROR),
        (photographs(HEAD * (1, 1, 0)), MIRROR),
        (photographs(noise=0)[:1].repeat(50, axis=0), MIRROR),
        (photographs()[:, [0, 4]], (1, 0)),
        (photographs()[:, [0, 4, 9]], (1, 0, 2)),
        (photographs()[:, 8:], (0, 1, 2)),
        (
            photographs(np.vstack([HEAD, _EDGE * (-1, 1, 1), _EDGE])),
            (*MIRROR, *range(17, 23), *range(11, 17)),
        ),
    ],
    ids=["lopsided", "few", "never turned", "flat", "all alike", "2 points", "3 points", "a line", "outline"],
)
def test_no_head_where_none_can_be_trusted(shapes, mirror):
    assert learn_rigid_pose(shapes, mirror) is None


def test_a_collapsed_fit_has_no_pose(head):
    assert np.isnan(measure(head, np.zeros((1, 11), np.complex64))).all()


def test_the_usual_lens_is_openfaces():
    assert (Camera.of(640, 480).focal, Camera.of(1920, 1080).focal) == (500, 1312.5)
