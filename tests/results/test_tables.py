import io
import json

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from facefit import Faces, __version__
from facefit.geometry.scheme import IBUG_68, Scheme
from facefit.results.label_writers import pts_files, write_coco
from facefit.results.rows import Layout, Result
from facefit.results.table_writers import write_csv, write_json_lines, write_parquet

PAIR = Scheme("pair", 2, lines=((0, 1),))
TIMED = Layout(PAIR, "100% :nan", timed=True)


def faces(*confidences):
    n = len(confidences)
    return Faces(
        points=np.tile(np.float32([[0, 1.5], [20.25, 30]]), (n, 1, 1)),
        confidence=np.float32(confidences),
        visibility=np.tile(np.float32([1, 0.25]), (n, 1)),
        boxes=np.tile(np.float32([0, 1, 21, 31]), (n, 1)),
        pose=np.tile(np.float32([1, 2, 3, 0.5, 0.25, np.nan]), (n, 1)),
        ids=np.arange(n) + 7,
        irises=np.tile(np.float32([[4, 5, 1.5], [np.nan] * 3]), (n, 1, 1)),
        view=np.tile(np.float32([0.125, 0, -1]), (n, 1)),
        scheme=PAIR,
    )


@pytest.fixture
def blocks():
    results = [Result(faces(0.75, 0.25), (64, 48), 1, 0), Result(faces(), (64, 48), 3, 1 / 15)]
    return [("banana, 5%d.mp4", TIMED.rows(results))]


def written(writer, blocks, layout=TIMED):
    file = io.BytesIO()
    writer(file, layout, blocks)
    return file.getvalue()


def test_csv_is_exactly_this(blocks):
    face = "1.000,2.000,3.000,0.5000,0.2500,,0.000,20.250,1.500,30.000,1.000,0.250,0.000,1.000,21.000,31.000"
    rest = '"banana, 5%d.mp4",4.000,5.000,1.500,,,,0.1250,0.0000,-1.0000,0,'
    assert written(write_csv, blocks).decode().splitlines() == [
        "frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz,"
        "x_0,x_1,y_0,y_1,visibility_0,visibility_1,box_x0,box_y0,box_x1,box_y1,source,"
        "right_iris_x,right_iris_y,right_iris_r,left_iris_x,left_iris_y,left_iris_r,view_Rx,view_Ry,view_Rz,"
        "shot,person_id",
        f"1,7,0.000000,0.7500,1,{face},{rest}",
        f"1,8,0.000000,0.2500,0,{face},{rest}",
        f'3,,0.066667,,0{"," * 17}"banana, 5%d.mp4"{"," * 9},0,',
    ]


def test_photos_have_no_time_and_openings_follow_the_source():
    names = written(write_csv, [], Layout(IBUG_68)).decode().strip().split(",")
    assert names[:3] == ["face_id", "confidence", "success"]
    assert names[216:221] == ["box_y1", "source", "right_eye_opening", "left_eye_opening", "mouth_opening"]


def test_json_lines_and_parquet_hold_what_csv_does_and_the_model(blocks):
    expected = pd.read_csv(io.BytesIO(written(write_csv, blocks)))
    lines = [json.loads(line) for line in written(write_json_lines, blocks).splitlines()]
    parquet = pyarrow.parquet.read_table(io.BytesIO(written(write_parquet, blocks)))
    empty = dict.fromkeys(expected.columns[expected.isna().all()], float)
    for table in (pd.DataFrame(lines).iloc[:, :-2].astype(empty), parquet.to_pandas()):
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-6)
    assert (lines[2]["model"], lines[2]["facefit_version"], lines[2]["x_0"]) == (
        "100% :nan",
        __version__,
        None,
    )
    assert parquet.schema.metadata == {b"model": b"100% :nan", b"facefit_version": __version__.encode()}
    assert parquet["face_id"].to_pylist() == [7, 8, None]


def test_parquet_does_not_depend_on_how_rows_arrive():
    rows = TIMED.rows([Result(faces(0.9), frame=number) for number in range(5000)])
    whole = written(write_parquet, [("a", rows)])
    assert whole == written(write_parquet, [("a", part) for part in np.array_split(rows, 7)])
    assert pyarrow.parquet.read_table(io.BytesIO(whole))["frame"].to_pylist() == list(range(5000))


@pytest.mark.parametrize("writer", [write_csv, write_json_lines])
def test_a_name_that_is_not_utf8_leaves_the_table_readable(writer, blocks):
    assert "caf\\udce9.mp4" in written(writer, [("caf\udce9.mp4", blocks[0][1])]).decode()


def test_coco_counts_from_0_and_lists_frames_without_faces(blocks):
    coco = json.loads(written(write_coco, blocks))
    assert coco["images"] == [
        {"id": i, "file_name": "banana, 5%d.mp4", "width": 64, "height": 48, "frame": frame, "shot": 0}
        for i, frame in ((1, 1), (2, 3))
    ]
    first, second = coco["annotations"]
    assert (first["keypoints"], first["bbox"]) == ([0, 1.5, 2, 20.25, 30, 1], [0, 1, 21, 30])
    assert [second[key] for key in ("id", "image_id", "face_id", "score")] == [2, 1, 8, 0.25]
    assert (coco["info"]["model"], coco["categories"][0]["skeleton"]) == ("100% :nan", [[1, 2]])


def test_pts_counts_from_1(blocks):
    text = b"version: 1\nn_points: 2\n{\n1.000 2.500\n21.250 31.000\n}\n"
    assert list(pts_files(TIMED, blocks)) == [(1, [text, text]), (3, [])]
