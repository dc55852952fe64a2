"""A frame as the tracker holds it, until its faces are reported."""

from typing import NamedTuple

from facefit.cascade.regions import FittedFace
from facefit.picture import Picture
from facefit.tracking.identity import Identity


class Moment(NamedTuple):
    """One frame's faces. arrivals: the tracks that began in it, or came back."""

    picture: Picture
    time: float
    shot: int
    blank: bool
    faces: dict[Identity, FittedFace]
    arrivals: list[Identity]

    @property
    def view(self) -> tuple[int, ...]:
        """No face is followed from one view into another."""
        return self.shot, self.blank, self.picture.width, self.picture.height

    @property
    def n_bytes(self) -> int:
        """About how much memory it holds: a frame with its colour, and each face's maps."""
        maps = sum(face.view.map.nbytes for face in self.faces.values())
        return 3 * self.picture.pixels.nbytes // 2 + 2 * maps
