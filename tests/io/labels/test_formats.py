import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facefit import FacefitError
from facefit.io.labels import read_labels

NAN = [np.nan, np.nan]


@pytest.mark.parametrize("name", ["a.pts", "a.ljson", "coco.json", "imglab.xml", "points.csv"])
def test_every_format_gives_the_same_points(name, samples, write, points, tmp_path):
    (label,) = read_labels(write(name, samples[name]))
    np.testing.assert_array_equal(label.points, points)
    assert (label.source, label.frame) == (tmp_path / "a.png", None)
    assert label.box == ((5, 6, 45, 41) if name in ("coco.json", "imglab.xml") else None)
    assert label.visible.tolist() == [True, name != "coco.json", True]
    assert name in label.origin


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pts", "11 21\n31 22\n20 36"),
        ("a.pts", "\ufeffversion: 1\r\nn_points:  3\r\n{\r\n11 21 \r\n31\t22\r\n20 36\r\n}\r\n\r\n"),
        ("a.pts", "11,21\n31, 22\n20;36"),
        ("a.pts", "11,0 21,0\n3.1e1 22\n+20 36}"),
        ("a.PTS", "# a note\n11 21\n31 22\n20 36"),
        ("a.png.pts", "11 21\n31 22\n20 36"),
        ("a_2.pts", "11 21\n31 22\n20 36"),
        ("a.png_2.pts", "11 21\n31 22\n20 36"),
        ("a.ljson", '{"groups": {"face": {"landmarks": {"points": [[20, 10], [21, 30], [35, 19]]}}}}'),
        (
            "a.ljson",
            '{"groups": [{"landmarks": [{"point": [20, 10]}, {"point": [21, 30]}]},'
            ' {"landmarks": [{"point": [35, 19]}]}]}',
        ),
        ("p.csv", "source,x_0,x_1,x_2,y_0,y_1,y_2\na.png,10,30,19,20,21,35"),
        (
            "p.csv",
            "\ufeffFaces\r\n\r\nSource;X_0;Y_0;X_1;Y_1;X_2;Y_2\r\n;;\r\na.png;10,0;20;30;21,0;19;35\r\n",
        ),
        ("p.csv", "filename,x1,y1,x2,y2,x3,y3\na.png,10,20,30,21,19,35"),
        ("p.csv", "image,eye_x,eye_y,Ear X,Ear Y,nose_x,nose_y\na.png,10,20,30,21,19,35"),
        ("p.tsv", "source\tx_0\ty_0\tx_1\ty_1\tx_2\ty_2\nC:\\Users\\me\\a.png\t10\t20\t30\t21\t19\t35"),
        (
            "p.csv",
            "source,success,x_0,y_0,x_1,y_1,x_2,y_2\na.png,0,1,2,9,9,5,5\na.png,TRUE,10,20,30,21,19,35",
        ),
        ("p.csv", "V1,source,x1,y1,x2,y2,x3,y3\n7,a.png,10,20,30,21,19,35"),
        ("p.csv", "source,x_0,y_0,x_1,y_1,x_2,y_2,x0,y0,x1,y1\na.png,10,20,30,21,19,35,5,6,45,41"),
        ("p.csv", "source,x1,y1,x2,y2,x3,y3,x_1,y_1,width,height\na.png,10,20,30,21,19,35,5,6,40,35"),
        # OpenFace names its table after the photo, and has 3-D points in capitals.
        ("a.csv", "face, gaze_0_x, x_0, x_1, x_2, y_0, y_1, y_2, X_0\n0, 0.1, 10, 30, 19, 20, 21, 35, -70.5"),
    ],
)
def test_files_as_people_have_them(name, text, write, points):
    (label,) = read_labels(write(name, text))
    np.testing.assert_array_equal(label.points, points)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.pts", "31 22", "nan nan"),
        ("a.pts", "31 22", "-1 -1"),
        ("a.ljson", "[21, 30]", "[null, null]"),
        ("a.ljson", "[21, 30]", "null"),
        ("a.ljson", "[21, 30]", "[-1, -1]"),
        ("imglab.xml", "x='30' y='21'", "x='-1' y='-1'"),
        ("coco.json", "30, 21, 1", "-1, -1, 2"),
        ("coco.json", "30, 21, 1", "0, 0, 0"),
        ("points.csv", "30.0,21.0", ","),
        ("points.csv", "30.0,21.0", "-1,-1"),
    ],
)
def test_unlabelled_points_are_nan(name, old, new, samples, write):
    (label,) = read_labels(write(name, samples[name].replace(old, new)))
    np.testing.assert_array_equal(label.points, [[10, 20], NAN, [19, 35]])
    assert label.visible.tolist() == [True, False, True]


