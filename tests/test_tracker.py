"""The tracker, frame by frame, on scenes made from the example photo."""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

import facefit
from benchmarks.identity.footage import as_frames, tracked
from facefit import FacefitError, Tracker, limits
from facefit.cascade.fitting import Cascade
from facefit.descriptors.learned import Encoder
from facefit.detection.search import FaceFinder
from facefit.io.images.files import read_rgb, write_photo
from facefit.io.video.reader import read_frames
from facefit.picture import Picture
from facefit.records import take
from facefit.tracker import follow as follow_source
from facefit.tracking.look_back import look_back
from facefit.tracking.search.searcher import Searcher

WIDTH, HEIGHT, SIDE = 480, 240, 160


@pytest.fixture(scope="module")
def people(astronaut):
    """The heads of Eileen Collins and Grace Hopper, of one size."""
    other = read_rgb(Path(get_sample_data("grace_hopper.jpg", asfileobj=False)))[98:398, 116:416]
    heads = (
        astronaut[45 : 45 + SIDE, 145 : 145 + SIDE],
        cv2.resize(other, (SIDE, SIDE), None, 0, 0, cv2.INTER_AREA),
    )
    return [cv2.cvtColor(head, cv2.COLOR_RGB2GRAY) for head in heads]


def backdrop(seed=0):
    blobs = np.random.default_rng(seed).integers(40, 200, (6, 12), np.uint8)
    return cv2.resize(blobs, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def scene(*heads, seed=0, noise=None):
    """heads: a picture and the column of its left edge, from back to front."""
    frame, disc = backdrop(seed), cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (80, 80), 75, 1, -1)
    for head, x in heads:
        place, size = np.array([[1.0, 0, x], [0, 1, 40]]), (WIDTH, HEIGHT)
        frame = np.where(cv2.warpAffine(disc, place, size), cv2.warpAffine(head, place, size), frame)
    return frame if noise is None else np.uint8((frame + noise.normal(0, 5, frame.shape)).clip(0, 255))


def follow(frames, times=None, **options):
    tracker = Tracker(**options)
    return [tracker.update(frame, None if times is None else times[n]) for n, frame in enumerate(frames)]


def ids(frames, times=None, **options):
    return [faces.ids.tolist() for faces in follow(frames, times, **options)]


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "sift"}, {"particles": 1}, {"particles": 30}, {"adapt": False}, {"smooth": False}],
    ids=str,
)
def test_a_moving_face_is_followed_without_lag_even_through_a_jump(people, options):
    columns = np.array([40 + 4.3 * n + 60 * (n > 12) for n in range(24)])
    results = follow([scene((people[0], x)) for x in columns], **options)
    assert [faces.ids.tolist() for faces in results] == [[0]] * 24
    middles = np.array([faces.points[0, 17:, 0].mean() for faces in results])
    assert np.ptp(middles - columns) < 1.2


def test_smoothing_takes_out_most_of_the_jitter(people):
    rng = np.random.default_rng(0)
    frames = [scene((people[0], 100), noise=rng) for _ in range(30)]
    plain, smooth = (
        np.abs(np.diff([faces.points for faces in follow(frames, **options)[5:]], axis=0)).mean()
        for options in ({"particles": 1, "smooth": False}, {})
    )
    assert smooth < 0.6 * plain


@pytest.mark.parametrize("start", [9, 10, 11])
def test_a_blink_keeps_its_depth_and_its_time(people, start):
    shut = people[0].copy()
    for x, y in ((58, 56), (101, 59)):
        cv2.ellipse(shut, (x, y), (11, 6), 3, 0, 360, 165, -1)
        cv2.ellipse(shut, (x, y + 1), (10, 2), 3, 0, 180, 50, 2)
    frames = [scene((shut if start <= n < start + 3 else people[0], 100 + n)) for n in range(16)]
    plain, smooth = (
        np.array([faces.openings[0, :2].mean() for faces in follow(frames, **options)])
        for options in ({"particles": 1, "smooth": False}, {})
    )
    assert np.ptp(plain) > 0.1
    assert np.abs(smooth - plain).max() < 0.1 * np.ptp(plain)


