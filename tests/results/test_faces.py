import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit import FacefitError, Faces
from facefit.arrays import to_pairs, to_points
from facefit.geometry.scheme import IBUG_68, Scheme


@pytest.fixture(scope="module")
def faces():
    """Three faces of random points, 100 pixels wide and side by side."""
    points = np.random.default_rng(0).uniform(10, 90, (3, 68, 2)) + np.array(
        [[[0, 0]], [[100, 0]], [[200, 0]]]
    )
    return Faces(
        points=points.astype(np.float32),
        confidence=np.array([0.9, 0.6, 0.99]),
        visibility=np.ones((3, 68)),
        boxes=np.array([[x, 0, x + 100, 100] for x in (0.0, 100, 200)]),
        pose=np.tile([0, 0, 500, *np.radians([10, -20, 0])], (3, 1)),
        ids=np.array([4, 7, 9]),
        scheme=IBUG_68,
    )


def decode(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def test_indexing_and_looping(faces):
    assert [face.id for face in faces] == [4, 7, 9]
    assert np.array_equal(faces[-1].points, faces.points[2])
    assert faces[faces.confidence.argmin()].confidence == 0.6
    assert faces[faces.confidence > 0.8].ids.tolist() == [4, 9]
    assert faces[[2, 0]].ids.tolist() == [9, 4]
    assert not faces[:0]
    with pytest.raises(IndexError, match="no face 0: 0 were found"):
        faces[:0][0]


def test_regions_are_the_persons_own(astronaut):
    faces = facefit.align(astronaut)
    assert faces.region("left_eye").shape == (1, 6, 2)
    assert faces[0].region("left_eye").mean(axis=0) == pytest.approx((247, 103), abs=3)
    assert faces[0].region("right_eye").mean(axis=0) == pytest.approx((204, 101), abs=3)
    with pytest.raises(FacefitError, match=r"no region 'ear'.* left_eye"):
        faces.region("ear")


@given(angle=st.floats(-3.2, 3.2), scale=st.floats(1, 50), gap=st.floats(0, 3))
def test_openings_are_height_over_width_at_any_pose(faces, angle, scale, gap):
    shape = to_points(faces.points[0]).copy()
    shape[36:42] = [0, 1 - 1j, 3 - 0.5j, 4, 3 + 0.5j, 1 + 1j]
    shape[42:48] = [0, 1, 3, 4, 3, 1]
    shape[60:68] = [0, 1, 2, 3, 5, 3 + gap * 1j, 2 + gap * 1j, 1 + gap * 1j]
    posed = replace(faces[:1], points=to_pairs(shape[None] * scale * np.exp(1j * angle) + 9))
    assert posed.eye_opening[0] == pytest.approx([1.5 / 4, 0], abs=1e-4)
    assert posed[0].mouth_opening == pytest.approx(gap / 5, abs=1e-4)
    assert (posed[:0].eye_opening.shape, posed[:0].mouth_opening.shape) == ((0, 2), (0,))


def test_what_is_hidden_has_no_opening(faces):
    visibility = np.ones((3, 68))
    visibility[0, 36:40] = visibility[1, 60:68] = 0.2
    visibility[2, 42:45] = 0  # Half of an eye is enough.
    covered = replace(faces, visibility=visibility)
    hidden = np.array([[1, 0, 0], [0, 0, 1], [0, 0, 0]], bool)
    assert np.array_equal(covered.openings, np.where(hidden, np.nan, faces.openings), equal_nan=True)
    assert np.isnan(covered[0].eye_opening).tolist() == [True, False] and np.isnan(covered[1].mouth_opening)
    assert np.array_equal(covered.to_pandas().filter(like="_opening").isna(), hidden)


def test_irises_and_view_are_unknown_unless_given(faces):
    assert (faces.irises.shape, faces[0].view.shape) == ((3, 2, 3), (3,))
    assert np.isnan(faces.irises).all() and np.isnan(faces.view).all()
    with pytest.raises(FacefitError, match=r"irises must have shape \(3, 2, 3\), not \(3, 6\)"):
        replace(faces, irises=np.zeros((3, 6)))


def test_an_iris_moves_as_a_point_and_its_radius_as_a_length(faces):
    irises = np.dstack([faces.points[:, :2], np.full((3, 2), 4)])
    scaled = replace(faces, irises=irises, view=faces.pose[:, 3:]).scaled(3, origin=(20, 10))
    assert np.allclose(scaled.irises, np.dstack([scaled.points[:, :2], np.full((3, 2), 12)]))
    assert np.array_equal(scaled.view, faces.pose[:, 3:])


def test_another_scheme_has_no_openings(faces):
    other = replace(faces, scheme=Scheme("other", 68))
    assert other.openings.shape == (3, 0)
    with pytest.raises(FacefitError, match="do not give mouth_opening"):
        _ = other.mouth_opening


@pytest.mark.parametrize(("angle", "scale"), [(30, 1), (-100, 0.9), (180, 3)])
def test_crops_do_not_change_with_roll_or_size(astronaut, angle, scale):
    photo = cv2.GaussianBlur(astronaut, None, 1.5)
    upright = facefit.align(astronaut)
    move = cv2.getRotationMatrix2D((225, 125), angle, scale) + np.array([[0, 0, 175], [0, 0, 275]])
    moved = replace(upright, points=cv2.transform(upright.points, move))
    crops = moved.crops(cv2.warpAffine(photo, move, (800, 800)), 64)
    assert crops.shape == (1, 64, 64, 3)
    assert np.abs(crops.astype(int) - upright.crops(photo, 64)).mean() < 2


def test_a_crop_with_no_margin_is_the_box(faces, astronaut):
    boxed = replace(faces[:1], boxes=np.array([[99.5, 49.5, 299.5, 249.5]]))
    expected = astronaut[50:250, 100:300].reshape(50, 4, 50, 4, 3).mean(axis=(1, 3))
    assert np.abs(boxed.crops(astronaut, 50, margin=0)[0] - expected).max() <= 1
    assert faces[:0].crops(astronaut).shape == (0, 112, 112, 3)


@pytest.mark.parametrize("options", [{"size": 0}, {"size": 1.5}, {"size": 10**6}, {"margin": np.nan}])
def test_bad_crops_are_refused(faces, astronaut, options):
    with pytest.raises(FacefitError, match=r"must be|limit"):
        faces.crops(astronaut, **options)


def test_scaled_faces_follow_a_cut_and_a_resize(faces):
    picture = np.zeros((100, 100), np.float32)
    picture[40, 30] = 1
    enlarged = cv2.resize(picture[10:, 20:], None, fx=3, fy=3)
    y, x = (np.indices(enlarged.shape) * enlarged).sum(axis=(1, 2)) / enlarged.sum()
    spot = replace(faces[:1], points=np.tile([30.0, 40], (1, 68, 1)), boxes=np.array([[30.0, 40, 31, 41]]))
    assert spot.scaled(3, origin=(20, 10)).points[0, 0] == pytest.approx((x, y))
    assert spot.scaled(3, origin=(20, 10)).boxes[0] == pytest.approx((x, y, x + 3, y + 3))


def test_a_pandas_table(faces):
    pytest.importorskip("pandas")
    table = faces.to_pandas()
    assert table.face_id.tolist() == [4, 7, 9] and table.face_id.dtype == int
    assert np.allclose(table.y_30, faces.points[:, 30, 1])
    assert np.allclose(table.mouth_opening, faces.mouth_opening)
    assert faces[:0].to_pandas().shape == (0, table.shape[1])


def test_printing(faces):
    line = "id 4: confidence 0.90, box (0, 0, 100, 100), pitch 10°, yaw -20°, roll 0°"
    assert repr(faces[0]) == f"<Face {line}>"
    assert repr(faces[:1]) == f"<Faces: 1, with 68 points each\n  {line}>"
    assert repr(faces[:0]) == "<Faces: none>"
    assert repr(faces[[0] * 25]).endswith("and 15 more>")


def test_a_notebook_shows_the_photo_of_a_file(astronaut):
    shown = decode(facefit.align(facefit.example_photo())._repr_jpeg_())
    changed = np.abs(shown.astype(int) - astronaut).max(axis=2) > 50
    assert changed[60:200, 160:290].sum() > 300
    assert changed[250:].sum() < 30


def test_a_notebook_shows_points_alone_without_a_file(faces, tmp_path):
    assert decode(replace(faces, photo=tmp_path / "gone.jpg")._repr_jpeg_()).shape[1] == 360
    assert faces[:0]._repr_jpeg_() is None


def test_results_hold_no_pixels(astronaut):
    assert len(pickle.dumps(facefit.align(astronaut))) < 5000