def test_imglab_parts_sort_as_text_and_may_be_missing(write):
    box = "<box top='0' left='0' width='9' height='9'{}>{}</box>"
    part = "<part name='{}' x='{}' y='1'/>".format
    boxes = [
        box.format("", part(2, 2) + part(10, 10) + part(1, 1)),
        box.format("", part(2, 42) + part(1, 31)),
        box.format(" ignore='1'", part(1, 5) + part(2, 50)),
        box.format("", ""),
    ]
    text = f"<dataset><images><image file='a.png'>{''.join(boxes)}</image></images></dataset>"
    xs = [label.points[:, 0] for label in read_labels(write("set.xml", text))]
    np.testing.assert_array_equal(xs, [[1, 10, 2], [31, np.nan, 42]])


def test_coco_passes_over_crowds_and_objects_without_points(coco, write):
    (face,) = coco["annotations"]
    coco["annotations"] += [
        face | {"iscrowd": 1, "keypoints": [1, 1, 2, 9, 9, 2, 5, 1, 2]},
        face | {"keypoints": [0] * 9},
        {"image_id": 7},
    ]
    assert len(read_labels(write("coco.json", coco))) == 1


@pytest.mark.parametrize(
    ("states", "info", "visible"),
    [
        ((1, 1, 1), {}, [True, True, True]),
        ((1, 0, 1), None, [True, False, True]),
        ((1, 1, 1), {"facefit_version": "0.1.0"}, [False, False, False]),
    ],
)
def test_in_coco_without_any_2_a_1_is_visible_unless_facefit_wrote_it(states, info, visible, coco, write):
    coco["annotations"][0]["keypoints"][2::3] = states
    (label,) = read_labels(write("coco.json", coco | {"info": info}))
    assert label.visible.tolist() == visible


def test_a_wholly_hidden_face_stays_hidden_beside_others(coco, write):
    coco["annotations"].append({"image_id": 7, "keypoints": [40, 20, 1, 60, 21, 1, 49, 35, 1]})
    assert [label.visible.sum() for label in read_labels(write("coco.json", coco))] == [2, 0]


def ljson(**groups):
    groups = {name: {"landmarks": {"points": np.fliplr(xy).tolist()}} for name, xy in groups.items()}
    return {"version": 3, "groups": groups}


def test_an_ljson_face_with_several_sets_gives_its_largest(points, write):
    second = np.add(points, (30, 0))
    groups = ljson(pupils=points[:2] - (0, 1), face=points, second=second, blank=np.full((9, 2), None))
    labels = read_labels(write("a.ljson", groups))
    np.testing.assert_array_equal([label.points for label in labels], [points, second])


def test_ljson_groups_that_conflict_are_named(points, write):
    with pytest.raises(FacefitError, match=r"group 'new': .*group 'old' has other points for the same face"):
        read_labels(write("a.ljson", ljson(old=points, new=points + 1)))
    with pytest.raises(FacefitError, match="group 'two': it has 2 points"):
        read_labels(write("a.ljson", ljson(one=points, two=np.add(points[:2], (30, 0)))))


@pytest.mark.parametrize("spelling", ["x_{0},y_{0},visibility_{0}", "X {0},Y {0},Visibility {0}"])
def test_a_table_gives_visibility_and_boxes(spelling, write):
    names = f"source,{','.join(map(spelling.format, range(3)))},box_x0,box_y0,box_x1,box_y1"
    (label,) = read_labels(write("p.csv", f"{names}\na.png,1,2,0.9,9,8,0.2,5,5,,0,1,10,11\na.png"))
    assert (label.visible.tolist(), label.box) == ([True, False, True], (0, 1, 10, 11))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.floats(0, 63, width=32), st.floats(0, 47, width=32)), max_size=30))
def test_pixel_origins_are_exact_for_any_points(write, pairs):
    pairs = [(0.0, 1.0), (63.0, 47.0), *(pair for pair in pairs if max(pair) > 1e-3)]
    keypoints = [value for x, y in pairs for value in (x, y, 2)]
    header = ",".join(f"x_{i},y_{i}" for i in range(len(pairs)))
    files = {
        "a.pts": "\n".join(f"{x + 1} {y + 1}" for x, y in pairs),
        "a.ljson": json.dumps({"landmarks": {"points": [[y, x] for x, y in pairs]}}),
        "a.csv": f"{header}\n" + ",".join(f"{x},{y}" for x, y in pairs),
        "a.json": {
            "images": [{"id": 1, "file_name": "a.png"}],
            "annotations": [{"image_id": 1, "keypoints": keypoints}],
        },
    }
    for name, content in files.items():
        np.testing.assert_allclose(read_labels(write(name, content))[0].points, pairs, atol=1e-9)
