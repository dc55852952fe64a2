"""Find the training faces, and fit each with a facefit model, averaged over mirrored and moved crops."""

import argparse
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facefit.aligner import Aligner
from facefit.arrays import Floats, Points, to_pairs
from facefit.cascade.fits import Fits
from facefit.cascade.fitting import Cascade
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.heads.features import EYES
from facefit.io.images.files import as_picture
from facefit.model import Model
from facefit.picture import Picture
from facefit.records import take
from recipes.faces import MIRROR, mirrored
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


def with_irises(fits: Fits) -> Points:
    """(n, N_POINTS), in pixels."""
    eyes = fits.regions[EYES]
    edges = eyes.extra + eyes.layout.middles(fits.points)[..., None]
    return np.column_stack([fits.points, edges[:, 0], edges[:, 1, ::-1]])


def averaged_fit(model: Model, picture: Picture, transform: Similarity) -> Averaged:
    crop, starts = picture.crop(transform, _SIDE, _FACE), stack(map(_CENTRE.after, _MOVES))
    # A second pass would bring the moved crops together again.
    cascade = Cascade(model.cascade.mean, tuple(replace(stage, n_passes=1) for stage in model.cascade.stages))
    plain, in_mirror = (
        model.refiner.refine(seen, cascade.fit(seen, starts))
        for seen in (Picture(crop), Picture(crop[:, ::-1].copy()))
    )
    to_face = _CENTRE.inverse()
    shapes = np.concatenate([to_face(with_irises(plain)), mirrored(to_face(with_irises(in_mirror)))])
    visible = np.concatenate([plain.visibility, in_mirror.visibility[:, MIRROR[:68]]])
    shape, confidence = shapes.mean(axis=0), np.mean([plain.confidence, in_mirror.confidence])
    return Averaged(transform(shape), visible.mean(axis=0), confidence, np.abs(shapes - shape)[:, :68].mean())


def is_ordinary(face: Fits) -> bool:
    """Whether one face is frontal and uncovered, with open eyes and no wide-open mouth."""
    shape = _transform(face).inverse()(face.points[0])
    right_eye, left_eye, mouth = IBUG_68.measure_openings(to_pairs(shape))
    frontal = abs(shape[30].real) < 0.21
    clear = face.confidence[0] > 0.9 and face.visibility[0, 36:].mean() > 0.75
    return frontal and clear and min(right_eye, left_eye) > 0.14 and mouth < 0.4


def locate(model: Model, picture: Picture, given: Similarity | None) -> tuple[Similarity, Fits, bool]:
    """A rough transform of the face, its fit, and whether it is known to be there."""
    side, middle = min(picture.width, picture.height), complex(picture.width, picture.height) / 2
    finder = Aligner(model, min_face=max(side / 4, 12)).finder
    if given is None:
        faces = finder.search(picture)
        central = take(faces, np.abs(faces.transforms[:, 1] - middle) < 0.4 * side)
        if len(central.points):
            return _transform(central), take(central, [0]), True
    rough = given or Similarity(0.6 * side, middle)
    return rough, finder.fit_boxes(picture, np.array([rough.box()])), given is not None


def _transform(fits: Fits) -> Similarity:
    """The first face's."""
    return Similarity(*fits.transforms[0].tolist())


def gather(model: Model, faces: Iterable[Labelled], thin_out: bool) -> dict[str, Any]:
    """thin_out: leave out most of the ordinary faces."""
    read, rows = lru_cache(1)(as_picture), []
    for face in faces:
        picture = read(face.photo)
        given, first, found = locate(model, picture, face.frame)
        if thin_out and is_ordinary(first) and zlib.crc32(face.photo.name.encode()) % _ONE_IN:
            continue
        strayed = given.inverse().after(_transform(first)).departure() > 0.6
        fit = averaged_fit(model, picture, given if strayed else _transform(first))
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
