"""Crops that a descriptor must learn are not faces: the detector's false alarms, and ears."""

from functools import cache
from pathlib import Path
from zlib import crc32

import cv2
import numpy as np
from facefit.detector import Detector
from numpy.random import Generator

from facefit.geometry.similarity import Similarity
from facefit.model import default_detector
from facefit.picture import Picture
from recipes import solid
from recipes.crops import Crop, Crops
from recipes.faces import N_POINTS, Face
from recipes.sets import faceless_photos, kept_back, read_wider

_FAINT, _MOST_EACH = 0.08, 12


def false_alarms(data: Path, runs: Path, detector: Detector) -> list[tuple[Path, Similarity]]:
    """Found once for each detector, and kept in `runs`."""
    path = runs / f"alarms-{crc32(detector.network.graph)}.npz"
    if not path.exists():
        photos, frames = zip(*_find_alarms(data, detector), strict=True)
        np.savez(path, photos=[str(photo) for photo in photos], frames=frames)
    with np.load(path) as file:
        return list(
            zip(map(Path, file["photos"]), map(Similarity._make, file["frames"].tolist()), strict=True)
        )


def _find_alarms(data: Path, detector: Detector) -> list[tuple[Path, Similarity]]:
    """The places, far from any face, that the detector most nearly takes for one."""
    alarms = []
    for photo, faces in (
        dict.fromkeys(faceless_photos(data), ()) | read_wider(data / "wider/train.json")
    ).items():
        if not kept_back(photo):
            found = detector(Picture(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)), 24, _FAINT)
            frames = [
                frame
                for frame, _ in found
                if all(abs(frame.shift - face.shift) > 0.8 * max(face.size, frame.size) for face, _ in faces)
            ]
            alarms += [(photo, frame) for frame in frames[:_MOST_EACH]]
    return alarms


def ear_frame(face: Face) -> Similarity | None:
    """Around the near ear of a head that is turned well away, in its pixels."""
    turn = solid.turn_of(face.place) if np.isfinite(face.place[0]) else 0
    if abs(turn) < 45:
        return None
    top, below = face.points[[16, 14] if turn > 0 else [0, 2]]
    frame = face.frame.after(Similarity(0.45, complex((top + below) / 2 + 0.08 * np.sign(turn))))
    return frame if 0 < frame.shift.real < face.pixels.shape[1] else None


class NonFaces:
    """Each is drawn as often as it fooled the network when last seen."""

    def __init__(self, crops: Crops, data: Path, runs: Path) -> None:
        read = cache(lambda photo: cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE))
        places = [(read(photo), frame) for photo, frame in false_alarms(data, runs, default_detector())]
        places += [(face.pixels, frame) for face in crops.faces if (frame := ear_frame(face))]
        nowhere, unknown = np.full(N_POINTS, np.nan, np.complex64), np.full(N_POINTS, np.nan, np.float32)
        self.faces = [Face("none", False, *place, nowhere, unknown, nowhere[:4], 0.0, "") for place in places]
        self._crops, self._fooling = crops, np.full(len(places), 0.1)

    def draw(self, n: int, rng: Generator) -> list[Crop]:
        self._drawn = rng.choice(len(self.faces), n, p=self._fooling / self._fooling.sum())
        return [self._crops.varied(self.faces[index], 0.4, rng, harshness=0.5) for index in self._drawn]

    def note(self, confidence: np.ndarray) -> None:
        """How sure the network was of the last ones drawn."""
        self._fooling[self._drawn] += 0.5 * (confidence + 0.02 - self._fooling[self._drawn])
