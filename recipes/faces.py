"""The labelled faces that the networks train on, each with the grey pixels around it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.heads import names

# After 300-W's 68 points come the left and right edges, as the picture shows them, of each iris.
N_POINTS = 72
IRISES = [68, 69], [70, 71]
EYES = [*range(36, 42), *IRISES[0]], [45, 44, 43, 42, 47, 46, 71, 70]  # The second mirrors the first.
MOUTH = list(range(48, 68))
MIRROR = [*IBUG_68.mirror, 71, 70, 69, 68]

BLENDSHAPES = [name for name in names.BLENDSHAPES if name != "tongueOut"]  # MediaPipe's, in its order.
MIRRORED_BLENDSHAPES = names.MIRRORED_BLENDSHAPES[:-1]
N_IDENTITY = 128


class Face(NamedTuple):
    """kind: its set.

    frame: from face coordinates to `pixels`.
    points: (N_POINTS,) in face coordinates. visible: (N_POINTS,), from 0 to 1.
    place: (4,), its `solid.placement` in face coordinates. All three are NaN where they are not known.
    spread: how unsure the points are, in face sizes.
    blendshapes: (2, n_blendshapes), MediaPipe's for the face and for its mirror image.
    gaze: x + iy of a unit vector, in face coordinates. identity: a unit vector. Both are Intel's models'.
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
    identity: Floats = np.full(N_IDENTITY, np.nan, np.float32)


def mirrored(points: Points) -> Points:
    """(..., N_POINTS) in face coordinates, as seen in a mirror."""
    return -points[..., MIRROR].conj()


def save_faces(faces: Sequence[Face], stem: Path) -> None:
    stem.parent.mkdir(exist_ok=True)
    columns = dict(zip(Face._fields, zip(*faces, strict=True), strict=True))
    cuts = columns.pop("pixels")
    np.save(stem.with_suffix(".npy"), np.concatenate([cut.ravel() for cut in cuts]))
    np.savez(stem.with_suffix(".npz"), sizes=[cut.shape for cut in cuts], **columns)


def load_faces(runs: Path, with_intel: bool = True) -> list[Face]:
    """Every set that has been labelled. The pixels are mapped, so recipes that run together share them.

    with_intel: with the gaze and identity that `intel` gave them, if it has run.
    """
    faces = []
    for path in sorted((runs / "labels").glob("*.npz")):
        table, pixels = dict(np.load(path)), np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
        sizes = table.pop("sizes")
        cuts = np.split(pixels, np.cumsum(sizes.prod(axis=1))[:-1])
        table["pixels"] = [cut.reshape(size) for cut, size in zip(cuts, sizes, strict=True)]
        table["frame"] = [Similarity(*frame) for frame in table["frame"].tolist()]
        table["kind"], table["visible"] = table["kind"].tolist(), table["visible"].astype(np.float32)
        faces += [Face(**row) for row in _rows(table)]
    if with_intel and (runs / "intel.npz").exists():
        rows = _rows(dict(np.load(runs / "intel.npz")))
        faces = [face._replace(**row) for face, row in zip(faces, rows, strict=True)]
    return faces


def _rows(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
