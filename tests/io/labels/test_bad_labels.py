import random
import re

import numpy as np
import pytest

from facefit import FacefitError, limits
from facefit.io.labels import read_labels

SPLICES = [b"", b"nan", b"1e999", b"-1", b"9" * 400, b"null", b"[]", b"{}", b'""', b"true", b"\0", b"\xff"]
SPLICES += [b",", b";", b'"', b"\n", b"..", b"/", b"<", b"[[1, 2], 3]", b"0", "٣".encode(), b'"\\ud800"']


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("a.pts", "20 36\n", "", "the header says 3 points, but 2 follow"),
        ("a.pts", "31 22", "31 x", "line 5 should be two numbers"),
        ("a.pts", "31 22", "31 22 5", "line 5 should be two numbers"),
        ("a.pts", "31 22", "inf 22", "must be finite"),
        ("a.pts", "31 22", "310 22", r"the point \(309, 21\) is far off .*a.png, which is 64x48"),
        ("a.pts", "11 21\n31 22\n20 36", "0.1 0.2\n0.3 0.2\n0.2 0.4", "must be in pixels"),
        ("a.pts", "11 21\n31 22\n20 36", "70 1\n80 1\n75 9", "far off"),
        ("a.pts", "11 21\n31 22\n20 36", "", "holds no points"),
        ("a.ljson", "[21, 30]", "[21]", "the points must be numbers"),
        ("a.ljson", "points", "dots", '"points" is missing'),
        ("coco.json", "a.png", "b.png", "annotation 1: the photo or clip 'b.png' is missing"),
        ("coco.json", '"image_id": 7', '"image_id": 8', "no image has the id 8"),
        ("coco.json", "35, 2]", "35]", "has 8 numbers"),
        ("coco.json", "35, 2]", "35, 0.9]", "must be 0, 1 or 2"),
        ("coco.json", '"width": 64', '"width": 128', "is 64x48, but was labelled at 128x48"),
        ("coco.json", "}]}", "", "not valid JSON"),
        ("coco.json", "keypoints", "other", 'none of its annotations has "keypoints"'),
        ("imglab.xml", "</dataset>", "", "not valid XML"),
        ("imglab.xml", "x='30'", "x='left'", "box 1 of 'a.png': a <part> needs numbers for x, y"),
        ("imglab.xml", "'01'", "'00'", "the part '00' is given twice"),
        ("points.csv", "30.0", "thirty", "line 2: x_1 must be a number"),
        ("points.csv", "30.0", "", "line 2: only one of x_1 and y_1"),
        ("points.csv", "35.0", "35,0", "line 2: has more cells"),
        ("points.csv", "y_2", "z", "no column named y_2"),
        ("points.csv", "x_2,y_2", "x_3,y_3", "skips a point"),
        ("points.csv", "source", "who", "needs a column named source"),
        ("points.csv", "a.png", "", "line 2: it names no photo"),
    ],
)
def test_a_bad_label_is_named_with_its_cause(name, old, new, cause, samples, write):
    with pytest.raises(FacefitError, match=f"{name}.*{cause}") as error:
        read_labels(write(name, samples[name].replace(old, new)))
    assert "\n" not in str(error.value)


def test_all_bad_labels_are_reported_at_once(samples, write, tmp_path):
    good = samples["a.pts"]
    for name, text in {"a": good, "b": good, "count": "5 5\n9 9", "empty": "", "broken": good}.items():
        write(f"{name}.png", b"not a photo" if name == "broken" else None), write(f"{name}.pts", text)
    write("alone.pts", good)
    with pytest.raises(FacefitError) as error:
        read_labels([tmp_path, tmp_path / "nowhere"])
    assert str(error.value).replace(f"{tmp_path}/", "").splitlines() == [
        "5 bad labels:",
        "  alone.pts: its photo or clip is missing",
        "  empty.pts: the file is empty",
        "  nowhere: No such file or directory",
        "  broken.pts: broken.png: not a photo in a format that facefit reads",
        "  count.pts: it has 2 points, where most labels have 3",
    ]


def test_a_long_list_is_cut_short(write, tmp_path):
    write("p.csv", "source,x_0,y_0,x_1,y_1\n" + "gone.png,1,1,9,9\n" * 500)
    with pytest.raises(FacefitError, match=r"^500 bad labels:(\n.*){20}\n  and 480 more$"):
        read_labels(tmp_path)


def test_two_versions_of_one_face_are_ambiguous(samples, write, tmp_path):
    write("points.csv", samples["points.csv"]), write("a.pts", samples["a.pts"].replace("31 22", "33 22"))
    with pytest.raises(
        FacefitError, match=r"points\.csv, line 2: .*a\.pts has other points for the same face"
    ):
        read_labels(tmp_path)


def test_a_folder_without_labels_says_what_is_read(write, tmp_path):
    with pytest.raises(FacefitError, match=r"no labelled faces found; facefit reads \.pts"):
        read_labels(tmp_path)


def test_limits(samples, write, monkeypatch):
    n = limits.MAX_POINTS + 1
    too_many = {
        "a.pts": "1 1\n" * n,
        "a.csv": ",".join(f"x_{i},y_{i}" for i in range(n)),
        "a.ljson": {"landmarks": {"points": [[1, 1]] * n}},
    }
    for name, content in too_many.items():
        with pytest.raises(FacefitError, match="1,001 points are more than the limit"):
            read_labels(write(name, content))
    monkeypatch.setattr(limits, "MAX_FACES", 2)
    with pytest.raises(FacefitError, match="more than the limit of 2 faces"):
        read_labels(write("a.csv", "x_0,y_0,x_1,y_1\n1,1,9,9\n11,1,19,9\n21,1,29,9"))
    monkeypatch.setattr(limits, "MAX_LABEL_BYTES", 10)
    for name, text in samples.items():
        with pytest.raises(FacefitError, match="larger than the limit"):
            read_labels(write(name, text))


def test_files_that_would_exhaust_a_parser_are_refused(write):
    entities = "".join(f"<!ENTITY e{i + 1} '{f'&e{i};' * 10}'>" for i in range(9))
    files = {
        "a.json": "[" * 100_000,
        "a.xml": f"<!DOCTYPE d [<!ENTITY e0 'x'>{entities}]><dataset>&e9;</dataset>",
    }
    for name, text in files.items():
        with pytest.raises(FacefitError, match="not valid"):
            read_labels(write(name, text))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.pts", "a.ljson", "coco.json", "imglab.xml", "points.csv"])
def test_mutations_give_sound_labels_or_a_clear_error(name, samples, write):
    rng = random.Random(name)
    for _ in range(400):
        content = samples[name].encode()
        for _ in range(rng.randint(1, 2)):
            start, end = rng.choice([m.span() for m in re.finditer(rb'"\w+"|\[[^]]*\]|[\w.]+|\W|$', content)])
            splice = rng.choice([*SPLICES, rng.randbytes(2), content[start:end] * 2])
            content = content[:start] + splice + (content[end:] if rng.random() < 0.95 else b"")
        try:
            labels = read_labels(write(name, content))
        except FacefitError as error:
            assert name in str(error)
        else:
            assert all(np.isfinite(label.points[label.visible]).all() for label in labels)
