"""How heads are chosen, and what they are given."""

import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest

import facefit
from facefit.heads.base import ALWAYS
from facefit.picture import Picture
from facefit.records import take


class Seen(list):
    pass


class Spy:
    """A head that keeps, for each track, the times at which it saw it."""

    def __init__(self, measure):
        self.measure, self.subjects, self.memories = measure, [], []

    def __call__(self, subjects):
        for row in range(len(subjects)):
            seen = subjects.recall(Seen, row)
            seen.append(subjects.time)
            self.subjects.append((subjects.picture, set(subjects.measured), list(seen)))
            self.memories.append(weakref.ref(seen))
        return {}


def model_with(*heads):
    model = facefit.load_model("default")
    return replace(model, heads=(*(head for head in model.heads if head.measure == ALWAYS), *heads))


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        (None, ()),
        ("", ()),
        ("gaze", ("gaze",)),
        (" 3D, gaze,", ("gaze", "3d")),
        (["3d"], ("3d",)),
        ("all", ("gaze", "3d")),
    ],
)
def test_only_the_heads_that_are_asked_for_run(astronaut, measure, expected):
    spies = Spy("gaze"), Spy("3d")
    facefit.align(astronaut, [177, 78, 272, 178], model=model_with(*spies), measure=measure)
    assert tuple(spy.measure for spy in spies if spy.subjects) == expected


@pytest.mark.parametrize(
    ("measure", "message"),
    [("all,3d", "cannot measure 3d; it gives gaze"), ("gase", "no measure 'gase'"), (True, "no measure")],
)
def test_a_measure_that_cannot_be_had_is_refused(measure, message):
    for kind in (facefit.Aligner, facefit.Tracker):
        with pytest.raises(facefit.FacefitError, match=message):
            kind(model_with(Spy("gaze")), measure=measure)


def test_a_head_sees_the_picture_and_the_pose_and_remembers_nothing_of_photos(astronaut):
    aligner = facefit.Aligner(model_with(spy := Spy(ALWAYS)))
    assert aligner(astronaut).person_ids is aligner(astronaut)[0].person_id is None
    picture, measured, seen = spy.subjects[1]
    assert picture.pixels.shape[:2] == astronaut.shape[:2]
    assert {"pose", "irises"} <= measured and len(seen) == 1


def test_each_track_has_its_own_memory_until_it_ends(astronaut):
    aligner, picture = facefit.Aligner(model_with(spy := Spy(ALWAYS))), Picture(astronaut)
    fit = aligner.finder.search(picture)
    for time, ids in ((0, [4]), (1, [4, 7]), (2, [7]), (3, [7, 4]), (20, [7])):
        faces = aligner.collector.frame(take(fit, [0] * len(ids)), picture, time, ids, [0] * len(ids))
    assert [seen for _, _, seen in spy.subjects[-2:]] == [[0, 1, 3], [1, 2, 3, 20]]
    assert spy.memories[-2]() is None and (faces[0].id, faces[0].person_id) == (7, 0)
    aligner.collector.reset()
    assert spy.memories[-1]() is None


def test_a_frame_lends_its_pixels_until_the_next_is_taken(astronaut, make_clip, tmp_path):
    frames = facefit.track(make_clip(tmp_path / "a.mp4", [astronaut] * 2))
    number, time, faces = first = next(frames)
    assert (number, time, first.shot, faces.person_ids.tolist()) == (1, 0, 0, [0])
    assert np.abs(first.rgb() - astronaut.astype(int)).mean() < 5
    assert pickle.loads(pickle.dumps(first)).shot == 0
    second = next(frames)
    frames.close()
    assert second.rgb().shape == astronaut.shape
    with pytest.raises(facefit.FacefitError, match="frame 1 holds no pixels"):
        first.rgb()
