"""Crops with no face in the middle, from which confidence learns what is no face."""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from facefit.detection.detector import Detector
from facefit.errors import FacefitError, explain
from facefit.geometry.similarity import Similarity
from facefit.io.folders import photos_in
from facefit.io.images.files import as_picture
from facefit.picture import Picture
from facefit.training.augmentation import cut

N_BACKGROUNDS = 1500
_MIN_SCORE = 0.02  # A detection this weak still looks more like a face than most places do.


def crops_beside(
    picture: Picture, faces: Sequence[Similarity], n: int, rng: np.random.Generator
) -> list[Picture]:
    """Up to n crops at random places, each far from all of `faces` or much smaller than they are."""
    clear = (
        transform
        for transform in islice(_random_transforms(picture, rng), 8 * n)
        if all(
            abs(transform.shift - face.shift) > 1.1 * face.size or transform.size < 0.35 * face.size
            for face in faces
        )
        and all(abs(transform.shift - face.shift) > 0.5 * transform.size for face in faces)
    )
    return [cut(picture, transform)[0] for transform in islice(clear, n)]


def list_backgrounds(folder: Path) -> list[Path]:
    try:
        photos = photos_in(folder)
    except OSError as error:
        raise FacefitError(explain(error)) from error
    if not photos:
        raise FacefitError(f"{folder}: there are no photos in it")
    return photos


def crops_from(photos: Sequence[Path], detector: Detector | None, rng: np.random.Generator) -> list[Picture]:
    """Crops from photos without faces: the detector's worst false alarms, and random ones."""
    crops, n_each = [], math.ceil(N_BACKGROUNDS / len(photos))
    for index in rng.permutation(len(photos))[:N_BACKGROUNDS]:
        picture = as_picture(photos[index])
        min_face = max(24, min(picture.width, picture.height) / 20)
        alarms = detector(picture, min_face, _MIN_SCORE).transforms[:n_each].tolist() if detector else []
        crops += [cut(picture, Similarity(*alarm))[0] for alarm in alarms]
        crops += crops_beside(picture, [], max(n_each - len(alarms), 1), rng)
    return crops


def _random_transforms(picture: Picture, rng: np.random.Generator) -> Iterator[Similarity]:
    while True:
        size = min(picture.width, picture.height) * math.exp(rng.uniform(-2.3, -0.7))
        x, y = rng.uniform(size / 3, [picture.width - size / 3, picture.height - size / 3]).tolist()
        yield Similarity(cmath.rect(size, rng.normal(0, 0.4)), complex(x, y))
