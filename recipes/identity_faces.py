"""Pack the faces that the encoder of identity trains on, each as an upright square with five points."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import cv2
import numpy as np

from facefit.aligner import Aligner
from facefit.arrays import Points, to_points
from facefit.geometry.similarity import Similarity
from facefit.model import Model, load_model
from facefit.picture import Picture
from recipes.packs import compress, write_pack

SIDE, FACE = 128, 84.0  # Of a stored square, and of the face in it, in pixels.
CENTRE = -0.1j  # The square's, in face coordinates. The teacher looks at the forehead.
_QUALITY = 82
_SMALLEST = 44  # The teacher cannot tell who a smaller face is.


class Photo(NamedTuple):
    """kind: its set. person: a name, where the set gives one, and otherwise the file's."""

    kind: str
    path: Path
    person: str

    @property
    def held_out(self) -> bool:
        """A fifth of the named people, as pairs of them are scarce, and a tenth of the rest."""
        return crc32(self.person.encode()) % (5 if self.kind in ("lfw", "london") else 10) == 0


def list_photos(folders: argparse.Namespace) -> Iterator[Photo]:
    lfw = {path.name: path for path in sorted(folders.lfw.glob("data/*/*.jpg"))}
    lines = (folders.mtfl / "MTFL/training.txt").read_text().replace("\\", "/").splitlines()
    mtfl = [folders.mtfl / "MTFL" / line.split()[0] for line in lines if line.strip()]
    # Part of MTFL is LFW's, and must be held out with the same people.
    lfw |= {path.name: path for path in mtfl if path.parent.name == "lfw_5590"}
    for path in lfw.values():
        yield Photo("lfw", path, path.stem.rpartition("_")[0])
    for path in sorted(folders.london.glob("*/*.jpg")):
        yield Photo("london", path, path.stem.partition("_")[0])
    unnamed = {
        "mtfl": [path for path in mtfl if path.name not in lfw],
        "300w": folders.data.glob("300w/train/*/*.jpg"),
        "aflw": folders.data.glob("aflw2000/train/*.jpg"),
        "merl": folders.data.glob("merl_rav/images/*.jpg"),
        "shut": folders.data.glob("closed_eyes/train/*.jpg"),
        "fairface": folders.fairface.glob("fair_face/train/*.jpg"),
    }
    for kind, paths in unnamed.items():
        yield from (Photo(kind, path, path.stem) for path in sorted(paths))


def middle_face(model: Model, grey: np.ndarray) -> Points | None:
    """The 68 points of the face that is nearest to a photo's middle, if it has one there."""
    side = min(grey.shape)
    shapes = to_points(Aligner(model, min_face=max(side / 3.5, _SMALLEST))(grey).points)
    distances = np.abs(shapes.mean(axis=1) - complex(*grey.shape[::-1]) / 2)
    return shapes[distances.argmin()] if (distances < 0.3 * side).any() else None


def five_points(points: Points) -> Points:
    """The eyes, the nose's tip and the mouth's corners."""
    return np.array([points[36:42].mean(), points[42:48].mean(), *points[[30, 48, 54]]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "fairface", "lfw", "london", "mtfl"):
        parser.add_argument(name, type=Path, help=f"the {name} folder")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the packs go")
    options, model = parser.parse_args(), load_model("default")
    packs: dict[str, list[tuple]] = {"training": [], "held-out": []}
    for photo in list_photos(options):
        grey = cv2.imread(str(photo.path), cv2.IMREAD_GRAYSCALE)
        points = middle_face(model, grey)
        if points is None:
            continue
        transform = Similarity.between(model.cascade.mean, points)
        if transform.size >= _SMALLEST:
            square = Picture(grey).crop(transform.after(Similarity(1, CENTRE)), SIDE, FACE)
            five = transform.inverse()(five_points(points)).astype(np.complex64)
            row = compress(square, _QUALITY), five, photo.kind, photo.person
            packs["held-out" if photo.held_out else "training"].append(row)
    for name, rows in packs.items():
        squares, five, kinds, people = zip(*rows, strict=True)
        path = options.runs / f"identity-{name}.npz"
        write_pack(path, squares, five=five, kind=kinds, person=people, face=FACE, centre=CENTRE)
        print(f"{path}: {len(rows)} faces")


if __name__ == "__main__":
    main()
