"""What --crops writes: its files' names, a picture for each face of a photo, and a steady cut for video."""

import cmath
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from facefit.arrays import Pixels
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import encode_photo
from facefit.results.crops import Cropper
from facefit.results.faces import Faces

_TIME_CONSTANT = 0.15  # Of a cut's smoothing, in seconds.


class Timing(NamedTuple):
    """Of a video's clips. rate: frames a second; None for that of the tracked frames, one in `every`."""

    rate: float | None = None
    every: int = 1
    min_seconds: float = 0


def stem_of(path: Path, videos: bool) -> Path | None:
    """What a crop's path starts with, before its face's id; None if no crop could have this name."""
    match = re.fullmatch(rf"(.+)_face[0-9]+(-[0-9]+)?\.{'mp4' if videos else 'png'}", path.name, re.DOTALL)
    return match and path.parent / match[1]


def existing_crops(folder: Path, videos: bool) -> dict[str, list[Path]]:
    """The files in a folder that are named as crops, by the name of their input."""
    found = defaultdict(list)
    for path in sorted(folder.glob("*_face*")):
        if stem := stem_of(path, videos):
            found[stem.name].append(path)
    return found


def write_photo_crops(stem: Path, cropper: Cropper, faces: Faces, rgb: Pixels) -> list[Path]:
    paths = [Path(f"{stem}_face{face_id}.png") for face_id in faces.ids.tolist()]
    for path, cut in zip(paths, cropper.cuts(faces.points, faces.boxes), strict=True):
        path.write_bytes(encode_photo(cropper.crop(rgb, cut), ".png"))
    return paths


class SteadyCut:
    """A cut that goes with the head at once, but follows the lips, and changes its size and roll, slowly."""

    def __init__(self) -> None:
        self._turn, self._offset, self.time = 1 + 0j, 0j, -math.inf

    def update(self, cut: Similarity, anchor: complex, time: float) -> Similarity:
        """anchor: a place on the head that no expression moves."""
        share, self.time = 1 - math.exp(-abs(time - self.time) / _TIME_CONSTANT), time
        self._turn *= cmath.exp(share * cmath.log(cut.turn / self._turn))
        self._offset += share * ((cut.shift - anchor) / cut.turn - self._offset)
        return Similarity(self._turn, anchor + self._offset * self._turn)
