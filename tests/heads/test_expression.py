import cv2
import numpy as np
import pytest

import facefit
from benchmarks.measures.expression import calm_units
from facefit.heads.action_units import Rest
from facefit.heads.expression import _Filter
from facefit.heads.names import ACTION_UNITS, BLENDSHAPES, MIRRORED_BLENDSHAPES, UNITS
from recipes import action_units

UNTAUGHT = "cheekPuff cheekSquintLeft cheekSquintRight jawForward noseSneerLeft noseSneerRight tongueOut"


def measure(picture, **options):
    return facefit.align(picture, measure="expression", **options)[0]


def empty(face):
    values = zip(BLENDSHAPES + ACTION_UNITS, np.r_[face.blendshapes, face.action_units], strict=True)
    return {name for name, value in values if np.isnan(value)}


@pytest.fixture(scope="module")
def head():
    return next(head for head in facefit.load_model("default").heads if head.measure == "expression")


@pytest.fixture
def follow(head):
    """Gives one track so many frames with one unit's log odds raised, and returns the last frame's values."""
    units, rest, frames = head.units, Rest(), iter(range(10**6))

    def run(n_frames, unit=4, raised=0.0, gap=0.05):
        odds = units.with_blink(units.usual[:-1] + raised * np.equal(UNITS[:-1], unit), gap)
        for _ in range(n_frames):
            rest.learn(units, np.array(odds), np.ones(len(UNITS)), next(frames) / 30)
        return dict(zip(ACTION_UNITS, units(odds, rest), strict=True))

    return run


def test_a_smile_is_seen_and_only_what_nothing_taught_is_empty(astronaut):
    face = measure(astronaut)
    assert empty(face) == set(UNTAUGHT.split())
    assert face.blendshape("mouthSmileLeft") > 0.6 > 0.2 > face.blendshape("jawOpen")
    assert [face.action_unit(f"AU{unit}_c") for unit in (12, 25, 15, 27, 45)] == [1, 1, 0, 0, 0]


def test_a_mirror_swaps_left_and_right(astronaut):
    plain, mirrored = measure(astronaut), measure(astronaut[:, ::-1])
    np.testing.assert_allclose(mirrored.blendshapes[MIRRORED_BLENDSHAPES], plain.blendshapes, atol=0.1)
    np.testing.assert_allclose(
        mirrored.action_units[: len(UNITS)], plain.action_units[: len(UNITS)], atol=0.1
    )


def test_a_mouth_off_the_picture_is_unknown_and_the_eyes_are_not(astronaut):
    unknown = empty(measure(astronaut[:132], boxes=[[177, 78, 272, 178]]))
    assert {"jawOpen", "mouthSmileLeft", "AU12_p", "AU12_c"} <= unknown
    assert not {"eyeBlinkLeft", "browInnerUp", "AU01_c", "AU45_r"} & unknown


def test_a_profile_has_no_action_units(data):
    assert {"AU12_p", "AU04_c"} <= empty(measure(data / "cases/profile_yaw.png"))


def test_a_face_too_small_for_the_regions_has_no_values(astronaut):
    small = cv2.resize(astronaut, (128, 128), interpolation=cv2.INTER_AREA)
    face = facefit.align(small, [[44, 19, 68, 44]], measure="all")[0]
    assert len(empty(face)) == len(BLENDSHAPES + ACTION_UNITS) and np.isnan(face.gaze).all()


def test_a_tracked_face_follows_its_brows_to_what_a_photo_gives(astronaut):
    raised = astronaut.copy()
    raised[78:92, 185:265] = astronaut[82:96, 185:265]
    tracker, brows = facefit.Tracker(measure="expression"), np.char.startswith(BLENDSHAPES, "brow")
    *_, faces = [tracker.update(rgb) for rgb in [astronaut] * 5 + [raised] * 30]
    before, after = (measure(rgb).blendshapes[brows] for rgb in (astronaut, raised))
    assert np.abs(faces.blendshapes[0, brows] - after).max() < 0.4 * np.abs(before - after).max()


def test_low_brows_become_the_persons_rest_and_a_frown_beyond_it_is_seen(follow):
    assert follow(1, raised=4)["AU04_c"] == 1
    assert follow(60, raised=4)["AU04_p"] < 0.2
    assert follow(150, raised=9)["AU04_c"] == 1


def test_parted_lips_never_become_the_rest(follow):
    assert follow(300, 25, raised=5)["AU25_c"] == 1


def test_narrow_eyes_are_no_blink_but_can_still_blink(follow):
    assert follow(1, gap=0.026)["AU45_r"] > 2 > 0.5 > follow(60, gap=0.026)["AU45_r"]
    blink = follow(1, gap=0.008)
    assert blink["AU45_c"] == 1 and blink["AU45_r"] > 4.5


def test_the_filter_halves_noise_and_passes_a_blink_at_once():
    smoother, blink = _Filter(), np.char.startswith(BLENDSHAPES, "eyeBlink")
    noisy = np.random.default_rng(0).normal(0.2, 0.01, (60, len(BLENDSHAPES)))
    smooth = [smoother.add(shapes, index / 30) for index, shapes in enumerate(noisy)]
    assert np.abs(np.diff(smooth, axis=0)).mean() < 0.3 * np.abs(np.diff(noisy, axis=0)).mean()
    np.testing.assert_allclose(smoother.add(0.2 + 0.4 * blink, 2)[blink], 0.6)


def test_left_is_the_persons_own_and_a_wink_is_no_blink(data):
    face = measure(data / "cases/wink_a.png")
    assert face.blendshape("eyeBlinkLeft") > face.blendshape("eyeBlinkRight") + 0.2
    assert face.action_unit("AU45_c") == 0


def test_calm_faces_have_few_units(data):
    assert np.nansum(calm_units(data.glob("pupils/test/*.jpg")), axis=1).mean() <= 1


def test_the_units_fit_the_models_networks(data):
    """CK+ taught them, so this is not accuracy. It fails if a network changes and the head does not."""
    labels = action_units.read_labels(data)
    aligner, names = facefit.Aligner(measure="expression"), list(labels)[::2]
    chances = np.array([aligner(data / "ck/peak" / name).action_units[0, : len(UNITS) - 1] for name in names])
    areas = action_units.areas_under_roc(np.nan_to_num(chances), np.array([labels[name] for name in names]))
    assert areas.mean() > 0.94
