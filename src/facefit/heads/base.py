"""What every head is, and what it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, runtime_checkable

from facefit.arrays import Floats
from facefit.cascade.fits import Fits
from facefit.geometry.pose import Camera
from facefit.picture import Picture

MESH = "mesh"  # Its columns are so many that "all" leaves it out.
# What users can ask for, in the order of their columns.
MEASURES = ("gaze", "3d", "expression", MESH)
ALWAYS = ""


@dataclass(slots=True)
class Subjects:
    """The n faces in one picture, at least one.

    measured: what the heads before this one have given, by name.
    memories: each face's track's own, for `recall`. A photo has none.
    time: in seconds. It only rises, and jumps where a face was out of sight.
    shared: what one head has worked out that the next needs too, by its type.
    """

    fits: Fits
    picture: Picture
    camera: Camera
    measured: Mapping[str, Floats]
    memories: Sequence[dict[Any, Any]] | None = None
    time: float = 0.0
    shared: dict[type, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.fits.points)

    def recall[State](self, start: Callable[[], State], row: int) -> State:
        """The object that `start`, a class, made for one face's track. In a photo it is always a new one."""
        if self.memories is None:
            return start()
        memory = self.memories[row]
        if start not in memory:
            memory[start] = start()
        state: State = memory[start]
        return state


@runtime_checkable
class Head(Protocol):
    """A head is read-only. measure: one of `MEASURES`, for which alone it runs, or `ALWAYS`."""

    measure: ClassVar[str]

    def __call__(self, subjects: Subjects) -> Mapping[str, Floats]:
        """A row for each face, under the names of `Faces`' fields. What cannot be known is NaN."""
