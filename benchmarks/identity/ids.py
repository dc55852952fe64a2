"""The sections on ids: trials in which it is known who is who, and whole clips."""

from functools import partial

import numpy as np

from benchmarks.identity import arrivals, trials
from benchmarks.identity.coverage import Coverage
from benchmarks.identity.footage import Clip, clips_in

N_TRIALS, N_ARRIVALS = 100, 20
HARD = ("three_people", "toddler_fast", "turning_away", "stage_cuts")


def kept(bench):
    rows = [["Trials in which it is kept", "`face_id`", "`person_id`"]]
    makers = {"The same person, wholly covered for 0.5 s": trials.covered}
    makers |= {f"A stranger: {kind}": partial(trials.stranger, kind) for kind in trials.CHANGES}
    for name, make in makers.items():
        outcomes = trials.kept_ids(make, _footage(bench), len(bench.some(range(N_TRIALS))))
        rows.append([name, *(f"{share:.0%}" for share in outcomes.mean(axis=0))])
    return rows


def links(bench):
    shares = trials.links(_footage(bench), len(bench.some(range(N_TRIALS)))).mean(axis=0)
    titles = ["Three person ids, all right", "Two people share one", "The five cuts are found, and no other"]
    return [titles, [f"{share:.0%}" for share in shares]]


def coverage(bench):
    named, footage = clips_in(bench.data / "clips", 1), _footage(bench)
    groups = {f"`footage/test`, {len(footage)} clips": footage}
    groups |= {f"`{clip.name}`": [clip] for clip in named if clip.name in HARD}
    groups["`timelapse`"] = [Clip(bench.data / "cases/timelapse.mp4", 1)]
    groups["The other clips"] = [clip for clip in named if clip.name not in HARD]
    rows = [["", "Sure faces", "Missed or misplaced", "Face ids", "Person ids"]]
    for name, clips in groups.items():
        found = map(Coverage.of, bench.some(clips))
        counts = np.sum([(one.sure, len(one.missed), one.face_ids, one.person_ids) for one in found], axis=0)
        rows.append([name, *(f"{count:,}" for count in counts)])
    return rows


def delays(bench):
    count = len(bench.some(range(N_ARRIVALS)))
    found = [arrivals.delays(_footage(bench), size, count) for size in arrivals.SIZES]
    return [
        ["Seconds until a newcomer is reported", *(f"{size} pixels" for size in arrivals.SIZES)],
        ["Median", *(f"{np.median(seconds):.2f}" for seconds in found)],
        ["Longest", *(f"{seconds.max():.2f}" for seconds in found)],
    ]


def _footage(bench):
    return clips_in(bench.data / "footage/test", 4)
