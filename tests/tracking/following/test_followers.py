"""Faces in made-up frames. Each mechanism of the default follower has a test that takes it out."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pytest

import facefit
from facefit.cascade.fitting import Cascade
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.records import take
from facefit.tracking.following import appearance, kalman, personal, trust
from facefit.tracking.following.choose import follower_factory

MODEL = facefit.load_model("default")
RELEASED = sorted((Path(__file__).parents[2] / "io/released").glob("*.facefit"))
BOX = [67, 58, 162, 158]
N_CLEAN, LIPS, EYES = 12, np.s_[48:], np.s_[36:48]
CARD = cv2.resize(np.random.default_rng(1).integers(0, 256, (7, 10), np.uint8), (70, 50))


@pytest.fixture(scope="module")
def head(astronaut):
    return cv2.cvtColor(astronaut[20:240, 110:350], cv2.COLOR_RGB2GRAY)


def moved(head, x):
    matrix = np.array([[1.0, 0, x], [0, 1, 0]])
    return cv2.warpAffine(head, matrix, head.shape[::-1], borderMode=cv2.BORDER_REFLECT)


def start(head, model=MODEL, particles=None, adapt=True, smooth=True, boxes=(BOX,)):
    """A follower, and the points that it starts from."""
    follower = follower_factory(model.cascade, model.regions, model.prior, particles, adapt, smooth)()
    fits = facefit.Aligner(model).finder.fit_boxes(Picture(head), np.array(boxes))
    return follower, follower.start(Picture(head), fits).points


class Run(NamedTuple):
    """offsets: (n_frames, n_points), from where each point should be. frames: what the follower gave."""

    follower: object
    offsets: np.ndarray
    frames: list

    @property
    def slip(self):
        return np.abs(self.offsets[-10:]).mean()

    @property
    def jitter(self):
        return np.abs(np.diff(self.offsets[-15:], axis=0)).mean()

    @property
    def fitted(self):
        return np.array([frame.fitted[0] for frame in self.frames])


def clean(frame, n):
    return frame


def sway(n):
    return 8 * float(np.sin(n / 5))


def play(head, fault=clean, n_frames=N_CLEAN + 18, path=sway, **options):
    """The head moves along a path, and after some clean frames has the fault."""
    follower, first = start(head, **options)
    frames, offsets = [], []
    for n in range(n_frames):
        frame = moved(head, path(n))
        frames.append(follower.advance(Picture(fault(frame, n - N_CLEAN) if n >= N_CLEAN else frame), 1 / 30))
        offsets.append(frames[-1].fits.points[0] - path(n) - first[0])
    return Run(follower, np.array(offsets), frames)


def blurred(frame, n):
    return cv2.blur(frame, (5, 17))


def covered(frame, n):
    frame[112:162, 55 + 2 * n : 125 + 2 * n] = CARD
    return frame


def dim(frame, n):
    return np.uint8(np.clip(0.08 * frame + np.random.default_rng(n).normal(9, 3, frame.shape), 0, 255))


def test_knowing_the_person_mends_a_blurred_face(head):
    assert play(head, blurred).slip < 0.6 * play(head, blurred, adapt=False).slip


@pytest.mark.parametrize(
    ("fault", "measure", "module", "constant", "off"),
    [
        (blurred, "slip", trust, "HARMFUL_BLUR", 1e9),
        (dim, "jitter", trust, "HARMFUL_CONTRAST", 0.0),
        (covered, "slip", trust, "HARMFUL_COVER", 1e9),
        (covered, "slip", trust, "COVERED_VARIANCE", 0.0),
    ],
)
def test_a_spoiled_fit_is_trusted_less(head, monkeypatch, fault, measure, module, constant, off):
    with_it = getattr(play(head, fault), measure)
    monkeypatch.setattr(module, constant, off)
    assert with_it < 0.85 * getattr(play(head, fault), measure)


def test_covered_points_are_marked_and_then_cleared(head):
    run = play(head, covered)
    visibility = run.frames[-1].fits.visibility[0]
    assert run.slip < 1
    assert np.median(visibility[LIPS]) < 0.2
    assert visibility[EYES].min() > 0.8
    assert run.follower._state.last.trust.seen.min() < 0.05
    *_, last = [run.follower.advance(Picture(head), 1 / 30) for _ in range(6)]
    assert last.fits.visibility[0, LIPS].min() > 0.8


def test_a_point_is_covered_only_if_the_person_and_the_cascade_both_say_so():
    visibility, errors = np.float32([0.05, 0.05, 0.95]), np.float32([20, 1, 20])
    assert (trust.covering(visibility, errors) > 0.5).tolist() == [True, False, False]
    assert (trust.revise_visibility(visibility, errors) > 0.5).tolist() == [False, False, False]


def test_the_gate_keeps_a_cover_out_of_the_person(head):
    follower = play(head).follower
    known = follower._state.appearances.subspaces.vectors.copy()
    for _ in range(20):
        follower.advance(Picture(covered(head.copy(), 10)), 1 / 30)
    np.testing.assert_array_equal(follower._state.appearances.subspaces.vectors, known)


def test_what_stays_is_learned_in_the_end(head):
    (follower, _), soft = start(head), Picture(cv2.GaussianBlur(head, (0, 0), 2.5))
    follower.advance(soft, 0.5)
    assert follower._state.appearances.learned_at == 0
    for _ in range(30):
        follower.advance(soft, 0.5)
    assert follower._state.appearances.learned_at > 14


def test_a_surprise_wakes_the_cascade_until_it_has_become_usual(head, monkeypatch):
    def marked(frame, n):
        frame[140:160, 95:135] = CARD[:20, :40]
        return frame

    monkeypatch.setattr(personal, "MOST_DRIFT", 9)
    monkeypatch.setattr(appearance, "GATE", 1e9)
    monkeypatch.setattr(appearance.Appearances, "passes_gate", lambda self, row, trust, time: time < 0.35)
    fitted = play(head, marked, 150).fitted
    assert fitted[N_CLEAN : N_CLEAN + 3].all() and fitted[-30:].mean() < 0.3
    monkeypatch.setattr(appearance, "HABITUATION", 0)
    assert play(head, marked, 150).fitted[-30:].all()


def test_velocity_keeps_up_with_a_fast_pan(head, monkeypatch):
    def pan():
        return play(np.pad(head, ((0, 0), (0, 200)), "edge"), n_frames=16, path=lambda n: 0.7 * n * n)

    with_it = pan()
    monkeypatch.setattr(kalman, "_JUMP", 0)
    assert with_it.fitted.mean() < 0.5 * pan().fitted.mean()


def test_a_fit_after_skipped_frames_counts_for_more(head, monkeypatch):
    def gap():
        follower, _ = start(head)
        fit = Cascade.fit

        def shifted(*given, **options):
            fits = fit(*given, **options)
            return fits._replace(points=fits.points + 1)

        with monkeypatch.context() as patch:
            patch.setattr(Cascade, "fit", shifted)
            frames = [follower.advance(Picture(head), 1 / 30) for _ in range(18)]
        return (frames[-1].fits.points - frames[0].fits.points)[0, :17].real.mean()

    with_it = gap()
    monkeypatch.setattr(personal.PersonalFollower, "_frames_stood_for", lambda *_: 1)
    assert gap() < 0.9 * with_it


def test_a_jump_is_not_expected_to_go_on(head):
    follower, _ = start(head)
    motions = follower._state.motions._replace(velocities=np.complex64([[0, 30]]))
    near, far = (kalman.predict(motions, elapsed, follower._parts)[0] for elapsed in (0.1, 5))
    np.testing.assert_allclose(np.r_[near, far] - motions.transforms, [(0, 3), (0, 0)], atol=1e-4)


def test_the_cascades_fits_keep_the_pixels_from_drifting_in_dim_light(head, monkeypatch):
    with_it = play(head, dim, 50, adapt=False).slip
    monkeypatch.setattr(personal, "fit_points", lambda priors, *_: priors)
    assert with_it < 0.7 * play(head, dim, 50, adapt=False).slip


def test_flow_alone_grows_less_sure_with_each_frame(head, monkeypatch):
    monkeypatch.setattr(personal, "fit_points", lambda priors, *_: priors)
    early, late = (play(head, n_frames=n, adapt=False).follower._state.motions.covariances for n in (2, 20))
    assert late[0, 0, 0] > 2 * early[0, 0, 0]


def test_recovery_starts_the_person_from_the_cascade_after_a_lurch(head, monkeypatch):
    def after_a_lurch():
        follower, points = start(head)
        lurch = Similarity(1, 115 + 105j).after(Similarity(complex(1.15 * np.exp(0.45j)), 0))
        lurch = lurch.after(Similarity(1, -115 - 105j))
        followed = follower.advance(Picture(cv2.warpAffine(head, lurch.matrix(), head.shape[::-1])), 1 / 30)
        return followed.continuous[0], np.abs(followed.fits.points - lurch(points)).mean() < 1.5

    assert after_a_lurch() == (True, True)
    monkeypatch.setattr(personal, "recover", lambda shapes, errors: shapes[0])
    assert after_a_lurch() != (True, True)


@pytest.mark.parametrize(
    ("module", "constant", "off"), [(kalman, "DETAIL", 9.0), (personal, "REGION_GAIN", 1.0)]
)
def test_lips_that_move_are_followed_at_once(head, monkeypatch, module, constant, off):
    def lip_drop():
        follower = play(head, path=lambda n: 0).follower
        before = follower.advance(Picture(head), 1e-3).fits.points[0, 57]
        opened = head.copy()
        opened[132:150, 88:140] = head[129:147, 88:140]
        return (follower.advance(Picture(opened), 1e-3).fits.points[0, 57] - before).imag

    with_it = lip_drop()
    monkeypatch.setattr(module, constant, off)
    assert lip_drop() < 0.9 * with_it


@pytest.mark.parametrize(
    ("options", "skips"),
    [({}, True), ({"adapt": False}, False), ({"smooth": False}, False), ({"particles": 3}, False)],
)
def test_the_cascade_is_skipped_while_the_person_explains_the_frames(head, options, skips):
    run = play(head, **options)
    assert 0.03 < run.fitted.mean() < 0.25 if skips else run.fitted.all()
    assert all(len(frame.fits.regions) == 2 and frame.continuous[0] for frame in run.frames)
    assert np.abs(run.offsets).mean(axis=1).max() < 1


def test_the_cascade_is_skipped_longer_the_more_is_explained(head):
    def share_fitted(noise):
        (follower, _), rng = start(head), np.random.default_rng(0)
        frames = (np.uint8(np.clip(head + rng.normal(0, noise, head.shape), 0, 255)) for _ in range(45))
        return np.mean([follower.advance(Picture(frame), 1 / 30).fitted for frame in frames])

    assert 0.04 < share_fitted(0) < share_fitted(30) / 1.5


def test_the_cascade_is_never_skipped_while_little_is_explained(head):
    follower, _ = start(head)
    follower._state.appearances.usual_errors[:] = 9  # As after fast motion, when any errors are usual.
    assert follower.advance(Picture(moved(head, 35)), 1 / 30).fitted


@pytest.mark.parametrize("options", [{}, {"adapt": False}, {"particles": 3}])
def test_a_black_frame_loses_the_face(head, options):
    followed = start(head, **options)[0].advance(Picture(0 * head), 1 / 30)
    assert followed.fits.confidence < 0.5 and not followed.continuous


def test_the_person_holds_a_face_that_the_cascade_denies_but_not_for_ever(head, monkeypatch):
    (follower, _), fit = start(head), Cascade.fit
    denied = np.float32([0.01])
    monkeypatch.setattr(Cascade, "fit", lambda *given, **options: fit(*given)._replace(confidence=denied))
    frames = [follower.advance(Picture(head), 0.6) for _ in range(20)]
    assert frames[0].fits.confidence > 0.5 > frames[-1].fits.confidence
    assert frames[0].cascade_confidence == denied


def test_the_plain_method_is_the_cascade_from_the_last_frame(head):
    model, picture = replace(MODEL, regions=()), Picture(moved(head, 4))
    follower, _ = start(head, model, particles=1, smooth=False)
    expected = model.cascade.fit(picture, follower.advance(Picture(head), 1 / 30).fits.transforms).points
    np.testing.assert_allclose(follower.advance(picture, 1 / 30).fits.points, expected, atol=1e-3)


@pytest.mark.parametrize("particles", [None, 1])
def test_smoothing_takes_out_jitter(head, particles):
    assert play(head, particles=particles).jitter < 0.8 * play(head, particles=particles, smooth=False).jitter


@pytest.mark.parametrize("options", [{}, {"particles": 10, "smooth": False}])
def test_a_cascade_without_a_guess_is_followed_by_either_method(head, options):
    run = play(head, n_frames=8, model=facefit.load_model("sift"), **options)
    assert np.abs(run.offsets).mean(axis=1).max() < 1.5


def test_several_starts_steady_a_cascade_without_a_guess(head, monkeypatch):
    def jitter():
        return play(head, model=facefit.load_model(RELEASED[0]), smooth=False, path=lambda n: n % 2).jitter

    with_them = jitter()
    monkeypatch.setattr(personal, "N_STARTS", 1)
    assert with_them < 0.85 * jitter()


@pytest.mark.parametrize("particles", [None, 6])
@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_released_models_follow_a_move(head, path, particles):
    """These are toys, which by themselves can hardly keep up with a face."""
    run = play(head, n_frames=2 if particles else 6, model=facefit.load_model(path), particles=particles)
    assert np.abs(run.offsets).mean(axis=1).max() < 5


@pytest.mark.parametrize("options", [{}, {"adapt": False}, {"particles": 3}])
def test_each_face_is_followed_as_it_would_be_alone(head, options):
    """The second face is covered for a while, and the first is dropped halfway."""
    boxes = [BOX, np.add(BOX, [240, 0, 240, 0])]
    both, _ = start(np.hstack([head, head]), boxes=boxes, **options)
    alone, _ = start(np.hstack([head, head]), boxes=boxes[1:], **options)
    for n in range(16):
        second = covered(moved(head, n), n) if 4 <= n < 8 else moved(head, n)
        picture = Picture(np.hstack([head, second]))
        if n == 10:
            both.keep([1])
        expected, found = alone.advance(picture, 1 / 30), take(both.advance(picture, 1 / 30), [-1])
        np.testing.assert_allclose(found.fits.points, expected.fits.points, atol=0.5)
    both.keep([])
    assert not len(both.advance(picture, 1 / 30).fits.points)


def test_a_frames_result_is_not_changed_by_later_frames(head):
    follower, _ = start(head)
    first = follower.advance(Picture(head), 1 / 30)
    before = pickle.dumps([*first.fits[:4], *first[1:]])
    for frame in covered(head.copy(), 5), 0 * head:
        follower.advance(Picture(frame), 1 / 30)
    assert pickle.dumps([*first.fits[:4], *first[1:]]) == before


def test_a_face_takes_little_memory_and_that_does_not_grow(head):
    first, last = (len(pickle.dumps(play(head, n_frames=n).follower._state)) for n in (1, 30))
    assert last < first + 1000 < 200_000