def test_covered_points_stay_in_place_and_are_marked(people):
    card = cv2.resize(np.random.default_rng(1).integers(0, 256, (7, 10), np.uint8), (70, 50))
    frames = [scene((people[0], 100 + n)) for n in range(36)]
    for n, frame in enumerate(frames):
        frame[124:174, 5 * n : 5 * n + 70] = card
    ours, plain = (follow(frames, **options) for options in ({}, {"particles": 1, "smooth": False}))

    def worst_slip(results):
        return max(
            np.abs(faces.points - (n, 0) - results[0].points)[0, 48:].mean()
            for n, faces in enumerate(results)
        )

    assert worst_slip(ours) < min(0.5 * worst_slip(plain), 1)
    assert ours[-1].visibility[0, 48:].max() < 0.5 < ours[-1].visibility[0, 36:48].min()


@pytest.mark.parametrize("rate", [10, 25, 30, 60])
def test_a_new_face_is_picked_up_within_half_a_second(people, rate):
    one, two = scene((people[0], 20)), scene((people[0], 20), (people[1], 300))
    seen = ids([one] + [two] * rate, np.arange(rate + 1) / rate)
    assert seen.index([0, 1]) - 1 <= rate / 2
    assert seen[-1] == [0, 1]


@pytest.mark.parametrize(("seconds", "expected"), [(0.2, 0), (3.0, 0), (5.0, 1)])
def test_a_face_is_lost_at_once_and_keeps_its_id_for_three_seconds(people, seconds, expected):
    n_away = round(10 * seconds)
    frames = [scene((people[0], 100))] * 5 + [scene()] * n_away + [scene((people[0], 140))] * 6
    seen = ids(frames, np.arange(len(frames)) / 10)
    assert seen[: 5 + n_away] == [[0]] * 5 + [[]] * n_away
    assert seen[-1] == [expected]


def test_blank_frames_are_no_cut(people):
    face = scene((people[0], 100))
    assert ids([face] * 3 + [0 * face] * 3 + [face] * 5)[2::3] == [[0], [], [0]]


@pytest.mark.parametrize("front", [0, 1])
def test_ids_hold_when_faces_cross(people, front):
    order = slice(None, None, 1 if front else -1)
    frames = [scene(*[(people[0], 10 + 5 * n), (people[1], 310 - 5 * n)][order]) for n in range(60)]
    first, *_, last = results = follow(frames)
    front_id = first.ids[np.argsort(first.boxes[:, 0])[front]]
    assert all(front_id in faces.ids for faces in results)
    assert {number for faces in results for number in faces.ids} == {0, 1}
    left_to_right = [faces.person_ids[np.argsort(faces.boxes[:, 0])].tolist() for faces in (first, last)]
    assert left_to_right[0] == left_to_right[1][::-1]


def test_a_cut_ends_tracks_and_nothing_leaks_across_it(people):
    before, after = [scene((people[0], 20))] * 8, [scene((people[1], 250 + n), seed=1) for n in range(8)]
    cut, fresh = follow(before + after)[8:], follow(after)
    assert [faces.ids.tolist() for faces in cut] == [[1]] * 8
    np.testing.assert_allclose([faces.points for faces in cut], [faces.points for faces in fresh], atol=1e-3)


def people_in(results):
    return [list(zip(faces.ids.tolist(), faces.person_ids.tolist(), strict=True)) for faces in results]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("change", ["at once", "gap", "dissolve", "slow dissolve", "wipe"])
def test_a_stranger_in_the_same_place_gets_new_ids(people, change, first):
    old, new = scene((people[first], 100)), scene((people[1 - first], 100))
    between = {
        "at once": [],
        "gap": [scene()] * 5,
        "dissolve": [cv2.addWeighted(old, 1 - share, new, share, 0) for share in np.linspace(0, 1, 12)],
        "slow dissolve": [cv2.addWeighted(old, 1 - share, new, share, 0) for share in np.linspace(0, 1, 60)],
        "wipe": [np.hstack([new[:, :x], old[:, x:]]) for x in range(100, 260, 8)],
    }[change]
    seen = people_in(follow([old] * 5 + between + [new] * 3))
    assert seen[:5] == [[(0, 0)]] * 5
    assert all(len(faces) == 1 and 0 not in faces[0] for faces in seen[-3:])


