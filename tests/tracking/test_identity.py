"""Ids in real clips."""

from collections import Counter
from functools import partial

import numpy as np
import pytest

import facefit
from benchmarks.harness.bench import Bench
from benchmarks.identity import counts, cuts, stills, trials
from benchmarks.identity.cast import Cast
from benchmarks.identity.coverage import Coverage
from benchmarks.identity.footage import Clip


def count_ids(path):
    """The frames of each face id and person id."""
    return Counter((face.id, face.person_id) for frame in facefit.track(path) for face in frame.faces)


@pytest.mark.parametrize(
    ("name", "n_people"),
    [("stranger", 2), ("crossfade", 2), ("call_tile", 5), ("strangers", 10), ("glass_on_desk", 3)],
)
def test_each_stranger_has_ids_of_their_own(data, name, n_people):
    assert sorted(count_ids(data / "cases" / f"{name}.mp4")) == [(n, n) for n in range(n_people)]


@pytest.mark.parametrize(("name", "n_people"), [("turning_away", 2), ("book_over_face", 1)])
def test_people_who_turn_or_are_covered_have_one_person_id_in_most_frames(data, name, n_people):
    people = Counter(person for _, person in count_ids(data / "clips" / f"{name}.mp4").elements())
    assert sum(count for _, count in people.most_common(n_people)) > 0.9 * people.total()


def test_three_people_who_move_about_have_three_ids(data):
    assert len(count_ids(data / "clips/three_people.mp4")) == 3


@pytest.mark.parametrize("name", ["cases/glass_on_desk.mp4", "clips/three_people.mp4"])
def test_a_glass_and_a_mug_are_no_people_in_colour_frames(data, name):
    assert counts.through_update(data / name, in_colour=True) == 3


@pytest.mark.parametrize("name", ["fade_cut", "framed_cut"])
def test_a_fade_and_a_cut_inside_a_border_part_two_shots_and_two_people(data, name):
    frames = list(facefit.track(data / "cases" / f"{name}.mp4"))
    assert {(frame.shot, face.person_id) for frame in frames for face in frame.faces} == {(0, 0), (1, 1)}


def test_a_poster_has_the_one_place_only_while_the_large_face_is_away(data):
    clip = data / "cases/poster.mp4"
    for one, every in zip(facefit.track(clip, max_faces=1), facefit.track(clip), strict=True):
        assert one.faces.boxes[:, 0] == pytest.approx([every.faces.boxes[:, 0].min()], abs=5)


@pytest.mark.parametrize("name", ["turning_away", "toddler_fast"])
def test_a_wild_clip_has_at_most_three_person_ids(data, name):
    assert counts.through_track(data / "clips" / f"{name}.mp4") <= 3


def test_a_clip_without_faces_has_no_id(data):
    assert not count_ids(data / "clips/no_face_rotated_90.mov")


@pytest.mark.parametrize("name", ["clips/toddler_fast.mp4", "cases/timelapse.mp4"])
def test_the_sure_faces_of_a_wild_clip_are_reported(data, name):
    coverage = Coverage.of(Clip(data / name, 1))
    assert coverage.sure > 30
    assert len(coverage.missed) <= 2


def test_the_figures_of_portraits_and_sitters(data, figures):
    cast = Cast(Bench(data))
    own, other = np.mean(stills.seen_again(cast.sitters), axis=0)
    figures(
        portraits_mistaken=np.mean(stills.mistaken(stills.show(cast.portraits[:100])), axis=0)[0],
        sitters_linked=own,
        sitters_mistaken=other,
        backdrop_cuts_counted=np.mean(cuts.counted_between([first for first, _ in cast.sitters])),
    )


def test_the_figures_of_trials_that_are_cut_from_footage(data, figures):
    clips = Cast(Bench(data)).clips
    right, merged, _ = trials.links(clips, 30).mean(axis=0)
    figures(
        alternating_right=right,
        alternating_merged=merged,
        dissolves_unnoticed=trials.kept_ids(partial(trials.stranger, "dissolve"), clips, 30)[:, 0].mean(),
        fades_counted=np.mean(cuts.counted(cuts.faded, clips, 30)),
        bordered_cuts_counted=np.mean(cuts.counted(cuts.bordered, clips, 30)),
    )
