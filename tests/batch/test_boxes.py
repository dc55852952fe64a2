import random
from pathlib import Path

import pytest

from facefit import FacefitError
from facefit.aligner import check_boxes
from facefit.batch.boxes import boxes_for

HEADER = "source,x0,y0,x1,y1\n"
PHOTOS = [Path("set/a.jpg"), Path("set/day/é.jpg")]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives the boxes of PHOTOS, the problems and the notes."""
    monkeypatch.chdir(tmp_path)
    Path("set/day").mkdir(parents=True)
    for path in (*PHOTOS, Path("set/other.jpg")):
        path.touch()

    def read_text(text):
        problems, notes = [], []
        Path("set/boxes.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return boxes_for(PHOTOS, Path("set/boxes.csv"), problems.append, notes.append), problems, notes

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.jpg,1.5,2,30,40\nday/é.jpg,5,6,70,80\na.jpg,9,9,99,99\n",
        "\ufeffBoxes;;\r\n\r\nSource;X0;Y0;X1;Y1\r\na.jpg;1,5;2;30;40\r\n;;;;\r\nday\\é.jpg;5;6;70;80\r\n"
        "a.jpg;9;9;99;99",
        HEADER + "./a.jpg,1.5,2,30,40\n../set/day/é.jpg,5,6,70,80\nday/../a.jpg,9,9,99,99\nother.jpg,1,1,9,9",
        HEADER + "a.jpg,1.5,2,30,40\nday/e\u0301.jpg,5,6,70,80\na.jpg,9,9,99,99\n",
        "box_y1,box_x1,box_y0,box_x0,source\n40,30,2,1.5,a.jpg\n80,70,6,5,day/é.jpg\n99,99,9,9,a.jpg\n",
    ],
    ids=["clean", "spreadsheet", "other paths", "split accent", "facefit's own"],
)
def test_forms_give_the_same_boxes(read, text):
    assert read(text) == ([((1.5, 2, 30, 40), (9, 9, 99, 99)), ((5, 6, 70, 80),)], [], [])


@pytest.mark.parametrize("row", ["", "day/é.jpg,,,,\n"])
def test_a_photo_may_have_no_box(read, row):
    assert read(HEADER + "a.jpg,1,2,30,40\n" + row) == ([((1, 2, 30, 40),), ()], [], [])


def test_letter_case_counts_only_where_it_makes_another_file(read):
    text = HEADER + "A.JPG,1,2,30,40\nday/é.jpg,5,6,70,80\n"
    if not Path("set/A.JPG").exists():
        Path("set/A.JPG").touch()
        assert read(text)[0][0] == ()
        Path("set/A.JPG").unlink()
        Path("set/A.JPG").hardlink_to("set/a.jpg")  # As a disk that ignores case shows it.
    assert read(text) == ([((1, 2, 30, 40),), ((5, 6, 70, 80),)], [], [])


def test_a_misspelt_source_is_never_lost_in_silence(read):
    _, (problem,), _ = read(HEADER + "a.jpg,1,2,30,40\nday/e.jpg,1,2,30,40\n")
    assert problem == "set/boxes.csv, line 3: set/day/e.jpg does not exist, and set/day/é.jpg has no box"
    _, _, (note,) = read(HEADER + "a.jpg,1,2,30,40\nday/é.jpg,1,2,30,40\nb.jpg,1,2,30,40\n")
    assert "line 4: set/b.jpg does not exist" in note


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,x,y,w,h\na.jpg,1,2,3,4\n", "no header row with source, x0"),
        (HEADER, "no rows"),
        (HEADER + "set/a.jpg,1,2,30,40\n", "relative to the box file's folder"),
        (HEADER + "a.jpg,30,2,1,40\n", "line 2: box .* is empty"),
        (HEADER + "a.jpg,0.1,0.2,0.5,0.6\n", "in pixels"),
        (HEADER + "a.jpg,1,2,30,1e999\n", "line 2: box .* must be finite"),
        (HEADER + "a.jpg,1,2,30\n", "line 2: y1 has no value"),
        (HEADER + ",1,2,30,40\n", "line 2: source must be the name of a file"),
    ],
)
def test_bad_boxes_are_named_by_line(read, text, message):
    with pytest.raises(FacefitError, match=message):
        read(text)


def test_2000_mutations_give_boxes_or_a_clear_error(read):
    clean = (HEADER + 'a.jpg,1.5,2,30,40\n"day/é.jpg",5,6,70,80\na.jpg,9,9,99,99\n').encode()
    pieces = [*b', ; " \\ / . .. - e nan 1e400 \0 \xff \xef\xbb\xbf'.split(), b"\n", b"\r", b"9" * 400, b""]
    rng, n_read = random.Random(0), 0
    for _ in range(2000):
        text = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.choice([0, 1, 1, 9])] = rng.choice([*pieces, rng.randbytes(1), clean[at:]])
        try:
            boxes, _, _ = read(bytes(text))
        except FacefitError as error:
            assert str(error).startswith("set/boxes.csv")
        else:
            n_read += 1
            assert all(check_boxes(its_boxes).shape == (len(its_boxes), 4) for its_boxes in boxes)
    assert 100 < n_read < 1900
