"""Pack all that `descriptor` trains from: the faces, non-faces and backgrounds, and each part's start.

The folder that it writes is small enough to be copied to a machine with a GPU.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from facefit.arrays import Pixels, Points, to_pairs
from facefit.geometry.shape_model import ShapeModel, learn_shape_model
from facefit.geometry.similarity import Similarity
from facefit.model import Model, load_model
from facefit.picture import Picture
from recipes import loop
from recipes.crops import Crops, Pack, draw
from recipes.faces import MIRROR, Face, cut_around, labelled_sets, load_faces, load_set, mirrored
from recipes.fitter import Fitter
from recipes.non_faces import ears_and_hair, false_alarms
from recipes.packs import compress, write_pack
from recipes.parts import N_POINTS, NOT_A_FACE, PARTS
from recipes.restore import restore_fitter, stage_of
from recipes.sets import faceless_photos

_REACH = 1.02  # From a face's centre, in face sizes. Few crops reach further.
# The largest face in pixels, and WebP's quality. Only some sets are sharp enough to need more than is usual.
_DETAIL = {"300w": (192, 85), "london": (168, 80), "footage": (150, 80), NOT_A_FACE: (64, 80)}
_USUAL_DETAIL = 120, 78
_N_SHAPES = 12_000


def pack_faces(faces: Sequence[Face], path: Path) -> None:
    pictures, transforms = [], []
    for face in faces:
        largest, quality = _DETAIL.get(face.kind, _USUAL_DETAIL)
        grey, to_cut = cut_around(Picture(face.pixels), face.frame, largest, _REACH)
        pictures.append(compress(grey, quality))
        transforms.append(to_cut.after(face.frame))
    write_pack(
        path,
        pictures,
        kind=[face.kind for face in faces],
        held_out=[face.held_out for face in faces],
        transform=np.array(transforms, np.complex64),
        points=_rounded(np.array([face.points for face in faces])),
        visible=np.array([face.visible for face in faces], np.float16).round(2),
        spread=np.array([face.spread for face in faces], np.float32),
    )


def _rounded(points: Points) -> Points:
    """To a grid that is far finer than any label, so that they compress."""
    return ((points * 4096).round() / 4096).astype(np.complex64)


def non_face(pixels: Pixels, place: Similarity) -> Face:
    nowhere = np.full(N_POINTS, np.nan, np.complex64)
    return Face(NOT_A_FACE, False, pixels, place, nowhere, nowhere.real, nowhere[:4], 0.0, "")


def mean_face(faces: Sequence[Face], mean: Points) -> Points:
    """(N_POINTS,): a model's `mean`, and then the irises."""
    points = np.nanmean([face.points for face in faces if face.kind == "300w"], axis=0)
    return np.r_[mean, ((points + mirrored(points)) / 2)[68:]]


def first_fitter(crops: Crops, model: Model) -> Fitter:
    """With a shape model of these faces, and `model`'s weights for the part, if it has any."""
    part = crops.part
    points = crops.pack.points[:, draw(crops.weights, _N_SHAPES // 2)].flatten(0, 1)[..., None]
    turn, shift = crops.own_transform(points)
    shapes = ((points - shift) / turn)[:, part.points, 0].numpy()
    shapes = shapes[np.isfinite(shapes).all(axis=1)]
    shape = learn_shape_model(shapes, part.sizes[-1])
    if part.whole:
        shape = ShapeModel(model.cascade.mean, shape.basis)
    spread = shape.encode(shapes).std(axis=0)
    spread[:4] = 0.7 * part.error[2] * np.sqrt(len(shape.mean))  # The similarities vary as crops do.
    fitter = Fitter(part, to_pairs(shape.mean), shape.basis, spread, part.sizes)
    if stage := stage_of(model, part):
        restore_fitter(fitter, stage)
    return fitter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels and scenes are")
    parser.add_argument("--start", default="default", help="the model whose weights training starts from")
    options = parser.parse_args()
    folder, model, faces = options.runs / "pack", load_model(options.start), load_faces(options.runs)
    for labelled in labelled_sets(options.runs):
        if not (path := folder / f"faces-{labelled.name}").exists():
            pack_faces(load_set(labelled), path)
    if not (path := folder / f"faces-{NOT_A_FACE}.npz").exists():
        places = [*false_alarms(options.runs / "scenes.npz")]
        places += ears_and_hair(face for face in faces if not face.held_out)
        pack_faces([non_face(*place) for place in places], path)
    photos = (cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE) for photo in faceless_photos(options.data))
    backgrounds = [compress(photo, _USUAL_DETAIL[1]) for photo in photos]
    write_pack(
        folder / "backgrounds.npz", backgrounds, mean=mean_face(faces, model.cascade.mean), mirror=MIRROR
    )
    torch.manual_seed(0)
    pack = Pack(folder, torch.device("cpu"))
    for part in PARTS.values():
        loop.save(first_fitter(Crops(part, pack), model), folder / f"{part.name}.pt", loop.Progress(0, 0.0))


if __name__ == "__main__":
    main()
