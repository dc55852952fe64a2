"""The result for one photo or frame, and what people do next with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefit.arrays import Floats, Integers, Pixels, Points, expect_shape, to_points
from facefit.errors import FacefitError
from facefit.geometry.scheme import Scheme
from facefit.geometry.similarity import Similarity

if TYPE_CHECKING:
    import pandas

    from facefit.io.images.files import ImageLike

# A face counts as found from this confidence up.
FOUND = 0.5

_ARRAYS = ("points", "confidence", "visibility", "boxes", "pose", "ids")
_MOST_PRINTED = 10


class _Landmarks:
    """What can be read off the points, of one face or of many. Below, `...` is n for `Faces`."""

    points: Floats
    scheme: Scheme

    def region(self, name: str) -> Floats:
        """(..., k, 2): the points of a part such as "left_eye". Left and right are the person's own."""
        if name not in self.scheme.regions:
            known = ", ".join(self.scheme.regions) or "none"
            raise FacefitError(f"there is no region {name!r}; this model's points have: {known}")
        return self.points[..., list(self.scheme.regions[name]), :]

    @property
    def openings(self) -> Floats:
        """(..., n_openings): height over width, for each of `scheme.openings`."""
        return self.scheme.measure_openings(self.points)

    @property
    def eye_opening(self) -> Floats:
        """(..., 2): the eye aspect ratio of the person's right eye and of their left."""
        return np.stack([self._opening("right_eye_opening"), self._opening("left_eye_opening")], axis=-1)

    @property
    def mouth_opening(self) -> Floats:
        """(...): the gap between the lips, over the mouth's width."""
        return self._opening("mouth_opening")

    def _opening(self, name: str) -> Any:
        if name not in self.scheme.openings:
            raise FacefitError(f"this model's points do not give {name}")
        return self.openings.take(list(self.scheme.openings).index(name), axis=-1)


@dataclass(frozen=True, eq=False)
class Face(_Landmarks):
    """One of `Faces`, with the same fields, less their first axis."""

    points: Floats
    confidence: float
    visibility: Floats
    box: Floats
    pose: Floats
    id: int
    scheme: Scheme

    def __repr__(self) -> str:
        return f"<Face {self._summary()}>"

    def _summary(self) -> str:
        box = ", ".join(f"{side:.0f}" for side in self.box)
        text = f"id {self.id}: confidence {self.confidence:.2f}, box ({box})"
        if np.isfinite(self.pose).all():
            pitch, yaw, roll = (round(angle) for angle in np.degrees(self.pose[3:]).tolist())
            text += f", pitch {pitch}°, yaw {yaw}°, roll {roll}°"
        return text


@dataclass(frozen=True, eq=False)
class Faces(_Landmarks):
    """The n faces in a picture; n is 0 if there are none. Index it as an array, or loop over it.

    points: (n, n_points, 2) as x, y. The top-left pixel's centre is (0, 0).
    confidence: (n,), the probability that the points lie well on a face.
    visibility: (n, n_points), the probability that each point can be seen.
    boxes: (n, 4) as x0, y0, x1, y1.
    pose: (n, 6) as Tx, Ty, Tz in millimetres and pitch, yaw, roll in radians; NaN if the model has no head.
    ids: (n,). In a video, an id stays with its face.
    mean: (n_points,), the model's mean shape, to which crops are aligned.
    photo: the file that the faces were found in, if any, for a notebook to show. Pixels are never kept.
    """

    points: Floats
    confidence: Floats
    visibility: Floats
    boxes: Floats
    pose: Floats
    ids: Integers
    scheme: Scheme
    mean: Points | None = None
    photo: Path | None = None

    def __post_init__(self) -> None:
        n, n_points = len(self.points), self.scheme.n_points
        expect_shape("points", self.points, n, n_points, 2)
        expect_shape("confidence", self.confidence, n)
        expect_shape("visibility", self.visibility, n, n_points)
        expect_shape("boxes", self.boxes, n, 4)
        expect_shape("pose", self.pose, n, 6)
        expect_shape("ids", self.ids, n)

    def __len__(self) -> int:
        return len(self.points)

    @overload
    def __getitem__(self, index: int) -> Face: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Faces": ...
    def __getitem__(self, index: Any) -> "Face | Faces":
        """A number gives one `Face`; a slice, a mask or a list of numbers gives `Faces`."""
        if not isinstance(index, int | np.integer):
            return replace(self, **{name: getattr(self, name)[index] for name in _ARRAYS})
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no face {index}: {len(self)} were found")
        points, confidence, visibility, box, pose, number = (getattr(self, name)[index] for name in _ARRAYS)
        return Face(points, float(confidence), visibility, box, pose, int(number), self.scheme)

    def __iter__(self) -> Iterator[Face]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        if not self:
            return "<Faces: none>"
        lines = [face._summary() for face in self[:_MOST_PRINTED]]
        if len(self) > _MOST_PRINTED:
            lines.append(f"and {len(self) - _MOST_PRINTED:,} more")
        return "\n  ".join([f"<Faces: {len(self):,}, with {self.scheme.n_points} points each", *lines]) + ">"

    def _repr_jpeg_(self) -> bytes | None:
        from facefit.results.preview import preview

        return preview(self)

    @property
    def seen(self) -> NDArray[np.bool_]:
        """(n, n_points): whether each point is more likely visible than not, on a face that was found."""
        return (self.visibility >= FOUND) & (self.confidence >= FOUND)[:, None]

    def scaled(self, factor: float, origin: ArrayLike = (0, 0)) -> "Faces":
        """The same faces in a picture that was cut at the pixel `origin` and then resized by `factor`."""
        shift = (0.5 - np.asarray(origin)) * factor - 0.5
        points, boxes = self.points * factor + shift, self.boxes * factor + np.tile(shift, 2)
        return replace(self, points=points, boxes=boxes, photo=None)

    def draw(self, image: "ImageLike", *, ids: bool = False, bgr: bool = False) -> Pixels:
        """A colour copy of `image` with the points on it. bgr: the array is in OpenCV's order."""
        from facefit.io.images.files import as_colour
        from facefit.results.drawing import draw

        return draw(as_colour(image), self, ids=ids, bgr=bgr and isinstance(image, np.ndarray))

    def crops(self, image: "ImageLike", size: int = 112, margin: float = 0.15) -> Pixels:
        """(n, size, size, 3): each face of `image`, upright and at one scale, in its order of channels.

        margin: the room on each side of the face's box, as a share of the box's size.
        """
        from facefit.io.images.files import as_colour
        from facefit.results.crops import cut_crops

        if self.mean is None:
            frames = [Similarity.of_box(box) for box in self.boxes.tolist()]
        else:
            frames = [Similarity.between(self.mean, points) for points in to_points(self.points)]
        return cut_crops(as_colour(image), frames, size, margin)

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each face, with the numeric columns of `facefit align`'s table."""
        import pandas

        from facefit.results.rows import WHOLE_NUMBERS, Layout, Result

        layout = Layout(self.scheme)
        rows = layout.rows([Result(self)])[: len(self), : len(layout.names)]
        table = pandas.DataFrame(rows, columns=layout.names)
        for name in set(WHOLE_NUMBERS) & set(layout.names):
            table[name] = table[name].astype(int)
        return table
