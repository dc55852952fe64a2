import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import facefit
from facefit.batch.formats import WRITERS
from facefit.geometry.scheme import IBUG_68, Scheme
from facefit.heads.base import MEASURES
from facefit.results.faces import FIELDS, STORED, Faces, concatenate
from facefit.results.rows import Layout, Result

NAMES = ["a.mp4", '=1+1, "b";|.mp4', "día/nan.mp4", "1234", "camera 0", "rtsp://host/a"]
EVERYTHING = Layout(IBUG_68, timed=True, measures=MEASURES)


def made_up(layout, n, rng):
    arrays = {}
    for name in (name for name in STORED if name in layout.spans):
        shape = FIELDS[name].shape_of(n, layout.scheme.n_points)
        values = rng.uniform(-2000, 2000, shape) if name != "action_units" else rng.integers(0, 2, shape) / 1
        if name in ("pose", "irises", "gaze", "blendshapes", "action_units"):
            values[rng.random(shape) < 0.2] = np.nan
        arrays[name] = rng.integers(0, 99, n) if name.endswith("ids") else values.astype(np.float32)
    return Faces(scheme=layout.scheme, **arrays)


def write(path, layout, counts, source="a.mp4"):
    rng = np.random.default_rng(sum(counts))
    results = [Result(made_up(layout, n, rng), (9, 9), i + 1, i / 30, i // 2) for i, n in enumerate(counts)]
    sources = [source if layout.timed else f"{source}{i}" for i in range(len(counts))]
    with path.open("wb") as file:
        WRITERS[path.suffix[1:]](
            file, layout, zip(sources, (layout.rows([one]) for one in results), strict=True)
        )
    return sources, results


def assert_same(found, expected):
    assert found._arrays().keys() == expected._arrays().keys()
    for name, values in expected._arrays().items():
        np.testing.assert_allclose(getattr(found, name), values, atol=7e-4, strict=True)


@given(
    st.sampled_from(["csv", "jsonl", "parquet"]),
    st.builds(
        Layout,
        st.sampled_from([IBUG_68, Scheme("custom", 1), Scheme("custom", 3)]),
        timed=st.booleans(),
        measures=st.sets(st.sampled_from(MEASURES)).map(tuple),
    ),
    st.lists(st.integers(0, 3), min_size=1, max_size=4),
    st.sampled_from(NAMES),
)
def test_what_is_written_is_read_back(tmp_path_factory, ending, layout, counts, name):
    path = tmp_path_factory.mktemp("read") / f"a.{ending}"
    layout = replace(layout, timed=layout.timed or name in NAMES[-2:])
    sources, results = write(path, layout, counts, name)
    table = facefit.read(path)
    assert table.scheme == layout.scheme and (table.frames is not None) == layout.timed
    assert_same(table, concatenate([result.faces for result in results]))
    for (source, frame), written, result in zip(table.pictures(), sources, results, strict=True):
        assert source == (written if name in NAMES[-2:] else str(path.parent / written))
        when = (result.frame, result.timestamp, result.shot) if layout.timed else (1, 0, 0)
        assert (frame.number, frame.time, frame.shot) == pytest.approx(when, abs=1e-6)
        assert_same(frame.faces, result.faces)


@pytest.fixture
def path(tmp_path):
    write(tmp_path / "a.csv", EVERYTHING, [2, 0, 1])
    return tmp_path / "a.csv"


def test_a_part_of_a_table_knows_where_its_faces_were(path):
    table = facefit.read(path)
    part, row = table[table.frames > 1], table[-1]
    assert (part.frames.tolist(), part.shots.tolist(), part.ids.tolist()) == ([3], [1], [row.id])
    assert (row.source, row.frame, row.timestamp, row.shot) == (str(path.with_suffix(".mp4")), 3, 0.066667, 1)
    assert [len(frame.faces) for _, frame in part.scaled(2).pictures()] == [0, 0, 1]
    assert set(table.to_pandas()) == set(pd.read_csv(path)) and list(table.to_pandas().frame) == [1, 1, 3]


def test_a_table_as_a_spreadsheet_saves_it(path):
    expected, table = facefit.read(path), pd.read_csv(path).copy().assign(note="hm; so")
    text = table.iloc[::-1, ::-1].to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    path.write_text(f"Study 1\r\n\r\n{text};;\r\n", encoding="utf-8-sig", newline="")
    assert_same(facefit.read(path)[::-1], expected)
    assert facefit.read(path).timestamps.tolist() == [0.066667, 0, 0]


def test_the_first_releases_columns_are_enough(path):
    expected = facefit.read(path)
    pd.read_csv(path).loc[:, :"mouth_opening"].rename(columns=str.upper).to_csv(path, index=False)
    table = facefit.read(path)
    assert table.shots is table.person_ids is table.points3d is None and np.isnan(table.irises).all()
    assert np.array_equal(table.points, expected.points) and np.array_equal(table.pose, expected.pose, True)


def test_a_table_gives_the_crops_and_drawing_of_its_faces(tmp_path, astronaut):
    faces, layout = facefit.align(astronaut), Layout(IBUG_68)
    with (path := tmp_path / "a.parquet").open("wb") as file:
        WRITERS["parquet"](file, layout, [("a.jpg", layout.rows([Result(faces)]))])
    table = facefit.read(path)
    assert np.array_equal(table.crops(astronaut), faces.crops(astronaut))
    assert np.array_equal(table.draw(astronaut), faces.draw(astronaut))
    write(path, Layout(Scheme("five", 5)), [1])
    with pytest.raises(facefit.FacefitError, match="it has 5 points, and the model 68"):
        facefit.read(path, "default")


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("y_7", "", "line 2: y_7 must be a number, not empty"),
        ("face_id", "1.5", "face_id must be a whole number, not 1.5"),
        ("timestamp", "noon", "timestamp must be a number, not 'noon'"),
        ("pose_Tx", "1e300", "pose_Tx must be a number"),
        ("source", "", "its source is empty"),
        ("visibility_67", None, "no column visibility_67"),
        ("x_67", None, "has X_67, but no column x_67"),
    ],
)
def test_a_bad_cell_or_a_lost_column_is_named(path, column, cell, message):
    rows = list(csv.DictReader(io.StringIO(path.read_text())))
    rows[0][column] = cell
    pd.DataFrame(rows).drop(columns=[column] * (cell is None)).to_csv(path, index=False)
    with pytest.raises(facefit.FacefitError, match=message):
        facefit.read(path)


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_a_null_source_is_not_a_file_named_none(tmp_path, ending):
    write(path := tmp_path / "a.csv", Layout(IBUG_68), [1, 1])
    table, path = pd.read_csv(path), path.with_suffix(f".{ending}")
    table.loc[1, "source"] = None
    table.to_parquet(path) if ending == "parquet" else table.to_json(path, orient="records", lines=True)
    with pytest.raises(facefit.FacefitError, match="2: its source is empty"):
        facefit.read(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"face_id":', '"face_id":"n/a","was":', "line 1: face_id must be a number, not 'n/a'"),
        ("}", "},", "line 1: each line must be one whole JSON object"),
    ],
)
def test_a_bad_json_line_is_named(tmp_path, old, new, message):
    write(path := tmp_path / "a.jsonl", Layout(IBUG_68), [1])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(facefit.FacefitError, match=message):
        facefit.read(path)


