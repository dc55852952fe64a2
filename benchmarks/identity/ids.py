"""The sections on ids: trials in which it is known who is who, and whole clips.

Those that take a `cast` draw their people from it. By default it is the test set.
"""

from functools import partial
from itertools import batched

import numpy as np

from benchmarks.identity import arrivals, counts, cuts, stills, trials
from benchmarks.identity.cast import Cast
from benchmarks.identity.coverage import Coverage
from benchmarks.identity.footage import Clip, clips_in, tracked

N_TRIALS, N_ARRIVALS, N_PORTRAITS = 100, 20, 100
HARD = ("three_people", "toddler_fast", "turning_away", "stage_cuts")
MISTAKEN = ["Faces", "Given an earlier stranger's `person_id`", "Or `face_id`"]


def groups(bench, cast=None):
    rows = [["Ten strangers to a video", *MISTAKEN]]
    for name, videos in (cast or Cast(bench)).groups().items():
        rows.append([name, *_mistaken(videos)])
    return rows


def portraits(bench, cast=None):
    cast = cast or Cast(bench)
    videos = list(batched(cast.portraits, N_PORTRAITS, strict=False))
    own, other = np.mean(stills.seen_again(cast.sitters), axis=0)
    return {
        "strangers": [["", *MISTAKEN], [f"Portraits, {N_PORTRAITS} to a video", *_mistaken(videos)]],
        "sitters": [
            ["Sitters, all in one video", "Linked from another camera", "Given somebody else's id"],
            [str(len(cast.sitters)), f"{own:.0%}", f"{other:.0%}"],
        ],
    }


def kept(bench, cast=None):
    rows = [["Trials in which it is kept", "`face_id`", "`person_id`"]]
    makers = {"The same person, wholly covered for 0.5 s": trials.covered}
    makers |= {f"A stranger: {kind}": partial(trials.stranger, kind) for kind in trials.CHANGES}
    for name, make in makers.items():
        outcomes = trials.kept_ids(make, (cast or Cast(bench)).clips, _count(bench, N_TRIALS))
        rows.append([name, *(f"{share:.0%}" for share in outcomes.mean(axis=0))])
    return rows


def links(bench, cast=None):
    shares = trials.links((cast or Cast(bench)).clips, _count(bench, N_TRIALS)).mean(axis=0)
    titles = ["Three person ids, all right", "Two people share one", "The five cuts are found, and no other"]
    return [titles, [f"{share:.0%}" for share in shares]]


def hard_cuts(bench, cast=None):
    cast, count = cast or Cast(bench), _count(bench, N_TRIALS)
    outcomes = {
        "Fades through black": cuts.counted(cuts.faded, cast.clips, count),
        "Cuts inside a still border": cuts.counted(cuts.bordered, cast.clips, count),
        "Cuts between sitters on one backdrop": cuts.counted_between([first for first, _ in cast.sitters]),
    }
    rows = [[name, str(len(hits)), f"{np.mean(hits):.0%}"] for name, hits in outcomes.items()]
    return [["", "Trials", "Counted as one cut"], *rows]


def people(bench, cast=None):
    clips = bench.some((cast or Cast(bench)).clips)
    found = [counts.n_person_ids(frame.faces for frame in tracked(clip.read())) for clip in clips]
    excess = np.subtract(found, [counts.n_people(clip) for clip in clips])
    shares = [f"{share.mean():.0%}" for share in (excess == 0, excess > 0, excess < 0)]
    return [["Clips", "As many person ids as people", "More", "Fewer"], [str(len(clips)), *shares]]


def routes(bench):
    found = {name: counts.by_every_route(bench.clip(name)) for name in bench.some(HARD[:3])}
    rows = [[f"`{name}`", *map(str, numbers.values())] for name, numbers in found.items()]
    return [["Person ids", *found[HARD[0]]], *rows]


def coverage(bench):
    named, footage = clips_in(bench.data / "clips", 1), Cast(bench).clips
    groups = {f"`footage/test`, {len(footage)} clips": footage}
    groups |= {f"`{clip.name}`": [clip] for clip in named if clip.name in HARD}
    groups["`timelapse`"] = [Clip(bench.data / "cases/timelapse.mp4", 1)]
    groups["The other clips"] = [clip for clip in named if clip.name not in HARD]
    rows = [["", "Sure faces", "Missed or misplaced", "Face ids", "Person ids"]]
    for name, clips in groups.items():
        found = map(Coverage.of, bench.some(clips))
        sums = np.sum([(one.sure, len(one.missed), one.face_ids, one.person_ids) for one in found], axis=0)
        rows.append([name, *(f"{count:,}" for count in sums)])
    return rows


def delays(bench, cast=None):
    clips, count = (cast or Cast(bench)).clips, _count(bench, N_ARRIVALS)
    found = [arrivals.delays(clips, size, count) for size in arrivals.SIZES]
    return [
        ["Seconds until a newcomer is reported", *(f"{size} pixels" for size in arrivals.SIZES)],
        ["Median", *(f"{np.median(seconds):.2f}" for seconds in found)],
        ["Mean", *(f"{seconds.mean():.2f}" for seconds in found)],
        ["Longest", *(f"{seconds.max():.2f}" for seconds in found)],
    ]


def _mistaken(videos):
    outcomes = [outcome for photos in videos for outcome in stills.mistaken(stills.show(photos))]
    return [f"{len(outcomes):,}", *(f"{share:.1%}" for share in np.mean(outcomes, axis=0))]


def _count(bench, n_trials):
    return len(bench.some(range(n_trials)))
