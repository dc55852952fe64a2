"""Places that a descriptor must learn are not faces: the detector's false alarms, ears and hair."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from facefit.arrays import Pixels
from facefit.geometry.similarity import Similarity
from recipes.faces import Face
from recipes.packs import read_pack

_PROFILE = 0.25  # How far the nose's tip lies from the middle of a face whose ear shows, in face sizes.
_SIZE = 0.45  # Of a place on a head, likewise.
_MOST_ALARMS = 15_000
_LARGE = 150  # In pixels. A face of this size has hair with detail.


def false_alarms(scenes: Path) -> Iterator[tuple[Pixels, Similarity]]:
    """scenes: the pack that `scene_photos` made."""
    photos, columns = read_pack(scenes)
    usable = np.flatnonzero(~columns["held_out"][columns["alarm_photo"]])
    for alarm in np.random.default_rng(0).permutation(usable)[:_MOST_ALARMS]:
        yield photos[columns["alarm_photo"][alarm]], Similarity(*columns["alarm"][alarm].tolist())


def ears_and_hair(faces: Iterable[Face]) -> Iterator[tuple[Pixels, Similarity]]:
    """The near ear of each head that is turned well away, and some of the hair of each large one."""
    rng = np.random.default_rng(0)
    for face in faces:
        nose, centres = face.points[30].real, []
        if abs(nose) > _PROFILE:
            top, below = face.points[[0, 2] if nose > 0 else [16, 14]]
            centres.append((top + below) / 2 - 0.08 * np.sign(nose))
        if face.frame.size >= _LARGE:
            centres.append(-0.9j * np.exp(1j * rng.uniform(-1.8, 1.8)))
        for centre in centres:
            place = face.frame.after(Similarity(_SIZE, complex(centre)))
            x0, y0, x1, y1 = place.box()
            if min(x0, y0) >= 0 and x1 < face.pixels.shape[1] and y1 < face.pixels.shape[0]:
                yield face.pixels, place
