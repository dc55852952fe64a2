"""What every head is, and what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeVar, runtime_checkable

from numpy.typing import ArrayLike

from facefit.cascade.regions import FittedFace
from facefit.geometry.pose import Camera
from facefit.picture import Picture

# What users can ask for, in the order of their columns.
MEASURES = ("gaze", "3d", "expression")
ALWAYS = ""

State = TypeVar("State")


@dataclass(slots=True)
class Subject:
    """One face in one picture.

    face: in video, its `view` may be some frames old. Its points and `regions` are this frame's.
    measured: what the heads before this one have given, by name.
    memory: the track's own, for `recall`. A photo has none.
    time: in seconds. It only rises, and jumps where the face was out of sight.
    shared: what one head has worked out that the next needs too, by its type.
    """

    face: FittedFace
    picture: Picture
    camera: Camera
    measured: Mapping[str, Any]
    memory: dict[Any, Any] | None = None
    time: float = 0.0
    shared: dict[type, Any] = field(default_factory=dict)

    def recall(self, start: Callable[[], State]) -> State:
        """The object that `start`, a class, made for this track. In a photo it is always a new one."""
        if self.memory is None:
            return start()
        if start not in self.memory:
            self.memory[start] = start()
        state: State = self.memory[start]
        return state


@runtime_checkable
class Head(Protocol):
    """A head is read-only. measure: one of `MEASURES`, for which alone it runs, or `ALWAYS`."""

    measure: ClassVar[str]

    def __call__(self, subject: Subject) -> Mapping[str, ArrayLike]:
        """One face's values, under the names of `Faces`' fields. What cannot be known is NaN."""
