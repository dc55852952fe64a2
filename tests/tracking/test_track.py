"""One face in made-up frames. Each part of the person's model is needed by a test that takes it out."""

import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import facefit
from facefit.cascade.fitting import Cascade
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking import track as tracking
from facefit.tracking.looks import Looks
from facefit.tracking.method import Method
from facefit.tracking.track import Track

MODEL = facefit.load_model("default")
N_CLEAN, LIPS, EYES = 12, np.s_[48:], np.s_[36:48]
CARD = cv2.resize(np.random.default_rng(1).integers(0, 256, (7, 10), np.uint8), (70, 50))


@pytest.fixture(scope="module")
def head(astronaut):
    return cv2.cvtColor(astronaut[20:240, 110:350], cv2.COLOR_RGB2GRAY)


def moved(head, x):
    return cv2.warpAffine(
        head, np.array([[1.0, 0, x], [0, 1, 0]]), head.shape[::-1], borderMode=cv2.BORDER_REFLECT
    )


def start(head, model=MODEL, particles=None, adapt=True, smooth=True, **changes):
    method = Method.of(model.cascade, model.regions, model.prior, particles, adapt, smooth)._replace(
        **changes
    )
    return Track(method, Picture(head), facefit.Aligner(model).search(Picture(head))[0])


def play(track, head, fault=lambda frame, n: frame, n_frames=N_CLEAN + 18):
    """The head sways, and after some clean frames has the fault. Yields how far each point has slipped."""
    first = track.points
    for n in range(n_frames):
        frame = moved(head, x := 8 * float(np.sin(n / 5)))
        track.advance(Picture(fault(frame, n - N_CLEAN) if n >= N_CLEAN else frame), 1 / 30)
        yield np.abs(track.points - x - first)


def slip(track, head, fault):
    return np.mean(list(play(track, head, fault))[-10:])


def blurred(frame, n):
    return cv2.blur(frame, (5, 17))


def covered(frame, n):
    frame[112:162, 55 + 2 * n : 125 + 2 * n] = CARD
    return frame


def test_knowing_the_person_mends_a_blurred_face(head):
    assert slip(start(head), head, blurred) < 0.6 * slip(start(head, adapt=False), head, blurred)


def test_the_decomposition_keeps_a_cover_from_dragging_the_face(head, monkeypatch):
    with_it = slip(start(head), head, covered)
    decompose = Looks.decompose

    def evenly(looks, patches, seen):
        match = decompose(looks, patches, seen)
        errors = np.full_like(seen, match.errors.mean())
        return match._replace(errors=errors, weights=1 / errors)

    monkeypatch.setattr(Looks, "decompose", evenly)
    assert with_it < 0.5 * slip(start(head), head, covered)


def test_covered_points_are_marked_and_then_cleared(head):
    track = start(head)
    assert slip(track, head, covered) < 1
    assert np.median(track.visibility[LIPS]) < 0.2
    assert track.visibility[EYES].min() > 0.8
    assert track.surprise > 3
    assert not track.clear
    for _ in range(6):
        track.advance(Picture(head), 1 / 30)
    assert track.clear
    assert track.visibility[LIPS].min() > 0.8


def test_the_gate_keeps_a_cover_out_of_the_person(head):
    track = start(head)
    slip(track, head, lambda frame, n: frame)
    known = track._person.looks.vectors.copy()
    for _ in range(20):
        track.advance(Picture(covered(head.copy(), 10)), 1 / 30)
    np.testing.assert_array_equal(track._person.looks.vectors, known)


def test_what_stays_is_learned_in_the_end(head):
    track, soft = start(head), Picture(cv2.GaussianBlur(head, (0, 0), 2.5))
    track.advance(soft, 0.5)
    assert not track.clear
    for _ in range(30):
        track.advance(soft, 0.5)
    assert track.clear
    assert track.surprise < 1.5