@pytest.mark.parametrize("speed", [4, 20])
def test_a_face_that_crosses_changing_scenery_keeps_its_id(people, speed, monkeypatch):
    encode = Encoder.__call__

    def reversed_elsewhere(encoder, picture, transforms):
        """Away from its first place, nothing in its looks says who it is."""
        embeddings = encode(encoder, picture, transforms)
        embeddings[:, :-1] *= np.sign(140 - transforms[:, 1:].real)
        return embeddings

    monkeypatch.setattr(Encoder, "__call__", reversed_elsewhere)
    small, frames = cv2.resize(people[0], None, None, 0.5, 0.5, cv2.INTER_AREA), []
    squares = np.random.default_rng(0).integers(0, 2, (8, 48), np.uint8) * 255
    disc = cv2.circle(np.zeros((80, 80), np.uint8), (40, 42), 30, 1, -1)
    for n in range(-3, 600 // speed):
        frames.append(cv2.resize(squares, (960, 160), interpolation=cv2.INTER_NEAREST))
        x = 20 + round(max(n, 0) ** 2 / (max(n, 0) + 4) * speed)
        face = cv2.blur(small, (1 + min(max(n, 0), 6), 1))
        np.copyto(frames[-1][40:120, x : x + 80], face, where=disc > 0)
    assert ids(frames) == [[0]] * len(frames)


def test_person_ids_link_tracks_across_cuts_and_long_absences(people):
    shots = [scene((people[n % 2], 60 * n), seed=n) for n in range(4)]
    tracker, seen = Tracker(), []
    for time, frame in [*enumerate(shots), (4, scene(seed=3)), (60, shots[3])]:
        seen += [(tracker.shot, face.id, face.person_id) for face in tracker.update(frame, time)]
    assert seen == [(0, 0, 0), (1, 1, 1), (2, 2, 0), (3, 3, 1), (3, 4, 1)]
    tracker.reset()
    assert people_in([tracker.update(shots[1])]) == [[(0, 0)]]


def test_a_track_that_was_begun_in_doubt_gives_the_old_id_back(people):
    own, other = scene((people[0], 100)), scene((people[1], 100))
    back = [cv2.addWeighted(other, 1 - share, own, share, 0) for share in np.linspace(0, 1, 12)]
    seen = ids([own] * 5 + [other] * 2 + back + [own] * 8)
    assert (seen[5], seen[-1]) == ([1], [0])


def test_twins_never_share_a_person_id(people):
    one, twins = scene((people[0], 20)), scene((people[0], 20), (people[0], 300), seed=1)
    other = scene((people[0], 300), seed=1)
    seen = people_in(follow([one, twins, other, scene(seed=1), twins, twins], range(0, 12, 2)))
    assert [len({person for _, person in faces}) for faces in seen] == [1, 2, 1, 0, 2, 2]


def test_a_crowd_is_back_at_once_after_a_black_frame_for_one_look_at_each_face(people, monkeypatch):
    heads = [cv2.resize(head, (72, 72), interpolation=cv2.INTER_AREA) for head in people]
    crowd, tracker, looks = np.tile(np.hstack(heads), (4, 3)), Tracker(), []
    before = tracker.update(crowd)
    encode = Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda *args: looks.extend(args[2]) or encode(*args))
    assert len(tracker.update(0 * crowd)) == 0
    after = tracker.update(crowd)
    assert len(before) == len(looks) == 24
    assert after.ids.tolist() == before.ids.tolist()
    np.testing.assert_allclose(after.boxes, before.boxes, atol=3)


def test_a_change_of_resolution_keeps_ids(people):
    small = scene((people[0], 20), (people[1], 300))
    results = follow([small] * 3 + [cv2.resize(small, None, fx=1.5, fy=1.5)] * 2)
    np.testing.assert_allclose(results[3].boxes, 1.5 * results[2].boxes, atol=6)
    assert results[3].ids.tolist() == [0, 1]


def test_time_that_stands_still_counts_as_passing_and_going_back_starts_anew(people):
    one, two = scene((people[0], 20)), scene((people[0], 20), (people[1], 300))
    assert ids([one] + [two] * 16, [0] * 17)[-1] == [0, 1]
    assert ids([one] * 3, [5, 6, 0]) == [[0], [0], [1]]


