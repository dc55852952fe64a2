"""The bundled models keep their accuracy on the public test photos, measured as the benchmark does."""

import numpy as np

import facefit
from benchmarks.accuracy import confidence, detection, photos, pose, regions
from benchmarks.harness.bench import Bench


def test_default_end_to_end(data, figures):
    evaluation = facefit.evaluate(data / "300w/test")
    means = photos.subset_means(evaluation, evaluation["default"])
    figures(common_error=means["common"], challenging_error=means["challenging"])


def test_the_detector_keeps_its_precision(data, figures):
    figures(detector_precision=detection.detector_precision(detection.wider_faces(Bench(data))))


def test_sift_from_boxes(data, figures):
    evaluation = facefit.evaluate(data / "300w/test", "sift", boxes=data / "300w/test/boxes.csv")
    figures(sift_common_error=photos.subset_means(evaluation, evaluation["sift"])["common"])


def test_few_faces_where_there_are_none(data, figures):
    figures(false_faces=sum(len(facefit.align(photo)) for photo in Bench(data).photos("no_faces/test")))


def test_confidence_tells_good_fits_from_bad(data, figures):
    trials = confidence.trials(Bench(data), "default")
    figures(
        confidence_auc=confidence.roc_area(*trials), calibration_error=confidence.calibration_error(*trials)
    )


def test_irises(data, figures):
    error, given = regions.pupil_error(Bench(data), lambda path: facefit.align(path).irises[..., :2])
    figures(pupil_error=error, pupils_given=given)


def test_shut_and_open_eyes(data, figures):
    shut, opened = regions.openings(Bench(data), lambda path: facefit.align(path).eye_opening)
    figures(read_as_shut=shut, read_as_open=opened)


def test_pose_holds_to_profile(data, figures):
    errors, turned = pose.pose_errors(Bench(data))
    found = np.isfinite(errors[:, 0]).mean()
    figures(poses_found=found, pose_error=np.nanmean(errors), turned_yaw_error=np.nanmean(errors[turned, 1]))


def test_winks_profiles_and_dark_glasses(data):
    def face(name):
        return facefit.align(data / "cases" / f"{name}.png")[0]

    for right, left in (face("wink_a").eye_opening, face("wink_b").eye_opening):
        assert left < 0.12 < 0.25 < right
    assert abs(face("profile_yaw").view[1]) > np.radians(70)
    assert np.isnan(face("profile_yaw").eye_opening).sum() == 1
    assert face("profile_missed").confidence >= 0.5
    assert np.isnan(face("sunglasses").eye_opening).all()
