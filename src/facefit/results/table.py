"""The faces of many pictures, as a table holds them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Integers
from facefit.results.faces import Face, Faces
from facefit.results.frames import TrackedFrame

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Row(Face):
    """One face of a `Table`, and where it was seen."""

    source: str
    frame: int | None = None
    timestamp: float | None = None
    shot: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Table(Faces):
    """Every face of a table, in its order, as one `Faces` that also knows where each was seen."""

    _pictures: dict[str, NDArray[Any]]  # The columns that describe a picture, faceless ones included.
    _picture: Integers  # Each face's index in those.

    @property
    def sources(self) -> NDArray[Any]:
        """(n,): the photo or video, as a path that can be opened from here."""
        return self._pictures["source"][self._picture]

    @property
    def frames(self) -> Integers | None:
        """(n,), from 1. Like `timestamps` and `shots`, it is None if the table has no such column."""
        return self._for_each_face("frame")

    @property
    def timestamps(self) -> Floats | None:
        return self._for_each_face("timestamp")

    @property
    def shots(self) -> Integers | None:
        return self._for_each_face("shot")

    def _for_each_face(self, name: str) -> Any:
        return self._pictures[name][self._picture] if name in self._pictures else None

    def pictures(self) -> Iterator[tuple[str, TrackedFrame]]:
        """Each photo or frame, with or without faces, after its source. A photo is frame 1, at time 0."""
        faces = Faces(scheme=self.scheme, mean=self.mean, **self._arrays())
        order = self._picture.argsort(stable=True)
        bounds = np.searchsorted(self._picture[order], np.arange(len(self._pictures["source"]) + 1))
        for index, source in enumerate(self._pictures["source"]):
            about, own = self._about(index), faces[order[bounds[index] : bounds[index + 1]]]
            number, time = about.get("frame", 1), about.get("timestamp", 0.0)
            yield source, TrackedFrame(number, time, own, about.get("shot", 0))

    def _about(self, picture: int) -> dict[str, Any]:
        return {name: values.item(picture) for name, values in self._pictures.items()}

    def __getitem__(self, index: Any) -> Any:
        """A number gives a `Row`; a slice, a mask or a list of numbers gives a `Table`."""
        part = super().__getitem__(index)
        if isinstance(part, Face):
            return Row(**vars(part), **self._about(self._picture[index]))
        return replace(part, _picture=self._picture[index])

    def _repr_jpeg_(self) -> None:
        """Faces of many pictures cannot be drawn as one."""

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each face, with all of the table's columns."""
        table = super().to_pandas()
        for place, name in enumerate(self._pictures):
            table.insert(place, name, self._for_each_face(name))
        return table
