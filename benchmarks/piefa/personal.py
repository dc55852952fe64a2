"""What the person's model adds, on real clips with random faults. `tune` defines the measure."""

from itertools import islice

import numpy as np

from benchmarks.piefa import tune

FAULTS = {"dim": "Dim", "blur": "Blurred", "cover": "Covered"}


def gain(bench):
    clips = list(islice(tune.real_clips(bench.data, "test"), 1 if bench.quick else None))
    without, default = (tune.score(clips, [], adapt) for adapt in (False, True))
    errors = np.array([[figures[name] for name in ("clean", *FAULTS)] for figures in (without, default)])
    errors = np.column_stack([errors, errors[:, 1:].mean(axis=1)])
    return [
        [
            f"{len(clips)} clips",
            "Clean",
            *FAULTS.values(),
            "Mean of the last three",
            "Clean frames that the cascade fits",
        ],
        ["`adapt=False`", *(f"{error:.2f}" for error in errors[0]), f"{without['fitted']:.0%}"],
        ["Default", *(f"{error:.2f}" for error in errors[1]), f"{default['fitted']:.0%}"],
        ["Change", *(f"{ratio - 1:+.0%}" for ratio in errors[1] / errors[0]), ""],
    ]