def test_a_source_leads_to_its_file_however_its_accents_are_stored(tmp_path):
    (tmp_path / "Jos\xe9.mp4").touch()
    write(tmp_path / "a.csv", EVERYTHING, [1], "Jose\u0301.mp4")
    assert Path(facefit.read(tmp_path / "a.csv").sources[0]).is_file()


def test_pixels_are_not_taken_for_millimetres(path):
    path.write_text(path.read_text().swapcase())
    with pytest.raises(facefit.FacefitError, match="case has changed"):
        facefit.read(path)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_file_that_is_cut_short_empty_or_missing_is_refused(tmp_path, ending):
    write(path := tmp_path / f"a.{ending}", Layout(IBUG_68), [1])
    for spoil in (
        lambda: path.write_bytes(path.read_bytes()[:-900]),
        lambda: path.write_text(""),
        path.unlink,
    ):
        spoil()
        with pytest.raises(facefit.FacefitError, match=path.name):
            facefit.read(path)


@pytest.mark.parametrize(
    "layout", [Layout(Scheme("custom", 2), timed=timed) for timed in (False, True)], ids=["photos", "video"]
)
def test_a_csv_that_is_cut_anywhere_in_a_row_is_refused(tmp_path, layout):
    write(path := tmp_path / "a.csv", layout, [1])
    header, row = path.read_bytes().splitlines(keepends=True)
    for length in range(1, len(row) - 1):
        path.write_bytes(header + row + row[:length])
        with pytest.raises(facefit.FacefitError, match="line 3"):
            facefit.read(path)
    path.write_bytes(header + row + row[:-1])
    assert len(facefit.read(path)) == 2


def test_a_column_that_the_first_json_line_lacks_is_read(tmp_path):
    write(path := tmp_path / "a.jsonl", EVERYTHING, [0, 2])
    expected, rows = facefit.read(path), map(json.loads, path.read_text().splitlines())
    # Other tools leave out the empty cells, and some write numbers as text.
    filled = ({name: str(value) for name, value in row.items() if value is not None} for row in rows)
    path.write_text("\n".join(map(json.dumps, filled)))
    assert_same(facefit.read(path), expected)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_name_that_is_not_utf8_is_read_back(tmp_path, ending):
    write(path := tmp_path / f"a.{ending}", EVERYTHING, [1], "caf\udce9.mp4")
    assert facefit.read(path).sources[0] == str(tmp_path / "caf\udce9.mp4")


@pytest.mark.parametrize("name", ["a.json", "a.xlsx", "."])
def test_what_is_no_table_is_refused(name):
    with pytest.raises(facefit.FacefitError, match="must be one CSV"):
        facefit.read(Path(name))