def test_max_faces_keeps_to_the_face_that_it_has(people):
    one, two = scene((people[0], 20)), scene((people[0], 20), (people[1], 300))
    assert ids([one] + [two] * 20, max_faces=1) == [[0]] * 21
    assert ids([two], max_faces=1) == [[0]]


def test_with_one_face_allowed_a_lost_one_is_not_waited_for(people):
    one, two, other = (
        scene(*heads)
        for heads in ([(people[0], 20)], [(people[0], 20), (people[1], 300)], [(people[1], 300)])
    )
    assert ids([one] * 2 + [two] * 2 + [other] * 2, max_faces=1) == [[0]] * 4 + [[1]] * 2


def test_with_one_face_allowed_a_weak_one_gives_way_to_a_clear_one(people, monkeypatch):
    to_fits = Cascade.to_fits

    def doubting_the_left(*arguments):
        fits = to_fits(*arguments)
        fits.confidence[fits.transforms[:, 1].real < WIDTH / 2] *= 0.6
        return fits

    monkeypatch.setattr(Cascade, "to_fits", doubting_the_left)
    small = np.pad(cv2.resize(people[1], (120, 120)), 20, "edge")
    alone, both = scene((people[0], 20)), scene((people[0], 20), (small, 300))
    assert ids([alone] * 3, max_faces=1, particles=1) == [[0]] * 3
    for frames in ([both], [alone] + [both] * 16):
        assert follow(frames, max_faces=1, particles=1)[-1].boxes[0, 0] > 300


@pytest.mark.parametrize("from_file", [False, True])
def test_with_one_face_allowed_a_larger_one_takes_the_place(people, from_file):
    small = np.pad(cv2.resize(people[1], (100, 100), interpolation=cv2.INTER_AREA), 30, "edge")
    frames = [scene((small, 300))] * 3 + [scene((small, 300), (people[0], 20))] * 15
    seen = [frame.faces.ids.tolist() for frame in tracked(as_frames(frames, 30), not from_file, max_faces=1)]
    assert seen == sorted(seen)
    assert seen[:3] + seen[-1:] == [[0]] * 3 + [[1]]
    assert (seen[3] == [1]) == from_file


@pytest.mark.parametrize("arrives", [0, 3])
def test_what_the_detector_does_not_go_on_confirming_ends_or_is_never_reported(people, arrives, monkeypatch):
    detect, denied = FaceFinder.detect, []

    def doubting(*arguments):
        found = detect(*arguments)
        return take(found._replace(scores=np.minimum(found.scores, 0.6)), found.scores > any(denied))

    def denying(searcher, picture, fits):
        denied.append(True)  # From now on, no search finds it either.
        return 0 * fits.confidence

    monkeypatch.setattr(FaceFinder, "detect", doubting)
    frames = [scene()] * arrives + [scene((people[0], 100))] * 40
    assert ids(frames)[10:] == [[0]] * (len(frames) - 10)
    tracker = Tracker()
    seen = [tracker.update(frames[0]).ids.tolist()]
    monkeypatch.setattr(Searcher, "evidence", denying)
    seen += [tracker.update(frame).ids.tolist() for frame in frames[1:]]
    assert any(seen) == (arrives == 0)
    assert not any(seen[30:])


def test_a_face_under_min_face_gets_an_id_only_if_it_lasts(people):
    face = scene((people[0], 100))
    assert not any(ids([scene()] + [face] * 3 + [scene()] * 3, min_face=110))
    assert ids([scene()] + [face] * 10, min_face=110)[-1] == [0]
    assert ids([scene(), face], min_face=64)[-1] == [0]


def test_in_a_file_the_doubtful_part_of_a_dissolve_goes_to_the_newcomer(people):
    old, new = scene((people[0], 100)), scene((people[1], 100))
    frames = [
        cv2.addWeighted(old, 1 - share, new, share, 0) for share in np.linspace(-0.3, 1.2, 30).clip(0, 1)
    ]
    from_file, live = (
        [frame.faces.ids.tolist() for frame in tracked(as_frames(frames, 30), causal)]
        for causal in (False, True)
    )
    assert from_file == sorted(from_file)
    assert 6 < from_file.index([1]) < live.index([1])


