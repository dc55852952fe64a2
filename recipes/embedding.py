"""Learn how the faces of one person vary in a video, so that their vectors do not."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from facefit.arrays import Floats, Integers, Pixels
from facefit.descriptors.learned import Encoder
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from facefit.tracking.embedding import Embedding, Whitening, cut_head, edges, unit
from recipes.faces import Face

FACE_SHARE = 2 / 3
_SHRINKAGE = 0.4  # Every variance gains this share of the mean one.
_SIDE, _FACE, _JITTER, _LONGEST_BLUR = 160, 64, 0.02, 9
_MIDDLE = Similarity(_FACE, (1 + 1j) * (_SIDE - 1) / 2)
# Where a crop shows a head and its shoulders.
_BUST = cv2.ellipse(
    np.pad(np.ones((40, 110), np.uint8), ((120, 0), (25, 25))), (80, 67), (43, 58), 0, 0, 360, 1, -1
)


def learn_embedding(encoder: Encoder, faces: Sequence[Face], backgrounds: Sequence[Pixels]) -> Embedding:
    """Each clip of the footage is one person. The mean is of photos too, whose people are more varied."""
    rng = np.random.default_rng(0)
    filmed = {face.photo: face for face in reversed(faces) if face.kind == "footage"}  # A frame's largest.
    clips = np.unique([Path(photo).name.split("_")[0] for photo in filmed], return_inverse=True)[1]
    plain = [_cut(face) for face in filmed.values()]
    plain += [np.ascontiguousarray(crop[:, ::-1]) for crop in plain]
    moved = [_moved(crop, backgrounds, rng) for crop in plain]
    photos = [_cut(face) for face in faces if face.kind == "300w"]

    def features(crops: Sequence[Pixels]) -> tuple[Floats, Floats]:
        pictures = list(map(Picture, crops))
        return (
            unit(np.array([encoder(picture, _MIDDLE) for picture in pictures])),
            unit(np.array([edges(cut_head(picture, _MIDDLE)) for picture in pictures])),
        )

    face, head = (
        whiten(np.vstack([own, others]).mean(axis=0), np.vstack([own, spoiled]), np.tile(clips, 4))
        for own, spoiled, others in zip(*map(features, (plain, moved, photos)), strict=True)
    )
    return Embedding(encoder, face, head, FACE_SHARE)


def whiten(mean: Floats, vectors: Floats, people: Integers) -> Whitening:
    """Normalise the covariance within each person. vectors: (n, size). people: (n,), from 0."""
    own_means = np.array([vectors[people == person].mean(axis=0) for person in range(people.max() + 1)])
    variances, axes = np.linalg.eigh(np.cov(vectors - own_means[people], rowvar=False))
    return Whitening(mean, (axes / np.sqrt(variances + _SHRINKAGE * variances.mean())).astype(np.float32))


def _cut(face: Face) -> Pixels:
    return Picture(face.pixels).crop(face.frame, _SIDE, _FACE)


def _moved(crop: Pixels, backgrounds: Sequence[Pixels], rng: Generator) -> Pixels:
    """The same head before another background, a little out of place, and half of the time blurred."""
    crop = np.where(_BUST, crop, cv2.resize(backgrounds[rng.integers(len(backgrounds))], crop.shape))
    if rng.random() < 0.5:
        crop = cv2.blur(crop, (2 * rng.integers(_LONGEST_BLUR // 2 + 1, size=2) + 1).tolist())
    turn, shift = rng.normal(0, _JITTER, (2, 2)).dot([1, 1j]).tolist()
    return Picture(crop).crop(_MIDDLE.after(Similarity(1 + turn, shift)), _SIDE, _FACE)
