"""Training as users call it."""

import errno
import tempfile
from pathlib import Path

import numpy as np
import pytest

import facefit
from facefit import FacefitError, Model, limits, network
from facefit.cli import main
from facefit.io.images.files import write_photo


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["train", *map(str, arguments)])
    return stop.value.code


def write_pts(folder, pictures, points):
    for number, picture in enumerate(pictures):
        write_photo(folder / f"{number}.png", np.dstack([picture] * 3))
        np.savetxt(folder / f"{number}.pts", points + 1)
    return folder


@pytest.fixture(scope="module")
def face_model(portraits):
    return facefit.train(portraits)


def test_a_new_scheme_works_at_once_with_the_detector(face_model, astronaut, five_points):
    assert (face_model.info["descriptor"], face_model.scheme.mirror) == ("learned", (1, 0, 2, 4, 3))
    faces = facefit.align(astronaut, model=face_model)
    assert len(faces) == 1
    assert np.abs(faces.points[0] - five_points).max() < 2
    assert faces.visibility.min() > 0.5


def test_it_tracks_and_knows_when_the_face_is_gone(face_model, astronaut, five_points):
    tracker = facefit.Tracker(face_model)
    for x in range(0, 16, 2):
        faces = tracker.update(astronaut[:256, x : x + 400])
    assert np.abs(faces.points - (five_points - (x, 0))).max() < 2
    assert len(tracker.update(astronaut[256:, :400])) == 0


def test_a_cover_lowers_the_visibility_of_the_points_under_it(face_model, astronaut, five_points):
    covered, (x, y) = astronaut.copy(), five_points[0].astype(int)
    covered[y - 14 : y + 14, x - 14 : x + 14] = astronaut[300:328, 100:128]
    visibility = facefit.align(covered, [177, 78, 272, 178], model=face_model).visibility[0]
    assert visibility[0] < 0.5 < visibility[1]


@pytest.mark.parametrize(
    ("options", "descriptor", "pixels"),
    [
        ({}, "sift", 1.5),
        ({"method": "sdm", "descriptor": "pixels"}, "pixels", 1.5),
        ({"method": "esr"}, "pixels", 2.5),
    ],
)
def test_things_that_are_not_faces(arrows, draw_arrow, tmp_path, options, descriptor, pixels):
    facefit.train(arrows, **options).save(tmp_path / "arrow.facefit")
    aligner = facefit.Aligner(tmp_path / "arrow.facefit")
    model = aligner.model
    assert (model.info["descriptor"], model.info["boxes"], model.scheme.mirror) == (descriptor, "labels", ())
    fits = [(aligner(picture, box), points) for picture, points, box in map(draw_arrow, range(100, 120))]
    assert np.mean([np.linalg.norm(found.points[0] - points, axis=1) for found, points in fits]) < pixels
    assert np.median([found.confidence for found, _ in fits]) > 0.5
    assert np.isnan(fits[0][0].pose).all()
    assert aligner(draw_arrow(0)[0], [10, 5, 100, 35]).confidence < 0.5


def test_own_boxes_use_no_bundled_weights_and_a_seed_fixes_the_model(portraits, tmp_path, monkeypatch):
    monkeypatch.setattr(network.Network, "__call__", None)
    monkeypatch.setattr("facefit.model._bundled", None)
    for name, seed in zip("abc", (0, 0, 1), strict=True):
        facefit.train(portraits, own_boxes=True, seed=seed).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


@pytest.mark.parametrize("points", [[[10, 10], [30, 10]], [[20, 5], [20, 15], [20, 30]]])
def test_blank_photos_and_points_in_a_line_give_a_model_that_loads(tmp_path, points):
    write_pts(tmp_path, np.zeros((5, 40, 40), np.uint8), np.array(points))
    facefit.train(tmp_path).save(tmp_path / "blank.facefit")
    assert facefit.load_model(tmp_path / "blank.facefit").scheme.n_points == len(points)


