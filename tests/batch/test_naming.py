from itertools import product
from pathlib import Path, PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit import FacefitError
from facefit.batch.inputs import Input, find_inputs
from facefit.batch.naming import output_names, source_cell


def named(*paths):
    """A colon parts the folder that was given from what was found in it."""
    return [
        Input(Path(path.replace(":", "/")), PurePath(path.split(":")[1] if ":" in path else Path(path).name))
        for path in paths
    ]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/a.jpg", "y/b.2.jpg", "z:day/a.jpg"], ["a", "b.2", "day/a"]),
        (["x/a.jpg", "y/a.jpg", "y/b.jpg"], ["x_a", "y_a", "b"]),
        (["x:day/a.jpg", "y:day/a.jpg"], ["day/x_a", "day/y_a"]),
        (["a.jpg", "x/a.jpg"], ["a", "x_a"]),
        (["a.jpg", "a.png"], ["a.jpg", "a.png"]),
        (["a.jpg", "A.JPG"], ["a.jpg", "A.JPG-2"]),
    ],
)
def test_output_names(paths, names):
    assert output_names(named(*paths)) == names


ALIKE = map(
    "".join, product(["", "x/", "y/", "x:y/"], ["a", "A", "x_a", "a.jpg", "a-2"], [".jpg", ".JPG", ".png"])
)


@given(st.sets(st.sampled_from(list(ALIKE)), min_size=12))
def test_no_two_inputs_share_a_name(paths):
    assert len({name.lower() for name in output_names(named(*sorted(paths)))}) == len(paths)


@pytest.mark.parametrize(
    ("place", "folder", "cell"),
    [
        (Path("photos/a.jpg"), ".", "photos/a.jpg"),
        (Path("photos/a.jpg"), "out", "../photos/a.jpg"),
        (Path("/photos/a.jpg"), "out", "/photos/a.jpg"),
        ("rtsp://user:secret@localhost/door?key=secret", ".", "rtsp://localhost"),
    ],
)
def test_a_source_is_relative_to_its_table(place, folder, cell):
    assert source_cell(Input(place, PurePath()), str(Path(folder).resolve())) == cell


@pytest.mark.parametrize(
    ("videos", "found"),
    [
        (False, ["2.JPG", "10.png", "frames/1.png", "frames/2.png"]),
        (True, ["talk.MP4", "frames"]),
    ],
)
def test_folders_are_searched_in_natural_order_and_each_input_counts_once(tmp_path, videos, found):
    names = "10.png 2.JPG ._2.JPG notes.txt talk.MP4 frames/1.png frames/2.png .cache/3.png"
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    inputs = find_inputs([str(tmp_path), str(tmp_path / found[0])], videos, pytest.fail)
    assert [item.name.as_posix() for item in inputs] == found


def test_a_camera_must_be_alone():
    with pytest.raises(FacefitError, match="only input"):
        find_inputs(["0", "talk.mp4"], True, pytest.fail)
