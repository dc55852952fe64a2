"""The constants that decide which faces are followed, and who they are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SceneSettings:
    """`python -m benchmarks.identity.tune DATA` tunes these.

    least_change: in grey levels. Less is no change, and a frame whose levels spread less shows no scene.
    quick_search: the side of the square of pixels that the detector sees in a quick search.
    longest_wait: in seconds, for a search or an identity check. A file is looked back over as far.
    same_shot: the least likeness of two frames with no cut between them.
    sure: the confidence of a clear face.
    memory: a lost face can get its id back for this many seconds.
    recheck: a face is checked when its pixels' correlation with those of its last check falls below this.
    abrupt: a face whose pixels correlate less with the last frame's has not simply moved.
    keep: the likeness that a followed face needs to what it was `longest_wait` or more before.
    resume: the likeness that it needs to all that it was, after a break.
    link: the likeness that a new track needs to a person in an earlier shot.
    """

    least_change: float = 8.0
    quick_search: float = 144.0
    longest_wait: float = 1.0
    same_shot: float = 0.3
    sure: float = 0.85
    memory: float = 3.5
    recheck: float = 0.93
    abrupt: float = 0.65
    keep: float = 0.45
    resume: float = 0.55
    link: float = 0.49

    @property
    def margin(self) -> float:
        """How much more alike a face must be if it is far from its place, or than to any other person."""
        return self.resume - self.keep
