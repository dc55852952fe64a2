import numpy as np
import pytest

import facefit as library
from facefit.batch import crops
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb


def test_each_face_of_a_photo_gets_the_crop_that_python_gives(facefit, save, face, files):
    save("in/day/a.png", pair := np.hstack([face, face[:, ::-1]]))
    save("in/none.png", np.zeros_like(face))
    line = "align in -o a.csv --crops in/crops --template arcface --crop-size 224"
    assert facefit(line) == facefit(line) == (0, b"", [])
    assert set(files("in/crops")) == {
        ".facefit-drawn",
        "day/.facefit-written",
        "day/a_face0.png",
        "day/a_face1.png",
    }
    written = [read_rgb(f"in/crops/day/a_face{number}.png") for number in range(2)]
    assert np.array_equal(written, library.align(pair).crops(pair, 224, template="arcface"))


def test_earlier_crops_are_kept_unless_overwritten(facefit, save, files):
    save("a.png"), save("out/a_face0.png")
    before, ran = files("out"), facefit("align a.png --crops out")
    assert ran.code == 1 and "differs" in ran.errors[0] and files("out") == before
    assert facefit("align a.png --crops out --overwrite").code == 0
    assert read_rgb("out/a_face0.png").shape[0] == 112


def test_a_crop_of_a_face_that_is_gone_does_not_pass_for_current(facefit, save, face, files):
    save("a.png")
    facefit(line := "align a.png --crops out")
    save("a.png", np.zeros_like(face))
    before, ran = files("out"), facefit(line)
    assert ran.code == 1 and "did not find" in ran.errors[0] and files("out") == before
    assert facefit(f"{line} --overwrite").code == 0 and "a_face0.png" not in files("out")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("--crops . --overwrite", 1, "one of the inputs"),
        ("--crops out --draw out", 1, "a crop may get this name"),
        ("--crops a.png", 1, "this is a file"),
        ("--crops out --crop-size 0", 1, "size must be"),
        ("--template ffhq", 2, "need a folder"),
    ],
)
def test_bad_plans_are_refused(facefit, save, files, line, code, message):
    save("a.png"), save("a_face0.png")
    before, ran = files("."), facefit(f"align a.png a_face0.png {line}")
    assert ran.code == code and message in " ".join(ran.errors) and files(".") == before


def test_a_steady_cut_goes_with_the_head_but_not_with_the_lips():
    steady = crops.SteadyCut()
    assert steady.update(Similarity(2j, 10), 0, 0) == pytest.approx((2j, 10))
    assert steady.update(Similarity(2j, 110), 100, 0.03) == pytest.approx((2j, 110))
    turn, shift = steady.update(Similarity(2.2j, 120), 100, 0.06)
    assert abs(turn - 2j) < 0.05 and abs(shift - 110) < 3
    assert steady.update(Similarity(2.2j, 120), 100, 3) == pytest.approx((2.2j, 120))
