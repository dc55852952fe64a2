"""The default tracker keeps its figures on the public clips, measured as the benchmark does."""

import numpy as np

import facefit
from benchmarks.piefa.runs import Run, error, jitter, labelled_clips, lost


def test_error_and_jitter_on_clips_with_exact_landmarks(data):
    runs = [Run.of(clip, "default") for clip in labelled_clips(data / "moving")]
    assert error(runs) <= 4.6
    assert jitter(runs) <= 0.48
    assert lost(runs) <= 0.015  # All in one clip, whose face has about one grey level of contrast.


def test_no_face_after_a_cut(data):
    counts = np.array([len(frame.faces) for frame in facefit.track(data / "clips/cut_to_no_face.mov")])
    assert counts[:70].all()
    assert not counts[73:].any()
