"""What every way of following faces has in common."""

from typing import NamedTuple, Protocol

from numpy.typing import ArrayLike

from facefit.arrays import Bools, Floats
from facefit.cascade.fits import Fits
from facefit.picture import Picture


class Followed(NamedTuple):
    """The faces that a follower holds, in one frame.

    fits: their final points. A face that is lost has a confidence under `FOUND`.
    continuous: (n,). Its pixels led from the last frame to this one. If not, the cascade alone found the
        face, and it may be somebody else.
    fitted: (n,). The cascade ran in this frame.
    cascade_confidence: (n,), when it last ran. That of `fits` may be higher, if the person's model fits well.
    share_visible: (n,), of the points, by the cascade alone. The person's model takes a stranger for a cover.
    """

    fits: Fits
    continuous: Bools
    fitted: Bools
    cascade_confidence: Floats
    share_visible: Floats


class Follower(Protocol):
    """Holds a row for each face, and moves them all from frame to frame. It knows nothing of ids."""

    def start(self, picture: Picture, fits: Fits) -> Fits:
        """Add rows at the end for these faces, and return them with their regions refined."""

    def keep(self, rows: ArrayLike) -> None:
        """Keep only these rows, in this order."""

    def advance(self, picture: Picture, elapsed: float) -> Followed:
        """Follow every face into the next frame, `elapsed` seconds later."""


def nobody(n_points: int) -> Followed:
    """What a follower without faces gives."""
    fits = Fits.empty(n_points)
    none = fits.confidence.astype(bool)
    return Followed(fits, none, none, fits.confidence, fits.confidence)
