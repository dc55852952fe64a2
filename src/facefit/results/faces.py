"""The result for one photo or frame, and what people do next with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefit.arrays import Floats, Integers, Pixels, Points, expect_shape, to_pairs, to_points
from facefit.cascade.confidence import FOUND
from facefit.errors import FacefitError
from facefit.geometry.pose import rotation_of
from facefit.geometry.scheme import IBUG_68, N_VERTICES, Indices, Scheme
from facefit.heads.names import ACTION_UNITS, BLENDSHAPES
from facefit.io.images.files import ImageLike, as_colour, encode_photo
from facefit.results import drawing, outlines
from facefit.results.crops import Cropper, Size
from facefit.results.fields import POINTS, VIDEO, Field, declared
from facefit.results.templates import TemplateLike

if TYPE_CHECKING:
    import pandas


_ALL_NAN: Any = None  # The default of a field that every result has. It becomes an array of NaN.
_MOST_PRINTED = 10
_POSE = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz")
_BOX = ("box_x0", "box_y0", "box_x1", "box_y1")
_IRISES = tuple(f"{side}_iris_{axis}" for side in ("right", "left") for axis in "xyr")
_GAZE = tuple(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz")
_GAZE_ANGLES = ("gaze_angle_x", "gaze_angle_y")
_MESH = ("mesh_x", "mesh_y", "mesh_z")
_UNIT_DECIMALS = tuple(0 if name.endswith("_c") else 3 for name in ACTION_UNITS)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Landmarks:
    """What `Face` and `Faces` share. Below, `...` is n for `Faces`.

    An entry here gives a field to both, and its columns to every table.
    """

    scheme: Scheme
    pose: Annotated[Floats, Field(5, _POSE, (6,), decimals=(3, 3, 3, 4, 4, 4))] = _ALL_NAN
    points: Annotated[Floats, Field(6, ("x", "y"), (POINTS, 2), pixels="xy")]
    visibility: Annotated[Floats, Field(7, ("visibility",), (POINTS,))]
    irises: Annotated[Floats, Field(10, _IRISES, (2, 3), pixels="xyr")] = _ALL_NAN
    view: Annotated[Floats, Field(11, ("view_Rx", "view_Ry", "view_Rz"), (3,), decimals=4)] = _ALL_NAN
    gaze: Annotated[Floats | None, Field(14, _GAZE, (2, 3), decimals=4, only="gaze")] = None
    points3d: Annotated[Floats | None, Field(16, ("X", "Y", "Z"), (POINTS, 3), only="3d")] = None
    blendshapes: Annotated[Floats | None, Field(17, BLENDSHAPES, (len(BLENDSHAPES),), only="expression")] = (
        None
    )
    action_units: Annotated[
        Floats | None, Field(18, ACTION_UNITS, (len(ACTION_UNITS),), _UNIT_DECIMALS, only="expression")
    ] = None
    # It is held only if it was asked for as a measure. Its place leaves room for later fields of few columns.
    _mesh: Annotated[Floats | None, Field(50, _MESH, (N_VERTICES, 3), pixels="xyr", only="mesh")] = None
    camera: Floats | None = None

    @cached_property
    def mesh(self) -> Floats:
        """(..., 478, 3): MediaPipe's vertices, in pixels. z has that scale, and is smaller when nearer."""
        if self._mesh is not None:
            return self._mesh
        if self.scheme.name != IBUG_68.name:
            raise FacefitError("this model's points do not give a mesh: that needs 300-W's 68")
        from facefit.geometry.mesh import mesh_model

        mesh = mesh_model()(self.points.reshape(-1, IBUG_68.n_points, 2), self.irises.reshape(-1, 2, 3))
        return mesh.reshape(*self.points.shape[:-2], N_VERTICES, 3)

    def region(self, name: str) -> Floats:
        """(..., k, 2): the points of a part such as "left_eye". Left and right are the person's own."""
        return self.points[..., list(self._region(name)), :]

    def outline(self, region: str) -> Floats:
        """(..., m, 2): a smooth closed curve around a region, such as `cv2.fillPoly` takes once rounded."""
        return to_pairs(outlines.outline(to_points(self.points), self._region(region), self.scheme.lines))

    def _region(self, name: str) -> Indices:
        if name not in self.scheme.regions:
            known = ", ".join(self.scheme.regions) or "none"
            raise FacefitError(f"there is no region {name!r}; this model's points have: {known}")
        return self.scheme.regions[name]

    @property
    def openings(self) -> Annotated[Floats, Field(9, lambda scheme: list(scheme.openings))]:
        """(..., n_openings): height over width, for each of `scheme.openings`; NaN for one that is hidden."""
        ratios = self.scheme.measure_openings(self.points)
        for column, outline in enumerate(self.scheme.openings.values()):
            hidden = self.visibility.take(outline, axis=-1).sum(axis=-1) < FOUND * len(outline)
            ratios[..., column][hidden] = np.nan
        return ratios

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

    @property
    def gaze_angles(self) -> Annotated[Floats | None, Field(15, _GAZE_ANGLES, decimals=4, only="gaze")]:
        """(..., 2) in radians, of the eyes that are known: positive to the picture's right, and down."""
        if self.gaze is None:
            return None
        right, left = self.gaze.swapaxes(0, -2)
        both = np.fmax(right, left) + np.fmin(right, left)  # Their sum, or twice the one that is not NaN.
        angles: Floats = np.arctan2(both[..., :2], -both[..., 2:])
        return angles

    @property
    def matrix(self) -> Floats:
        """(..., 4, 4): from the head's own axes to the camera's, in millimetres.

        It turns as `pose` does. Its origin is the centre of `points3d` or, without those, the pose's.
        """
        matrix = np.zeros((*self.pose.shape[:-1], 4, 4), np.float32)
        for one, pose in zip(matrix.reshape(-1, 4, 4), self.pose.reshape(-1, 6).tolist(), strict=True):
            one[:3, :3], one[3, 3] = rotation_of(*pose[3:]), 1
        matrix[..., :3, 3] = self.pose[..., :3] if self.points3d is None else self.points3d.mean(axis=-2)
        return matrix

    def blendshape(self, name: str) -> Floats:
        """(...): one of `blendshapes`, such as "jawOpen"."""
        return _named(self.blendshapes, BLENDSHAPES, name)

    def action_unit(self, name: str) -> Floats:
        """(...): one of `action_units`, by its column's name, such as "AU12_p"."""
        return _named(self.action_units, ACTION_UNITS, name)


