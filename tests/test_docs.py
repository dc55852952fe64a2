"""The manual's examples run, and its links lead somewhere."""

import inspect
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import facefit
from facefit.io.images.files import write_photo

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


@pytest.mark.parametrize("name", list(filter(examples, PAGES)))
def test_examples_run(name, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "reader"))
    names = {}
    for example in examples(name):
        exec(compile(example, PAGES[name], "exec"), names)
    assert all(len(value) for value in names.values() if isinstance(value, facefit.Faces))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files(name):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", PAGES[name].read_text(encoding="utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_api_page_names_everything_public():
    words = set(re.findall(r"\w+", PAGES["python-api.md"].read_text(encoding="utf-8")))
    calls = (facefit.Aligner, facefit.Tracker, facefit.track, facefit.train, facefit.evaluate)
    public = {*facefit.__all__, *(option for call in calls for option in inspect.signature(call).parameters)}
    public |= {name for name in dir(facefit.Faces) if not name.startswith("_")}
    assert public - words == set()
