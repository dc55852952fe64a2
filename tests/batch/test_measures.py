"""Every measure reaches every output, shown with heads that give known values."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facefit as library
from facefit.batch import jobs
from facefit.heads.base import ALWAYS
from facefit.io.images.files import read_rgb

GAZE = [[0.6, 0, -0.8], [np.nan] * 3]
BLENDSHAPES = np.r_[np.arange(51) / 100, np.nan]


class Gaze:
    measure = "gaze"

    def __call__(self, subjects):
        return {"gaze": [GAZE] * len(subjects)}


class Expression:
    measure = "expression"

    def __call__(self, subjects):
        return {"blendshapes": [BLENDSHAPES] * len(subjects)}


@pytest.fixture
def model(monkeypatch):
    default = library.load_model("default")
    heads = [head for head in default.heads if head.measure in (ALWAYS, "3d")]
    model = replace(default, heads=(*heads, Gaze(), Expression()))
    monkeypatch.setattr(jobs, "load_model", lambda name: model)
    jobs._open.cache_clear()
    yield model
    jobs._open.cache_clear()


def coco_measures(path):
    return pd.DataFrame([note["measures"] for note in json.loads(Path(path).read_text())["annotations"]])


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.csv", pd.read_csv),
        ("a.parquet", pd.read_parquet),
        ("a.jsonl", lambda path: pd.read_json(path, lines=True)),
        ("a.json", coco_measures),
    ],
)
def test_each_format_holds_every_measure(facefit, model, talk, name, read):
    assert facefit(f"track talk.mp4 --end 0.1 --measure gaze --measure 3d,expression -o {name}").code == 0
    frames = library.track(talk, end=0.1, model=model, measure="all")
    expected = pd.concat([frame.faces.to_pandas() for frame in frames]).loc[:, "gaze_0_x":]
    table = read(name).loc[:, "gaze_0_x":"AU45_r"].astype(float)
    assert list(table) == list(expected) and list(table)[6:9] == ["gaze_angle_x", "gaze_angle_y", "X_0"]
    np.testing.assert_allclose(table, expected, atol=1e-3)
    assert table.gaze_angle_x[0] == pytest.approx(np.arctan(0.75), abs=1e-4) and table.AU12_c.isna().all()


def test_values_by_name(model, face):
    faces = library.align(face, model=model, measure="expression")
    assert len(set(library.BLENDSHAPES)) == 52 and faces.gaze is faces.gaze_angles is None
    assert faces.blendshape("jawOpen") == faces[0].blendshape("jawOpen") == faces.to_pandas().jawOpen[0]
    assert faces.action_unit("AU12_p").shape == (1,)
    with pytest.raises(library.FacefitError, match="no 'jawopen'; the names are browDownLeft"):
        faces.blendshape("jawopen")
    with pytest.raises(library.FacefitError, match='measure="expression"'):
        library.align(face).action_unit("AU12_p")


def test_no_face_gives_empty_arrays(model):
    faces = library.align(np.zeros((64, 64), np.uint8), model=model, measure="all")
    shapes = [array.shape for array in (faces.gaze, faces.gaze_angles, faces.points3d, faces.matrix)]
    assert shapes == [(0, 2, 3), (0, 2), (0, 68, 3), (0, 4, 4)] and "AU45_r" in faces.to_pandas()


def test_gaze_is_drawn_from_the_eye_that_has_one(facefit, model, save, face):
    save("a.png")
    assert (
        facefit("align a.png --draw plain.png").code
        == facefit("align a.png --draw b.png --measure all").code
        == 0
    )
    y, x = np.nonzero((read_rgb("plain.png") != read_rgb("b.png")).any(axis=2))
    iris = library.align(face).irises[0, 0]
    assert abs(x.min() - iris[0]) < 4 and 50 < x.max() - iris[0] < 70 and abs(y.mean() - iris[1]) < 2


def test_workers_measure_too(facefit, talk):
    Path("copy.mp4").write_bytes(talk.read_bytes())
    assert facefit("track talk.mp4 copy.mp4 --end 0.1 --measure 3d -j 2 -o a.csv").code == 0
    assert pd.read_csv("a.csv").Z_30.between(100, 400).tolist() == [True] * 6


@pytest.mark.parametrize(
    ("line", "message"),
    [("--measure depth", "no measure 'depth'"), ("--measure 3d -o a.pts", "only the points")],
)
def test_what_cannot_be_measured_or_written_is_refused(facefit, line, message):
    ran = facefit(f"align --example {line}")
    assert (ran.code, ran.out) == (1, b"") and message in ran.errors[0]


def test_the_mesh_is_written_drawn_and_read_back(facefit, talk):
    for name, measure in (("plain", "all"), ("dense", "mesh")):
        assert (
            facefit(f"track talk.mp4 --end 0.1 --measure {measure} -o {name}.csv --draw {name}.mp4").code == 0
        )
    assert "mesh_x_0" not in pd.read_csv("plain.csv") and pd.read_csv("dense.csv").columns[-1] == "mesh_z_477"
    np.testing.assert_allclose(library.read("dense.csv").mesh, library.read("plain.csv").mesh, atol=0.01)
    assert Path("plain.mp4").read_bytes() != Path("dense.mp4").read_bytes()
