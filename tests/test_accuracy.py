"""The bundled models keep their accuracy on the public test photos, measured as the benchmark does."""

import numpy as np

import facefit
from benchmarks.accuracy import confidence, detection, photos, pose, regions
from benchmarks.harness.bench import Bench


def test_default_end_to_end(data):
    evaluation = facefit.evaluate(data / "300w/test")
    means = photos.subset_means(evaluation, evaluation["default"])
    assert means["common"] <= 3.05
    assert means["challenging"] <= 5.5


def test_the_detector_keeps_its_precision(data):
    assert detection.detector_precision(detection.wider_faces(Bench(data))) >= 0.925


def test_sift_from_boxes(data):
    evaluation = facefit.evaluate(data / "300w/test", "sift", boxes=data / "300w/test/boxes.csv")
    assert photos.subset_means(evaluation, evaluation["sift"])["common"] <= 4.0


def test_few_faces_where_there_are_none(data):
    assert 100 * np.mean([len(facefit.align(photo)) for photo in Bench(data).photos("no_faces/test")]) <= 2


def test_confidence_tells_good_fits_from_bad(data):
    trials = confidence.trials(Bench(data), "default")
    assert confidence.roc_area(*trials) >= 0.95
    assert confidence.calibration_error(*trials) <= 0.05


def test_irises(data):
    error, given = regions.pupil_error(Bench(data), lambda path: facefit.align(path).irises[..., :2])
    assert error <= 2.0
    assert given >= 0.97


def test_shut_and_open_eyes(data):
    shut, opened = regions.openings(Bench(data), lambda path: facefit.align(path).eye_opening)
    assert shut >= 0.98
    assert opened >= 0.92  # Most of the rest are narrow eyes, seen by one camera.


def test_pose_holds_to_profile(data):
    errors, turned = pose.pose_errors(Bench(data))
    assert np.isfinite(errors[:, 0]).mean() >= 0.98
    assert np.nanmean(errors) <= 4.2
    assert np.nanmean(errors[turned, 1]) <= 7


def test_winks_profiles_and_dark_glasses(data):
    def face(name):
        return facefit.align(data / "cases" / f"{name}.png")[0]

    for right, left in (face("wink_a").eye_opening, face("wink_b").eye_opening):
        assert left < 0.12 < 0.25 < right
    assert abs(face("profile_yaw").view[1]) > np.radians(70)
    assert np.isnan(face("profile_yaw").eye_opening).sum() == 1
    assert face("profile_missed").confidence >= 0.5
    assert np.isnan(face("sunglasses").eye_opening).all()
