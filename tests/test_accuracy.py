"""The bundled models keep their accuracy on the public test photos, measured as the benchmark does."""

import facefit
from benchmarks.peers import accuracy, confidence, detection


def test_default_end_to_end(data):
    evaluation = facefit.evaluate(data / "300w/test")
    means = accuracy.subset_means(evaluation, evaluation["default"])
    assert means["common"] <= 3.15
    assert means["challenging"] <= 5.5


def test_the_detector_keeps_its_precision(data):
    assert detection.detector_precision(detection.wider_faces(data)) >= 0.925  # The aim is 0.94.


def test_sift_from_boxes(data):
    evaluation = facefit.evaluate(data / "300w/test", "sift", boxes=data / "300w/test/boxes.csv")
    assert accuracy.subset_means(evaluation, evaluation["sift"])["common"] <= 4.0


def test_few_faces_where_there_are_none(data):
    assert detection.false_faces(data) <= 2


def test_confidence_tells_good_fits_from_bad(data):
    trials = confidence.trials(data, "default")
    assert confidence.roc_area(*trials) >= 0.95
    assert confidence.calibration_error(*trials) <= 0.05
