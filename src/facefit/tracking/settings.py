"""The tracker's constants. `benchmarks.piefa.tune` and `benchmarks.identity.tune` search for better ones."""

from typing import NamedTuple


class Settings(NamedTuple):
    """Lengths are in face sizes, and errors are mean squares of a crop whose contrast is 1.

    What the model costs:

    face: the face's size in a crop, in pixels.
    n_parts: the patches that stand for a face.
    n_keys: the looks that are kept of a person.
    n_modes: of the shape that pixels can move, with the four similarities.
    n_particles: the starts of a cascade that has no guess of its own.
    rest: the cascade rests for this many seconds, over the share of the patches that is unexplained.
    surprising: errors that grow by this factor wake it sooner.

    The pixels:

    ridge: the cost of a squared code.
    floor: the least error that is believed of a part.
    outlier: a part with this many times the others' error counts half, and may be covered.
    recognised: the share of the patches that the person's model must explain, if it is the person.
    gate: a frame is learned if it has this share of the trust that the earlier ones had.
    memory: in this many seconds, what was learned fades to 1 / e.

    The filter:

    motion: how far the shape's first mode wanders in a second.
    fit_error: how far a fit of a clear frame scatters.
    detail: from this gap up, an eye or the mouth has moved, and the fit is taken at once.
    blur, cover, dim: each of these adds as much again to a fit's variance: a blur of this variance, in
        squared half patches; this share of the points covered; a contrast of this many grey levels. `cover`
        is also the trust in a hidden point's usual place.

    Which faces are followed, and who they are:

    least_change: in grey levels. Less is no change, and a frame whose levels spread less shows no scene.
    quick_search: the side of the square of pixels that the detector sees in a quick search.
    longest_wait: in seconds, for a search or an identity check. A file is looked back over as far.
    same_shot: the least likeness of two frames with no cut between them.
    sure: the confidence of a clear face.
    absence: a lost face can get its id back for this many seconds.
    recheck: a face is checked when its pixels' correlation with those of its last check falls below this.
    abrupt: a face whose pixels correlate less with the last frame's has not simply moved.
    keep: the likeness that a followed face needs to what it was `longest_wait` or more before.
    resume: the likeness that it needs to all that it was, after a break.
    link: the likeness that a new track needs to a person in an earlier shot.
    """

    face: int = 60
    n_parts: int = 40
    n_keys: int = 6
    n_modes: int = 16
    n_particles: int = 6
    rest: float = 0.05
    surprising: float = 1.9
    ridge: float = 3.2
    floor: float = 0.012
    outlier: float = 3.4
    recognised: float = 0.25
    gate: float = 0.75
    memory: float = 3.5
    motion: float = 0.05
    fit_error: float = 0.003
    detail: float = 0.002
    blur: float = 0.125
    cover: float = 0.11
    dim: float = 4.4
    least_change: float = 8.0
    quick_search: float = 168.0
    longest_wait: float = 1.0
    same_shot: float = 0.3
    sure: float = 0.85
    absence: float = 3.5
    recheck: float = 0.93
    abrupt: float = 0.65
    keep: float = 0.4
    resume: float = 0.48
    link: float = 0.44

    @property
    def margin(self) -> float:
        """How much more alike a face must be if it is far from its place, or than to any other person."""
        return self.resume - self.keep
