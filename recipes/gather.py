"""Find every training face, and fit it with a facefit model, averaged over mirrored and moved crops."""

import argparse
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from facefit.aligner import Aligner
from facefit.arrays import Floats, Points
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from facefit.model import Model
from facefit.picture import Picture
from recipes.sets import Folders, Labelled, read_sets
from recipes.solid import MIRROR

_SIDE, _FACE = 224, 100.0
_CENTRE = Similarity(_FACE, (1 + 1j) * (_SIDE - 1) / 2)
_MOVES = Similarity(0.95 + 0.08j, 0.02), Similarity(1.05 - 0.08j, -0.02j)


def averaged_fit(model: Model, picture: Picture, frame: Similarity) -> tuple[Points, Floats, float, float]:
    """Points, visibility, confidence, and how far the single fits lie from their mean, in face sizes."""
    crop, fits = picture.crop(frame, _SIDE, _FACE), []
    for mirrored in (False, True):
        for move in _MOVES:
            fit = next(
                model.cascade.passes(Picture(crop[:, ::-1].copy() if mirrored else crop), _CENTRE.after(move))
            )
            (confidence, visible), shape = fit.confidence_and_visibility(), _CENTRE.inverse()(fit.points[0])
            fits.append(
                (-shape[MIRROR].conj(), visible[MIRROR], confidence)
                if mirrored
                else (shape, visible, confidence)
            )
    shapes, visible, confidence = map(np.array, zip(*fits, strict=True))
    shape = shapes.mean(axis=0)
    return frame(shape), visible.mean(axis=0), confidence.mean(), np.abs(shapes - shape).mean()


def gather(model: Model, faces: Iterable[Labelled]) -> dict[str, Any]:
    read, rows = lru_cache(1)(as_picture), []
    for face in faces:
        picture = read(face.photo)
        side, middle = min(picture.width, picture.height), complex(picture.width, picture.height) / 2
        found = [] if face.frame else Aligner(model, min_face=max(side / 4, 12)).search(picture)
        found = [finding for finding in found if abs(finding.frame.shift - middle) < 0.4 * side]
        given = face.frame or (found[0].frame if found else Similarity(0.6 * side, middle))
        frame = (found[0] if found else Aligner(model).fit_box(picture, given.box())).frame
        if given.inverse().after(frame).departure() > 0.6:
            frame = given
        fit = averaged_fit(model, picture, frame)
        rows.append((str(face.photo), given, face.points, face.visible, bool(face.frame or found), *fit))
    names = "photo", "frame", "points", "visible", "found", "fit", "fit_visible", "confidence", "spread"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("full", type=Path, help="the folder of Helen and AFW at full size")
    parser.add_argument("fairface", type=Path, help="the folder of FairFace")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels go")
    parser.add_argument("--model", default="default", help="the model that fits the faces")
    options = parser.parse_args()
    folders = Folders(
        *(path.resolve() for path in (options.data, options.full, options.fairface, options.runs))
    )
    model = Aligner(options.model).model
    (folders.runs / "faces").mkdir(parents=True, exist_ok=True)
    for name, faces in read_sets(folders, model.cascade.mean).items():
        path = folders.runs / "faces" / f"{name}.npz"
        if not path.exists():
            columns = gather(model, faces)
            np.savez(path, **columns)
            print(f"{name}: {len(columns['photo'])} faces", flush=True)


if __name__ == "__main__":
    main()
