"""The manual's examples run, and its links lead somewhere."""

import inspect
import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import facefit
from facefit.geometry.scheme import IBUG_68
from facefit.heads.base import MEASURES
from facefit.io.images.files import write_photo
from facefit.results.rows import Layout, Result

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def examples(name):
    """Each Python block, padded so that a traceback gives its line in the page."""
    text = PAGES[name].read_text(encoding="utf-8")
    blocks = re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in blocks]


@pytest.fixture(scope="module")
def files(tmp_path_factory, astronaut, make_clip):
    """photo.jpg, talk.mp4, and labelled/, with warped copies of the photo and model-labelled points."""
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    shutil.copy(facefit.example_photo(), folder / "photo.jpg")
    make_clip(folder / "talk.mp4", [astronaut[:256, x : x + 320] for x in range(30)])
    points = facefit.align(astronaut).points
    for number in range(24):
        warp = np.eye(2) + rng.normal(0, 0.06, (2, 2))
        warp = np.c_[warp, (96, 96) - warp @ points[0].mean(axis=0)]
        write_photo(folder / "labelled" / f"{number}.jpg", cv2.warpAffine(astronaut, warp, (192, 192)))
        np.savetxt(folder / "labelled" / f"{number}.pts", cv2.transform(points, warp)[0] + 1, "%.2f")
    return folder


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name) and name != "recipes.md"])
def test_examples_run(name, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "reader"))
    names = {}
    for example in examples(name):
        exec(compile(example, PAGES[name], "exec"), names)
    assert all(len(value) for value in names.values() if isinstance(value, facefit.Faces))


def test_the_recipes_find_what_was_planted(tmp_path, monkeypatch):
    """Two people for 10 s, in two tracks each. One blinks, speaks, looks into the lens and smiles."""
    faces, layout = facefit.align(facefit.example_photo()), Layout(IBUG_68, timed=True, measures=MEASURES)
    row = layout.rows([Result(faces)])[0, : len(layout.columns)]
    rows = pd.DataFrame([row] * 500, columns=[column.name for column in layout.columns])
    person, frame = np.divmod(np.arange(500), 250)
    time, lively = frame / 25, person == 0
    rows = rows.assign(source="talk.mp4", frame=frame + 1, timestamp=time, person_id=person)
    rows = rows.assign(face_id=person + 2 * (time >= 5), pose_Tx=500, pose_Ty=0, pose_Tz=1000)
    looks = np.where(lively & (time < 7), np.arctan(-0.5), 0)
    rows = rows.assign(
        gaze_0_x=np.sin(looks), gaze_0_y=0, gaze_0_z=-np.cos(looks), AU12_c=1 * (lively & (time < 2))
    )
    shut = lively & ((frame % 50 // 3 == 3) | (frame // 25 == 9))  # Five blinks, and a doze.
    rows.loc[shut, ["y_37", "y_38", "y_43", "y_44"]] = rows.loc[shut, ["y_41", "y_40", "y_47", "y_46"]].values
    rows[["y_65", "y_66", "y_67"]] += (3 * lively * (time < 4) * np.sin(8 * np.pi * time))[:, None]
    monkeypatch.chdir(tmp_path)
    rows.to_csv("talk.csv", index=False)
    exec("\n".join(examples("recipes.md")), names := {})
    expected = {"blinks_per_minute": 30, "speaking_seconds": 4, "eye_contact": 0.7, "smiling": 0.2}
    for name, value in expected.items():
        assert names[name].tolist() == pytest.approx([value, 0]), name


@pytest.fixture
def ported(files, monkeypatch):
    """The names that the examples for MediaPipe's users define."""
    monkeypatch.chdir(files)
    exec("\n".join(examples("moving.md")), names := {})
    return names


def test_the_drowsiness_alert_sounds_for_a_doze_and_not_for_a_blink(ported, astronaut):
    awake = facefit.align(astronaut)
    points = awake.points.copy()
    points[:, [37, 38, 43, 44]] = points[:, [41, 40, 47, 46]]
    asleep = replace(awake, points=points)
    story = [awake] * 5 + [asleep] * 2 + [awake] * 3 + [asleep] * 8 + [awake[:0]] + [asleep] * 3
    frames = [(number + 1, number / 8, faces) for number, faces in enumerate(story)]
    assert list(ported["drowsy_times"](frames)) == [15 / 8, 16 / 8, 17 / 8]


def test_the_textured_mask_lies_around_the_eyes_and_leaves_them_open(ported, astronaut):
    (face,) = facefit.align(astronaut).scaled(4, origin=(160, 50))
    image = np.zeros((600, 600, 3), np.uint8)
    ported["wear"](image, face.mesh, ported["texture"])
    x, y = np.rint(face.mesh[:, :2]).astype(int).T
    painted = image[y, x].any(axis=1)
    assert painted[[168, 226, 446]].all()  # Between the eyes, and beside them.
    assert not painted[[468, 473, 10, 2, 152]].any()  # The pupils, the forehead, the nose and the chin.
    assert (ported["masked"] != cv2.imread("photo.jpg")).any()


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files(name):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", PAGES[name].read_text(encoding="utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    words = set(re.findall(r"\w+", PAGES["python-api.md"].read_text(encoding="utf-8")))
    calls = (facefit.Aligner, facefit.Tracker, facefit.track, facefit.train, facefit.evaluate)
    public = {*facefit.__all__, *(option for call in calls for option in inspect.signature(call).parameters)}
    public |= {name for name in dir(facefit.Table) if not name.startswith("_")}
    assert public - words == set()