def test_recovery_starts_the_person_from_the_cascade_where_the_flow_is_lost(head, monkeypatch):
    def after_a_lurch():
        track, lurch = start(head), Similarity(1.15 * np.exp(0.45j), 0).after(Similarity(1, -115 - 105j))
        lurch = Similarity(complex(lurch.turn), complex(lurch.shift) + 115 + 105j)
        expected = lurch(track.points)
        track.advance(Picture(cv2.warpAffine(head, lurch.matrix(), head.shape[::-1])), 1 / 30)
        return track.unbroken, np.abs(track.points - expected).mean() < 1.5

    assert after_a_lurch() == (True, True)
    monkeypatch.setattr(tracking, "recover", lambda shapes, errors: shapes[0])
    assert after_a_lurch() != (True, True)


@pytest.mark.parametrize(
    ("options", "rests"),
    [({}, True), ({"adapt": False}, False), ({"smooth": False}, False), ({"particles": 3}, False)],
)
def test_the_cascade_rests_while_the_person_explains_the_frames(head, options, rests):
    track = start(head, **options)
    frames = [(track.fitted, len(track.face.regions), gaps.mean()) for gaps in play(track, head)]
    fitted, n_regions, gaps = np.transpose(frames)
    assert 0.03 < fitted.mean() < 0.25 if rests else fitted.all()
    assert set(n_regions) == {len(MODEL.regions)}
    assert gaps.max() < 1


def test_a_black_frame_is_given_up_without_a_fit(head, monkeypatch):
    track = start(head)
    monkeypatch.delattr(Cascade, "fit")
    track.advance(Picture(0 * head), 1 / 30)
    assert (track.confidence, track.unbroken, track.fitted) == (0, False, False)


def test_the_person_holds_a_face_that_the_cascade_denies_but_not_for_ever(head, monkeypatch):
    track, run, confidences = start(head), Track._run_cascade, []
    monkeypatch.setattr(Track, "_run_cascade", lambda *given: run(*given)._replace(confidence=0.01))
    for _ in range(20):
        track.advance(Picture(head), 0.5)
        confidences.append(track.confidence)
    assert confidences[0] > 0.5 > confidences[-1]


def test_the_plain_method_is_the_cascade_from_the_last_frame(head):
    model = replace(MODEL, regions=())
    track, picture = start(head, model, particles=1, smooth=False), Picture(moved(head, 4))
    expected = model.cascade.fit(picture, track.frame).points[0]
    track.advance(picture, 1 / 30)
    np.testing.assert_allclose(track.points, expected, atol=1e-3)


@pytest.mark.parametrize("paper", [False, True])
def test_a_cascade_without_a_guess_is_followed_by_either_method(head, paper):
    options = {"particles": 10, "smooth": False, "personal": False, "predict": False} if paper else {}
    track = start(head, facefit.load_model("sift"), **options)
    assert np.max([gaps.mean() for gaps in play(track, head, n_frames=8)]) < 1.5
    assert (track._person is None) == paper


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "io/released").glob("*.facefit")), ids=lambda path: path.stem
)
def test_released_models_follow_a_move(head, path):
    model = facefit.load_model(path)
    method = Method.of(model.cascade, model.regions, model.prior, None, True, True)
    track = Track(method, Picture(head), facefit.Aligner(model).fit_box(Picture(head), [67, 58, 162, 158]))
    assert np.max([gaps.mean() for gaps in play(track, head, n_frames=6)]) < 5


def test_a_track_is_small_and_does_not_grow(head):
    track = start(head)

    def size():
        return len(pickle.dumps([track._person.looks, track._crop, track._estimate, track._occlusion]))

    first = size()
    slip(track, head, lambda frame, n: frame)
    assert size() < first + 1000 < 250_000


def test_the_cascade_never_rests_while_little_is_explained(head):
    track = start(head)
    track._person._settled = track._person._settled + 9  # As after fast motion, when any errors are usual.
    track.advance(Picture(moved(head, 35)), 1 / 30)
    assert track.fitted


def test_the_cascade_rests_longer_the_more_is_explained(head):
    def share_fitted(noise):
        track, rng = start(head), np.random.default_rng(0)
        frames = (np.uint8(np.clip(head + rng.normal(0, noise, head.shape), 0, 255)) for _ in range(45))
        return np.mean([track.advance(Picture(frame), 1 / 30) or track.fitted for frame in frames])

    assert 0.04 < share_fitted(0) < share_fitted(30) / 1.5