def _named(values: Floats | None, names: Sequence[str], name: str) -> Any:
    if name not in names:
        raise FacefitError(f"there is no {name!r}; the names are {', '.join(names)}")
    if values is None:
        raise FacefitError(f'{name} was not measured: ask for it with measure="expression"')
    return values.take(names.index(name), axis=-1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Face(_Landmarks):
    """One of `Faces`, with the same fields, less their first axis."""

    id: int
    confidence: float
    box: Floats
    person_id: int | None = None

    def __repr__(self) -> str:
        return f"<Face {self._summary()}>"

    def _summary(self) -> str:
        box = ", ".join(f"{side:.0f}" for side in self.box)
        text = f"id {self.id}: confidence {self.confidence:.2f}, box ({box})"
        if np.isfinite(self.pose).all():
            pitch, yaw, roll = (round(angle) for angle in np.degrees(self.pose[3:]).tolist())
            text += f", pitch {pitch}°, yaw {yaw}°, roll {roll}°"
        return text


@dataclass(frozen=True, eq=False, kw_only=True)
class Faces(_Landmarks):
    """The n faces in a picture; n is 0 if there are none. Index it as an array, or loop over it.

    points: (n, n_points, 2) as x, y. The top-left pixel's centre is (0, 0).
    confidence: (n,), the probability that the points lie well on a face.
    visibility: (n, n_points), the probability that each point can be seen.
    boxes: (n, 4) as x0, y0, x1, y1.
    pose: (n, 6) as Tx, Ty, Tz in millimetres and pitch, yaw, roll in radians; NaN if the model has no head.
    view: (n, 3), the pose's angles, but along the line of sight.
    irises: (n, 2, 3) as the centre's x, y and the radius, in pixels. The person's right is first.
    gaze: (n, 2, 3), a unit vector for each eye, the person's right first, along the camera's axes.
    points3d: (n, n_points, 3), in millimetres from the camera.
    blendshapes, action_units: (n, k), in the order of `BLENDSHAPES` and `ACTION_UNITS`.
        These four are None unless their measure was asked for.
    ids: (n,). In a video, an id stays with its face.
    person_ids: (n,), the same for all of one person's ids in a video; None for a photo.
    camera: (3, 3), the intrinsic matrix that the pose and the 3-D points rest on; None for a table.
    mean: (n_points,), the model's mean shape, to which crops are aligned.
    photo: the file that the faces were found in, if any, for a notebook to show. Pixels are never kept.
    """

    # In `Face`, these have another name or type.
    ids: Annotated[Integers, Field(1, ("face_id",), decimals=0, singular="id")]
    confidence: Annotated[Floats, Field(3, ("confidence",), decimals=4)]
    boxes: Annotated[Floats, Field(8, _BOX, (4,), pixels="xyxy", singular="box")]
    person_ids: Annotated[
        Integers | None, Field(13, ("person_id",), decimals=0, only=VIDEO, singular="person_id")
    ] = None

    mean: Points | None = None
    photo: Path | None = None

    def __post_init__(self) -> None:
        for name, shape in _shapes(len(self.points), self.scheme.n_points):
            array = getattr(self, name)
            if array is None:
                if not FIELDS[name].only:
                    object.__setattr__(self, name, np.full(shape, np.nan, np.float32))
            elif array.shape != shape:
                expect_shape(name, array, *shape)

    def _arrays(self) -> dict[str, Any]:
        return {name: array for name in STORED if (array := getattr(self, name)) is not None}

    def __len__(self) -> int:
        return len(self.points)

    @overload
    def __getitem__(self, index: int) -> Face: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> Faces: ...
    def __getitem__(self, index: Any) -> Face | Faces:
        """A number gives one `Face`; a slice, a mask or a list of numbers gives `Faces`."""
        if not isinstance(index, int | np.integer):
            return replace(self, **{name: array[index] for name, array in self._arrays().items()})
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no face {index}: {len(self)} were found")
        values = {
            FIELDS[name].singular or name: array[index] if array.ndim > 1 else array[index].item()
            for name, array in self._arrays().items()
        }
        return Face(scheme=self.scheme, camera=self.camera, **values)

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
        if (backdrop := drawing.backdrop(self.photo, self.boxes)) is None:
            return None
        rgb, scale, origin = backdrop
        return encode_photo(self.scaled(scale, origin).draw(rgb, ids=len(self) > 1), ".jpg")

    @property
    def _success(self) -> Annotated[NDArray[np.bool_], Field(4, ("success",), decimals=0)]:
        return self.confidence >= FOUND

    @property
    def seen(self) -> NDArray[np.bool_]:
        """(n, n_points): whether each point is more likely visible than not, on a face that was found."""
        return (self.visibility >= FOUND) & self._success[:, None]

    def scaled(self, factor: float, origin: ArrayLike = (0, 0)) -> Faces:
        """The same faces in a picture that was cut at the pixel `origin` and then resized by `factor`."""
        shift = (0.5 - np.broadcast_to(origin, 2)) * factor - 0.5
        moved: dict[str, Any] = {
            name: FIELDS[name].scaled(array, factor, shift)
            for name, array in self._arrays().items()
            if FIELDS[name].pixels
        }
        if self.camera is not None:
            moved["camera"] = (
                np.array([[factor, 0, shift[0]], [0, factor, shift[1]], [0, 0, 1]]) @ self.camera
            )
        return replace(self, **moved, photo=None)

    def draw(
        self, image: ImageLike, *, ids: bool = False, bgr: bool = False, mesh: bool | None = None
    ) -> Pixels:
        """A colour copy of `image` with the points on it. Hidden points and failed fits are dimmed.

        ids: tag each face with its id. bgr: the array is in OpenCV's order.
        mesh: draw the dense mesh too. By default it is drawn if it was asked for as a measure.
        """
        canvas = np.array(as_colour(image), order="C")
        order = -1 if bgr and isinstance(image, np.ndarray) else 1
        for stencil in stencils(self, (canvas.shape[1], canvas.shape[0]), ids, mesh):
            stencil.paint(canvas, stencil.colour[::order])
        return canvas

    def crops(
        self,
        image: ImageLike,
        size: Size | None = None,
        margin: float | None = None,
        *,
        template: TemplateLike | None = None,
        padding: str | None = None,
        return_transforms: bool = False,
    ) -> Any:
        """(n, size, size, 3): each face of `image`, upright and at one scale, in its order of channels.

        template: "arcface", "ffhq", "mouth", or the points' places in the crop. By default, the mean shape.
        size: by default the template's own, or else 112. With your own points, also a width and a height.
        margin: further room on each side, as a share of the size; by default 0.15, or 0 with a template.
        padding: what lies off the picture: "black", "edge", "reflect", or "blur" for a blurred reflection.
        return_transforms: also give (n, 2, 3), from the picture's pixels to each crop's.
        """
        cropper, pixels = Cropper(self.scheme, self.mean, template, size, margin, padding), as_colour(image)
        cuts = cropper.cuts(self.points, self.boxes)
        crops = np.empty((len(cuts), *cropper.size[::-1], 3), np.uint8)
        for crop, cut in zip(crops, cuts, strict=True):
            crop[:] = cropper.crop(pixels, cut)
        if return_transforms:
            return crops, np.reshape([cropper.transform(cut) for cut in cuts], (-1, 2, 3))
        return crops

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each face, with the numeric columns of `facefit align`'s table."""
        import pandas

        table = {}
        for name, field in FIELDS.items():
            if (values := getattr(self, name)) is not None:
                for column, cells in zip(field.columns(self.scheme), field.cells(values).T, strict=True):
                    # A whole number that may be unknown is held in floats, and stays so.
                    table[column.name] = cells.astype(float if cells.dtype.kind == "f" else int)
        return pandas.DataFrame(table).replace([-np.inf, np.inf], np.nan)


FIELDS = declared(Faces)
STORED = [field.name for field in fields(Faces) if field.name in FIELDS]


def stencils(
    faces: Faces, size: tuple[int, int], ids: bool, mesh: bool | None = None
) -> Iterator[drawing.Stencil]:
    """All that is drawn of the faces, in order, in a picture of this width and height."""
    if mesh is None:
        mesh = faces._mesh is not None
    for face, seen in zip(faces, faces.seen, strict=True):
        colour, tag = drawing.colour_of(face.id), str(face.id) if ids else ""
        if mesh and face.confidence >= FOUND:
            from facefit.results.wireframe import mesh_stencils

            yield from mesh_stencils(size, face.mesh, colour)
        yield from drawing.face_stencils(
            size, face.points, seen, faces.scheme.lines, face.irises, face.box, face.gaze, colour, tag
        )


def concatenate(parts: Sequence[Faces]) -> Faces:
    """The faces of several results, which have the same scheme and measures, as one."""
    if len(parts) == 1:
        return parts[0]
    # A result without faces need not have the optional fields.
    filled = [part for part in parts if part] or parts[:1]
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in filled]) for name in filled[0]._arrays()
    }
    return Faces(scheme=parts[0].scheme, **joined)


@lru_cache(maxsize=256)
def _shapes(n: int, n_points: int) -> list[tuple[str, tuple[int, ...]]]:
    return [(name, FIELDS[name].shape_of(n, n_points)) for name in STORED]
