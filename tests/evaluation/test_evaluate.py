import numpy as np
import pytest

import facefit
from facefit import FacefitError
from facefit.evaluation.measures import SUBSETS


def eyes(face):
    return np.linalg.norm(face[36] - face[45])


def off(face, percent):
    """The face moved sideways by that share of the distance between its outer eye corners."""
    return face + np.array([percent / 100 * eyes(face), 0])


def test_a_table_with_planted_errors(labelled, face, table):
    rows = [("one/a.png", "", off(face, 4)), ("two/b.png", "", off(face, 30))]
    evaluation = facefit.evaluate(labelled, table(labelled / "tool.csv", rows))
    (score,) = evaluation.scores
    np.testing.assert_allclose(score.errors, [4, 30, np.nan], atol=1e-3)
    summary = score.mean, score.mean_found, score.median, score.auc, score.failure_rate, score.n_missed
    assert summary == pytest.approx((44 / 3, 17, 30, 1 / 6, 2 / 3, 1), abs=1e-3)
    assert " ".join(str(evaluation).splitlines()[1].split()[1:]) == "file 14.67 17.00 30.00 0.167 66.7% 1"


@pytest.mark.parametrize(
    ("unit", "length"),
    [
        ("eyes", eyes),
        ("pupils", lambda face: np.linalg.norm(face[36:42].mean(axis=0) - face[42:48].mean(axis=0))),
        ("size", lambda face: np.ptp(face, axis=0).mean()),
        ("0,16", lambda face: np.linalg.norm(face[0] - face[16])),
    ],
)
@pytest.mark.parametrize(("points", "n_wrong"), [(68, 3), (51, 2), (49, 1)])
def test_units_and_subsets(unit, length, points, n_wrong, labelled, face, table, tmp_path):
    fitted = face.copy()
    fitted[[8, 30, 60], 1] += 5
    tool = table(tmp_path / "tool.csv", [("a.png", "", fitted)])
    error = facefit.evaluate(labelled, tool, unit=unit, points=points)[0].errors[0]
    assert error == pytest.approx(100 * 5 * n_wrong / points / length(face), abs=1e-3)


def test_a_tool_may_give_just_the_points_that_count_but_no_fewer(labelled, face, table, tmp_path):
    inner = off(face, 2)[list(SUBSETS[49])]
    gappy = np.vstack([[np.nan, np.nan], inner[1:]])
    tool = table(tmp_path / "tool.csv", [("a.png", "", inner), ("b.png", "", gappy)])
    np.testing.assert_allclose(
        facefit.evaluate(labelled, tool, points=49)[0].errors, [2, np.nan, np.nan], 1e-3
    )
    with pytest.raises(FacefitError, match="it has 49 points, but the labels have 68; score just those"):
        facefit.evaluate(labelled, tool)


def test_each_fit_counts_for_one_face_the_nearest(labelled, face, table):
    truth = table(labelled / "truth.csv", [("one/a.png", "", off(face, x)) for x in (0, 40, -300)])
    tool = table(labelled / "tool.csv", [("one/a.png", "", off(face, x)) for x in (300, 37)])
    np.testing.assert_allclose(facefit.evaluate(truth, tool)[0].errors, [np.nan, 3, np.nan], 1e-3)


def test_faces_without_a_unit_are_left_out_and_counted(labelled, face):
    np.savetxt(labelled / "two/c.pts", np.where(np.arange(68)[:, None] == 36, np.nan, face + 1))
    evaluation = facefit.evaluate(labelled)
    assert (len(evaluation.labels), evaluation[0].n_missed) == (2, 0)
    assert "give the unit: 1 face." in str(evaluation)


def test_models_end_to_end_and_from_boxes(labelled, tmp_path):
    seen = []
    found = facefit.evaluate(labelled, ["default", "sift"], progress=lambda *counts: seen.append(counts))
    assert [(s.start, s.n_missed) for s in found.scores] == [("detector", 1)] * 2
    assert found["default"].mean_found < 1 < found["sift"].mean_found < 6
    assert seen == [(1, 3), (2, 3), (3, 3)]
    (tmp_path / "boxes.csv").write_text("source,x0,y0,x1,y1\nlabelled/two/b.png,177,78,272,178")
    given = facefit.evaluate(labelled, boxes=tmp_path / "boxes.csv")[0]
    assert (given.start, (given.errors < 2).tolist()) == ("given boxes", [False, True, False])
    with (tmp_path / "boxes.csv").open("a") as file:
        file.write("\nlabelled/one/typo.png,177,78,272,178")
    with pytest.raises(FacefitError, match=r"line 3: .*typo\.png does not exist"):
        facefit.evaluate(labelled, boxes=tmp_path / "boxes.csv")
    own = facefit.evaluate(labelled, facefit.load_model("default"), own_boxes=True)[0]
    assert (own.start, own.n_missed) == ("labels' boxes", 0)


def test_a_scheme_is_not_guessed_from_its_count(labelled, face, table):
    shuffled = table(
        labelled / "other.csv", [("one/a.png", "", face[np.random.default_rng(0).permutation(68)])]
    )
    assert facefit.evaluate(shuffled, shuffled).protocol.unit == "the face's size"
    for options, cause in [
        ({"models": "default"}, "default: its points are not those of the labels"),
        ({"models": shuffled, "unit": "eyes"}, "needs 300-W's 68 points"),
        ({"models": shuffled, "points": 49}, "cannot score 49 points"),
    ]:
        with pytest.raises(FacefitError, match=cause):
            facefit.evaluate(shuffled, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"models": []}, "at least one model"),
        ({"models": "gone.csv"}, "gone.csv: No such file"),
        ({"unit": "0,68"}, "two points from 0 to 67"),
        ({"unit": "3,3"}, "no face has the points"),
        ({"points": 5}, "cannot score 5 points"),
        ({"bound": float("nan")}, "the bound must be"),
        ({"boxes": "boxes.csv", "own_boxes": True}, "not from both"),
    ],
)
def test_bad_options(options, cause, labelled):
    with pytest.raises(FacefitError, match=cause):
        facefit.evaluate(labelled, **options)


def test_a_table_for_other_photos_is_refused(labelled, face, table):
    with pytest.raises(FacefitError, match="points for none of the labelled photos"):
        facefit.evaluate(labelled / "two", table(labelled / "tool.csv", [("one/a.png", "", face)]))


def test_clips_are_tracked_and_give_jitter(astronaut, face, table, make_clip, tmp_path):
    make_clip(tmp_path / "talk.mp4", [astronaut[:256, x : x + 320] for x in range(0, 12, 2)])
    faces = {frame: face - (2 * frame - 2, 0) for frame in (1, 2, 3, 6)}
    truth = table(tmp_path / "truth.csv", [("talk.mp4", frame, faces[frame]) for frame in faces])
    shakes = {1: 0, 2: 1, 3: 4, 6: 9}  # Frames 3 and 6 are no pair.
    tool = table(tmp_path / "tool.csv", [("talk.mp4", n, off(faces[n], shakes[n])) for n in faces])
    evaluation = facefit.evaluate(truth, ["default", tool])
    assert evaluation[1].jitter == pytest.approx(2, abs=1e-3)
    assert evaluation[0].mean < 2.5
    assert evaluation[0].jitter < 1
    assert "4 faces in 1 clip" in str(evaluation)
    evaluation.save_report(tmp_path / "report.html")
    assert "talk.mp4, frame 6" in (tmp_path / "report.html").read_text(encoding="utf-8")