def test_too_many_labels_are_thinned_and_too_few_refused(arrows, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRAINED", 6)
    info = facefit.train(arrows, own_boxes=True).info
    assert info["n_trained"] + info["n_held_out"] == 6
    monkeypatch.setattr(limits, "FEWEST_TRAINED", 31)
    with pytest.raises(FacefitError, match="at least 31 labels, not 30"):
        facefit.train(arrows)


def test_the_command_writes_the_model_and_prints_its_error(portraits, arrows, tmp_path, capsys):
    output = tmp_path / "new" / "mine.facefit"
    options = "--descriptor", "sift", "--mirror", "0-1, 3-4", "--backgrounds", arrows.parent
    assert run(portraits, "-o", output, *options) == 0
    model = facefit.load_model(output)
    assert (model.name, model.scheme.mirror, model.info["boxes"]) == ("mine", (1, 0, 2, 4, 3), "detector")
    assert f"held-out labels: {model.info['held_out_error']}%" in capsys.readouterr().err
    assert model.info["held_out_error"] < 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "lbf"], "one of pocr, sdm, esr"),
        (["--descriptor", "hog"], "one of learned, sift, pixels"),
        (["--method", "esr", "--descriptor", "sift"], "must be pixels"),
        (["--descriptor", "learned"], "is for faces"),
        (["--descriptor", "learned", "--own-boxes"], "needs the detector's boxes"),
        (["--mirror", "0,1"], "pairs such as"),
        (["--mirror", "0-6"], "from 0 to 5"),
        (["--seed", "-1"], "0 or more"),
        (["--backgrounds", "absent"], "absent: No such file"),
        (["--backgrounds", "."], "no photos"),
        (["-o", "notes.txt"], "ends in .facefit"),
        (["-o", "notes.txt/mine.facefit"], "Not a directory"),
    ],
)
def test_bad_options_get_one_line_before_training(arrows, tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("facefit.training.pipeline.learn_cascade", None)
    Path("notes.txt").write_text("mine")
    assert run(arrows, "-o", "mine.facefit", *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_bad_labels_are_all_named_before_training(tmp_path, capsys):
    write_pts(tmp_path, np.zeros((8, 40, 40), np.uint8), np.array([[5, 5], [30, 5], [20, 30]]))
    (tmp_path / "1.png").unlink()
    (tmp_path / "2.pts").write_text("")
    (tmp_path / "3.pts").write_text("5 5\n30 5\n")
    (tmp_path / "4.pts").write_text("5 5\n30 5\n900 900\n")
    assert run(tmp_path, "-o", tmp_path / "mine.facefit") == 1
    told = capsys.readouterr().err
    assert [f"{number}.pts" in told for number in range(6)] == [False, True, True, True, True, False]


def test_a_label_with_left_for_right_is_named(tmp_path):
    points = np.array([[5, 5], [30, 5], [18, 18], [8, 30], [27, 30]])
    write_pts(tmp_path, np.zeros((6, 40, 40), np.uint8), points)
    np.savetxt(tmp_path / "0.pts", points[[1, 0, 2, 4, 3]])
    with pytest.raises(FacefitError, match=r"^\S*0\.pts: its points are in another order"):
        facefit.train(tmp_path)


def test_a_clip_of_labelled_frames(tmp_path, make_clip, draw_arrow):
    frames, shapes, boxes = zip(*map(draw_arrow, range(17)), strict=True)
    (tmp_path / "annot").mkdir()
    make_clip(tmp_path / "vid.avi", frames[:16])
    for number, points in enumerate(shapes[:16], 1):
        np.savetxt(tmp_path / "annot" / f"{number:06}.pts", points + 1)
    fitted = facefit.align(frames[16], boxes[16], model=facefit.train(tmp_path)).points[0]
    assert np.abs(fitted - shapes[16]).mean() < 1


def test_a_model_that_cannot_be_saved_is_kept_elsewhere(face_model, tmp_path, monkeypatch, capsys):
    output, save = tmp_path / "full.facefit", Model.save

    def save_unless_full(model, path):
        if path == output:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        save(model, path)

    monkeypatch.setattr("facefit.training.pipeline.train", lambda *_, **__: face_model)
    monkeypatch.setattr(Model, "save", save_unless_full)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run("labels", "-o", output) == 1
    (rescued,) = tmp_path.glob("*/*.facefit")
    assert f"No space left on device; the model is saved as {rescued}" in capsys.readouterr().err
    assert facefit.load_model(rescued).info == face_model.info


def test_fifty_photos_are_enough_for_300w(data):
    labels = sorted(data.glob("300w/train/*/*.pts"))[::40]
    model = facefit.train(labels)
    assert model.scheme.name == "ibug68"
    faces = facefit.align(facefit.example_photo(), model=model, measure="all")
    assert np.isfinite(faces.pose).all() and np.isfinite(faces.points3d).all()
    assert np.isfinite(faces.gaze).all() and faces.action_unit("AU12_c") == 1
    assert np.isfinite(faces.irises).all()
    assert facefit.evaluate(data / "300w/test/lfpw", model)[0].mean < 4.5


@pytest.mark.parametrize(
    ("options", "message"), [({"seed": 0.5}, "whole number"), ({"backgrounds": "absent"}, "absent: No such")]
)
def test_a_bad_option_is_refused_before_the_labels_are_read(options, message):
    with pytest.raises(facefit.FacefitError, match=message):
        facefit.train("no labels", **options)