def test_a_file_that_dissolves_to_a_stranger_and_back_gives_the_old_id_back(people):
    own, other = scene((people[0], 100)), scene((people[1], 100))
    shares = np.interp(range(70), (5, 17, 50, 62), (0, 1, 1, 0))
    frames = [cv2.addWeighted(own, 1 - share, other, share, 0) for share in shares]
    seen = [frame.faces.ids.tolist() for frame in tracked(as_frames(frames, 30))]
    assert (seen[0], seen[20], seen[-1]) == ([0], [1], [0])


def test_another_person_before_the_same_backdrop_is_a_cut(people):
    portraits = [cv2.resize(scene((head, 160))[:, 120:360], (320, 320)) for head in people]
    shots = [frame.shot for frame in tracked(as_frames([portraits[n // 2] for n in range(4)], 30))]
    assert shots == [0, 0, 1, 1]


def test_a_face_that_stays_is_no_cut_whatever_happens_behind_it(people):
    frames = [scene((people[0], 100), seed=n // 2) for n in range(6)]
    assert ids(frames) == [[0]] * 6


def test_a_face_that_does_not_change_is_encoded_once(people, monkeypatch):
    encode, looks = Encoder.__call__, []
    monkeypatch.setattr(Encoder, "__call__", lambda *args: looks.extend(args[2]) or encode(*args))
    follow([scene((people[0], 100 + 2 * n)) for n in range(20)], smooth=False)
    assert len(looks) == 1


def test_boxes_start_tracks_and_take_the_place_of_the_search(people):
    frame, tracker = scene((people[0], 20), (people[1], 300)), Tracker()
    on_face, on_nothing = [52, 73, 147, 173], [190, 20, 270, 100]
    faces = tracker.update(frame, boxes=[on_face, on_nothing])
    assert (faces.confidence >= 0.5).tolist() == [True, False]
    assert tracker.update(frame, boxes=[on_face]).ids.tolist() == [0]
    assert tracker.update(frame, boxes=[]).ids.tolist() == [0]
    assert len(tracker.update(frame)) == 2


def test_the_same_input_gives_the_same_output_after_a_reset_or_a_pickling(people):
    rng, tracker = np.random.default_rng(0), Tracker(particles=5)
    frames = [scene((people[0], 100 + 3 * n), noise=rng) for n in range(8)]
    first = [tracker.update(frame).points for frame in frames]
    tracker.reset()
    again = [tracker.update(frame).points for frame in frames[:4]]
    tracker = pickle.loads(pickle.dumps(tracker))
    np.testing.assert_array_equal(again + [tracker.update(frame).points for frame in frames[4:]], first)


def test_state_does_not_grow(people):
    tracker, frames, sizes = Tracker(), [scene((people[0], 100))] * 12 + [scene()] * 2, []
    for n in range(36 * len(frames)):
        tracker.update(frames[n % len(frames)], n / 10)
        if n % (18 * len(frames)) == 18 * len(frames) - 5:
            sizes.append(len(pickle.dumps(tracker)))
    assert sizes[1] < sizes[0] + 1000


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (40, 3), (240, 480)])
@pytest.mark.parametrize(
    "box", [[0, 0, 1, 1], [-1e6, -1e6, 1e6, 1e6], [9e5, 9e5, 9.1e5, 9.1e5], [0, 0, 1e6, 1]]
)
def test_wild_boxes_and_tiny_frames_give_no_face(shape, box):
    tracker, rng = Tracker(), np.random.default_rng(0)
    frames = rng.integers(0, 256, (3, *shape), np.uint8)
    assert np.isfinite(tracker.update(frames[0], boxes=[box]).points).all()
    assert [len(tracker.update(frame)) for frame in frames] == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"particles": 0}, {}, "particles must be a whole number from 1 to 1,000"),
        ({"particles": 2.5}, {}, "particles must be"),
        ({"max_faces": 0}, {}, "max_faces must be"),
        ({}, {"time": float("nan")}, "time must be a finite number"),
        ({}, {"time": "1"}, "time must be a finite number"),
        ({}, {"boxes": [[0, 0, float("nan"), 9]]}, "must be finite"),
    ],
)
def test_bad_input_is_named(options, arguments, message):
    with pytest.raises(FacefitError, match=message):
        Tracker(**options).update(scene(), **arguments)


def test_track_gives_every_picked_frame_with_its_true_time(people, make_clip, tmp_path):
    times = [0, 0.04, 0.1, 0.3, 0.34, 0.5]
    clip = make_clip(tmp_path / "clip.mkv", [scene((people[0], 100))] * 4 + [scene()] * 2, times=times)
    frames = list(facefit.track(clip, every=2, max_faces=1))
    assert [(frame.number, len(frame.faces)) for frame in frames] == [(1, 1), (3, 1), (5, 0)]
    assert [frame.time for frame in frames] == pytest.approx(times[::2])


@pytest.fixture(scope="module")
def arrival(people, make_clip, tmp_path_factory):
    """A clip whose second face shows from frame 3 on, which is before any search is due."""
    frames = [scene((people[0], 20))] * 2 + [scene((people[0], 20), (people[1], 300 - n)) for n in range(18)]
    return make_clip(tmp_path_factory.mktemp("arrival") / "clip.mp4", frames)


def test_a_file_is_looked_back_over_to_where_a_face_first_showed(arrival):
    frames = list(facefit.track(arrival))
    assert [frame.faces.ids.tolist() for frame in frames] == [[0]] * 2 + [[0, 1]] * 18
    assert np.ptp([frame.faces.points[1, 17:, 0].mean() + frame.number for frame in frames[2:]]) < 1.5
    causal = follow((frame.picture for frame in read_frames(arrival)), [frame.time for frame in frames])
    assert len(causal[2]) == 1
    np.testing.assert_allclose([f.points[0] for f in causal], [f.faces.points[0] for f in frames], atol=1e-3)


@pytest.mark.parametrize("reliable", [False, True])
def test_in_looking_back_a_reliable_face_replaces_only_one_that_never_was(people, reliable):
    picture = Picture(scene((people[0], 20)))
    earlier = [replace(Tracker()._step(picture, None), time=-n / 30) for n in range(3)]
    for result in earlier:
        result.tracks[0].evidence = float(reliable)
    tracker = Tracker()
    look_back(tracker._parts, latest := tracker._step(picture, None), earlier)
    assert [len(result.tracks) for result in earlier] == [1] * 3
    assert [result.tracks == latest.arrivals for result in earlier] == [not reliable] * 3


def test_the_command_line_looks_back_too_and_draws_what_it_finds(arrival, tmp_path):
    table, drawn = tmp_path / "rows.csv", tmp_path / "drawn.mp4"
    subprocess.run(
        [sys.executable, "-m", "facefit", "track", arrival, "-o", table, "--draw", drawn], check=True
    )
    assert len(table.read_text().splitlines()) == 1 + 2 + 2 * 18
    colour = [np.ptp(frame.rgb()[:, 280:], axis=2).max() > 60 for frame in read_frames(drawn)]
    assert colour == [False] * 2 + [True] * 18


@pytest.mark.parametrize(
    ("source", "n_bytes", "most"), [(0, 1e9, 0), ("rtsp://camera", 1e9, 0), ("a.mp4", 1e6, 5)]
)
def test_live_frames_are_never_held_back_and_a_file_s_only_within_the_limit(
    arrival, monkeypatch, source, n_bytes, most
):
    monkeypatch.setattr(limits, "MAX_LOOK_BACK_BYTES", int(n_bytes))
    read = []
    frames = (read.append(frame) or frame for frame in read_frames(arrival))
    assert max(len(read) - frame.number for frame, _ in follow_source(Tracker(), frames, source)) <= most


def test_frames_that_are_held_back_come_before_a_fault(people, tmp_path):
    for n in range(3):
        write_photo(tmp_path / f"{n}.png", scene((people[0], 100)))
    (tmp_path / "3.png").write_bytes(b"no photo")
    numbers = []
    with pytest.raises(FacefitError, match=r"3\.png"):
        numbers.extend(frame.number for frame in facefit.track(tmp_path))
    assert numbers == [1, 2, 3]
