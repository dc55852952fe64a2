import numpy as np
import pytest

from facefit import FacefitError
from facefit.io.labels import read_labels

NAMED = "eye_x,eye_y,ear_x,ear_y,nose_x,nose_y"
CELLS = "10,20,30,21,19,35"


@pytest.mark.parametrize(
    ("names", "cells", "is_read"),
    [
        ("face_x,face_y,face_width,face_height", "5,6,40,35", True),
        ("Face X,Face Y,Face W,Face H", "5,6,40,35", True),
        ("Box X0,Box Y0,box-x1,box-y1", "5,6,45,41", True),
        ("bbox_x,bbox_y,bbox_w,bbox_h", "5,6,40,35", True),
        ("FaceRectX,FaceRectY,FaceRectWidth,FaceRectHeight", "5,6,40,35", True),
        ("x,y,width,height", "5,6,40,35", True),
        ("face_center_x,face_center_y,face_width,face_height", "25,23.5,40,35", True),
        ("face_x,face_y,face_width,face_height", ",,,", False),
        ("face_x,face_y,w,h", "5,6,40,35", False),
        ("face_x,face_y,face_size", "5,6,40", False),
        ("face_min_x,face_min_y,face_max_x,face_max_y", "5,6,45,41", False),
        ("hand_x,hand_y,hand_width,hand_height", "5,6,40,35", False),
        ("gaze_0_x,gaze_0_y,gaze_angle_x,gaze_angle_y,head_pose_x,head_pose_y", "0.1,0.2,1,2,3,4", False),
    ],
)
def test_boxes_and_directions_are_not_landmarks(names, cells, is_read, write, points):
    (label,) = read_labels(write("a.csv", f"{names},{NAMED}\n{cells},{CELLS}"))
    np.testing.assert_array_equal(label.points, points)
    assert label.box == ((5, 6, 45, 41) if is_read else None)


@pytest.mark.parametrize("name", ["face", "head", "pose_0", "top_left", "max_left", "mouth"])
def test_a_landmark_may_have_a_like_name(name, write):
    (label,) = read_labels(write("a.csv", f"{name}_x,{name}_y,mouth_width,{NAMED}\n5,6,7,{CELLS}"))
    assert label.points[0].tolist() == [5, 6]


@pytest.mark.parametrize("n_points", [2, 3])
@pytest.mark.parametrize("separator", [",", ", "])
def test_further_measures_leave_just_the_landmarks(n_points, separator, write, points):
    numbers = range(n_points)
    more = [f"{side}_iris_{part}" for side in ("right", "left") for part in "xyr"]
    more += [f"{kind}{axis}" for kind in ("view_R", "pose_T", "gaze_0_", "gaze_1_") for axis in "xyz"]
    more += ["gaze_angle_x", "gaze_angle_y", "shot", "person_id", "eyeBlinkLeft", "AU01_p", "AU45_r", "p_tx"]
    more += [f"{axis}_{i}" for axis in ("X", "Y", "Z", "eye_lmk_x", "eye_lmk_X") for i in numbers]
    columns = {f"{axis}_{i}": points[i, j] for j, axis in enumerate("xy") for i in numbers}
    for row in (columns | dict.fromkeys(more, -70.5), dict.fromkeys(more, "") | columns):
        row = {"confidence": 0.9} | row
        (label,) = read_labels(
            write("a.csv", f"{separator.join(row)}\n{separator.join(map(str, row.values()))}")
        )
        np.testing.assert_array_equal(label.points, points[:n_points])
        assert label.visible.all()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("confidence,X_0,X_1,Y_0,Y_1,Z_0,Z_1", "in millimetres"),
        ("confidence,gaze_0_x,gaze_0_y,gaze_1_x,gaze_1_y,gaze_angle_x,gaze_angle_y", "no header row"),
    ],
)
def test_openface_without_its_2d_points_is_not_labels(names, cause, write):
    with pytest.raises(FacefitError, match=cause):
        read_labels(write("a.csv", f"{names}\n1,{CELLS}"))


@pytest.mark.parametrize("spelling", ["x_{0},y_{0},{1}_{0}", "X{0},Y{0},{1}{0}", "p{0}_x,p{0}_y,p{0}_{1}"])
@pytest.mark.parametrize(
    ("word", "flags"),
    [
        ("v", (2, 1, 0)),
        ("v", (1, 0, 0)),
        ("visibility", (0.9, 0.2, 0)),
        ("visibility", (2, 1, 0)),
        ("visible", ("TRUE", "FALSE", "FALSE")),
        ("occluded", (0, 1, 1)),
    ],
)
def test_visible_hidden_and_unlabelled_points(spelling, word, flags, write):
    names = ",".join(spelling.format(i, word) for i in range(3))
    (label,) = read_labels(write("a.csv", names + "\n10,20,{},30,21,{},0,0,{}".format(*flags)))
    np.testing.assert_array_equal(label.points, [[10, 20], [30, 21], [np.nan, np.nan]])
    assert label.visible.tolist() == [True, False, False]


def test_one_2_makes_the_whole_table_coco_s(write):
    header, first = "x_0,y_0,v_0,x_1,y_1,v_1,x_2,y_2,v_2", "10,20,1,30,21,1,19,35,0"
    (label,) = read_labels(write("a.csv", f"{header}\n{first}"))
    assert (label.visible.tolist(), label.labelled.all()) == ([True, True, False], True)
    label, _ = read_labels(write("a.csv", f"{header}\n{first}\n40,20,2,60,21,2,49,35,2\n1,2,0,3,4,0,5,6,0"))
    assert (label.visible.any(), label.labelled.tolist()) == (False, [True, True, False])


def test_only_some_points_may_have_a_visibility(write):
    (label,) = read_labels(write("a.csv", f"{NAMED},ear_hidden\n{CELLS},yes"))
    assert label.visible.tolist() == [True, False, True]


@pytest.mark.parametrize(("name", "flag"), [("ear_visibility", 85), ("ear_vis", -1), ("ear_occluded", 2)])
def test_a_visibility_on_another_scale_is_named(name, flag, write):
    with pytest.raises(FacefitError, match=f"line 2: {name} must be from 0 to 1.* not {flag}"):
        read_labels(write("a.csv", f"{NAMED},{name}\n{CELLS},{flag}"))
