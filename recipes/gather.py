"""Find the training faces, and fit each with a facefit model, averaged over mirrored and moved crops."""

import argparse
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facefit.aligner import Aligner
from facefit.arrays import Floats, Points, to_pairs
from facefit.cascade.regions import FittedFace, refine
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from facefit.model import Model
from facefit.picture import Picture
from recipes.faces import MIRROR, mirrored
from recipes.parts import EYES, IRISES, N_POINTS
from recipes.sets import Folders, Labelled, read_sets

_SIDE, _FACE = 272, 160.0
_CENTRE = Similarity(_FACE, (1 + 1j) * (_SIDE - 1) / 2)
_MOVES = Similarity(0.95 + 0.08j, 0.02), Similarity(1.05 - 0.08j, -0.02j)
_ONE_IN = 5  # Of FairFace's ordinary faces is kept. More of them would teach little.


class Averaged(NamedTuple):
    """fit: (N_POINTS,). spread: how far the single fits lie from their mean, in face sizes."""

    fit: Points
    fit_visible: Floats
    confidence: float
    spread: float


def with_irises(face: FittedFace) -> Points:
    """(N_POINTS,), in pixels."""
    points = np.resize(face.points, N_POINTS)
    points[IRISES[0]] = points[EYES[0][:6]].mean() + face.regions["right_eye"].extra
    points[IRISES[1]] = points[EYES[1][:6]].mean() + face.regions["left_eye"].extra[::-1]
    return points


def averaged_fit(model: Model, picture: Picture, transform: Similarity) -> Averaged:
    crop = picture.crop(transform, _SIDE, _FACE)
    shapes, visible, confidence = [], [], []
    for in_mirror in (False, True):
        seen = Picture(crop[:, ::-1].copy() if in_mirror else crop)
        for move in _MOVES:
            face = FittedFace.of(next(model.cascade.passes(seen, _CENTRE.after(move))))
            shape = _CENTRE.inverse()(with_irises(refine(face, model.regions, seen)))
            shapes.append(mirrored(shape) if in_mirror else shape)
            visible.append(face.visibility[MIRROR[:68]] if in_mirror else face.visibility)
            confidence.append(face.confidence)
    shape = np.mean(shapes, axis=0)
    spread = np.abs(np.array(shapes) - shape)[:, :68].mean()
    return Averaged(transform(shape), np.mean(visible, axis=0), np.mean(confidence), spread)


def is_ordinary(face: FittedFace) -> bool:
    """Whether a face is frontal and uncovered, with open eyes and no wide-open mouth."""
    shape = face.frame.inverse()(face.points)
    right_eye, left_eye, mouth = IBUG_68.measure_openings(to_pairs(shape))
    frontal = abs(shape[30].real) < 0.21
    clear = face.confidence > 0.9 and face.visibility[36:].mean() > 0.75
    return frontal and clear and min(right_eye, left_eye) > 0.14 and mouth < 0.4


def locate(model: Model, picture: Picture, given: Similarity | None) -> tuple[Similarity, FittedFace, bool]:
    """A rough transform of the face, its fit, and whether it is known to be there."""
    if given is not None:
        return given, Aligner(model).fit_box(picture, given.box()), True
    side, middle = min(picture.width, picture.height), complex(picture.width, picture.height) / 2
    for face in Aligner(model, min_face=max(side / 4, 12)).search(picture):
        if abs(face.frame.shift - middle) < 0.4 * side:
            return face.frame, face, True
    given = Similarity(0.6 * side, middle)
    return given, Aligner(model).fit_box(picture, given.box()), False


def gather(model: Model, faces: Iterable[Labelled], thin_out: bool) -> dict[str, Any]:
    """thin_out: leave out most of the ordinary faces."""
    read, rows = lru_cache(1)(as_picture), []
    for face in faces:
        picture = read(face.photo)
        given, first, found = locate(model, picture, face.frame)
        if thin_out and is_ordinary(first) and zlib.crc32(face.photo.name.encode()) % _ONE_IN:
            continue
        strayed = given.inverse().after(first.frame).departure() > 0.6
        fit = averaged_fit(model, picture, given if strayed else first.frame)
        rows.append((str(face.photo), given, face.points, face.visible, found, *fit))
    names = "photo", "frame", "points", "visible", "found", *Averaged._fields
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("full", type=Path, help="the folder of Helen and AFW at full size")
    parser.add_argument("fairface", type=Path, help="the folder of FairFace")
    parser.add_argument("mtfl", type=Path, help="the folder of MTFL's training.txt")
    parser.add_argument("london", type=Path, help="the folder of the London set")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels go")
    parser.add_argument("--model", default="default", help="the model that fits the faces")
    options = parser.parse_args()
    folders = Folders(*(getattr(options, name).resolve() for name in Folders._fields))
    model = Aligner(options.model).model
    (folders.runs / "faces").mkdir(parents=True, exist_ok=True)
    for name, faces in read_sets(folders, model.cascade.mean).items():
        path = folders.runs / "faces" / f"{name}.npz"
        if not path.exists():
            columns = gather(model, faces, thin_out=name == "fairface")
            np.savez(path, **columns)
            print(f"{name}: {len(columns['photo'])} faces", flush=True)


if __name__ == "__main__":
    main()
