"""The labelled faces that the networks train on, each with the grey pixels around it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.heads import names
from facefit.picture import Picture
from recipes import solid

MIRROR = [*IBUG_68.mirror, 71, 70, 69, 68]

BLENDSHAPES = [name for name in names.BLENDSHAPES if name != "tongueOut"]  # MediaPipe's, in its order.
MIRRORED_BLENDSHAPES = names.MIRRORED_BLENDSHAPES[:-1]


class Face(NamedTuple):
    """kind: its set.

    frame: from face coordinates to `pixels`.
    points: (N_POINTS,) in face coordinates. visible: (N_POINTS,), from 0 to 1.
    place: (4,), its `solid.placement` in face coordinates. All three are NaN where they are not known.
    spread: how unsure the points are, in face sizes.
    blendshapes: (2, n_blendshapes), MediaPipe's for the face and for its mirror image.
    gaze: x + iy of a unit vector, in face coordinates, by Intel's model.
    """

    kind: str
    held_out: bool
    pixels: Pixels
    frame: Similarity
    points: Points
    visible: Floats
    place: Points
    spread: float
    photo: str
    blendshapes: Floats = np.full((2, len(BLENDSHAPES)), np.nan, np.float32)
    gaze: complex = complex(np.nan, np.nan)


def mirrored(points: Points) -> Points:
    """(..., N_POINTS) in face coordinates, as seen in a mirror."""
    return -points[..., MIRROR].conj()


def mirrored_face(face: Face) -> Face:
    turn, shift = face.frame
    return face._replace(
        pixels=cv2.flip(face.pixels, 1),
        frame=Similarity(turn.conjugate(), face.pixels.shape[1] - 1 - shift.conjugate()),
        points=mirrored(face.points),
        visible=face.visible[MIRROR],
        place=solid.mirrored_placement(face.place),
        blendshapes=face.blendshapes[::-1],
        gaze=-face.gaze.conjugate(),
    )


def cut_around(
    picture: Picture, frame: Similarity, largest: float, reach: float
) -> tuple[Pixels, Similarity]:
    """The grey pixels around a face, and the similarity from the picture's to theirs.

    largest: a larger face is shrunk to this many pixels. reach: from its centre, in face sizes.
    """
    x0, y0, x1, y1 = (max(round(side), 0) for side in frame.after(Similarity(2 * reach, 0)).box())
    pixels, factor = Picture(picture.pixels[y0:y1, x0:x1]), min(largest / frame.size, 1)
    grey = pixels.resize(pixels.width, pixels.height)
    grey = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return grey, Similarity(factor, factor * complex(0.5 - x0, 0.5 - y0) - 0.5 - 0.5j)


def save_faces(faces: Sequence[Face], stem: Path) -> None:
    stem.parent.mkdir(exist_ok=True)
    columns = dict(zip(Face._fields, zip(*faces, strict=True), strict=True))
    cuts = columns.pop("pixels")
    np.save(stem.with_suffix(".npy"), np.concatenate([cut.ravel() for cut in cuts]))
    np.savez(stem.with_suffix(".npz"), sizes=[cut.shape for cut in cuts], **columns)


def load_set(path: Path) -> list[Face]:
    """The pixels are mapped, so recipes that run together share them."""
    table, pixels = dict(np.load(path)), np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
    sizes = table.pop("sizes")
    cuts = np.split(pixels, np.cumsum(sizes.prod(axis=1))[:-1])
    table["pixels"] = [cut.reshape(size) for cut, size in zip(cuts, sizes, strict=True)]
    table["frame"] = [Similarity(*frame) for frame in table["frame"].tolist()]
    table["kind"], table["visible"] = table["kind"].tolist(), table["visible"].astype(np.float32)
    return [Face(**row) for row in _rows(table)]


def labelled_sets(runs: Path) -> list[Path]:
    return sorted((runs / "labels").glob("*.npz"))


def load_faces(runs: Path) -> list[Face]:
    """Every set that has been labelled."""
    return [face for path in labelled_sets(runs) for face in load_set(path)]


def _rows(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
