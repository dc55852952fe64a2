"""The default tracker keeps its figures on the public clips, measured as the benchmark does."""

import numpy as np

import facefit
from benchmarks.piefa import footage
from benchmarks.piefa.runs import ALONE, Run, error, jitter, labelled_clips, lost


def test_error_and_jitter_on_clips_with_exact_landmarks(data, figures):
    runs = [Run.of(clip, "default") for clip in labelled_clips(data / "moving")]
    figures(moving_error=error(runs), moving_jitter=jitter(runs), moving_lost=lost(runs))


def test_the_mouths_movements_keep_their_depth(data, figures):
    plain, ours = (footage.openings(data / "clips/grimaces.mp4", options) for options in (ALONE, {}))
    figures(depth_kept=np.mean([depth for depth, _ in footage.events(plain[:, 1], ours[:, 1])]))


def test_no_face_after_a_cut(data):
    counts = np.array([len(frame.faces) for frame in facefit.track(data / "clips/cut_to_no_face.mov")])
    assert counts[:70].all()
    assert not counts[73:].any()
