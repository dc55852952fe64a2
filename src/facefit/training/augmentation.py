"""Labelled faces as training holds them: small grey crops, and varied copies of those."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

# A crop holds the face at a little over any descriptor's size, with room for a badly placed box.
SIDE, FACE = 200, 88.0
CROP_TRANSFORM = Similarity(FACE, (1 + 1j) * (SIDE - 1) / 2)


class Example(NamedTuple):
    """One face in a crop of its own.

    points: (n_points,) in the crop's pixels.
    visibility: (n_points,), 1 or 0, or NaN where the label does not say.
    group: a number that it shares with its copies, and with faces that may be much like it.
    """

    picture: Picture
    points: Points
    visibility: Floats
    group: int


def cut(picture: Picture, transform: Similarity) -> tuple[Picture, Similarity]:
    """The crop around `transform`, and the similarity from the picture's pixels to the crop's."""
    return Picture(picture.crop(transform, SIDE, FACE)), CROP_TRANSFORM.after(transform.inverse())


def augment(
    examples: Sequence[Example], n: int, mirror: Sequence[int], chance: float, rng: np.random.Generator
) -> list[Example]:
    """n copies of the examples, shuffled. Every other one is mirrored, if there is a `mirror`.

    chance: that of each of a cover, a blur and poor light.
    """
    copies, order = [], rng.permutation(len(examples))
    for number in range(n):
        epoch, index = divmod(number, len(examples))
        copy = examples[order[index]]
        if mirror and (epoch + index) % 2:
            copy = _mirrored(copy, list(mirror))
        if epoch >= 2:
            copy = _stretched(copy, rng)
        if rng.random() < chance:
            copy = _covered(copy, examples[int(rng.integers(len(examples)))].picture.pixels, rng)
        for degrade in (_blurred, _badly_lit):
            if rng.random() < chance:
                copy = copy._replace(picture=Picture(degrade(copy.picture.pixels, rng)))
        copies.append(copy)
    return [copies[index] for index in rng.permutation(n)]


def _mirrored(example: Example, mirror: list[int]) -> Example:
    picture, points, visibility, group = example
    flipped = Picture(np.ascontiguousarray(picture.pixels[:, ::-1]))
    return Example(flipped, SIDE - 1 - points[mirror].conj(), visibility[mirror], group)


def _stretched(example: Example, rng: np.random.Generator) -> Example:
    """z -> z + a z̄ about the crop's centre: a little longer one way, and shorter across it."""
    a, centre = complex(*rng.normal(0, 0.035, 2)), CROP_TRANSFORM.shift
    shift = -a * centre.conjugate()
    matrix = np.array([[1 + a.real, a.imag, shift.real], [a.imag, 1 - a.real, shift.imag]])
    pixels = cv2.warpAffine(example.picture.pixels, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    points = example.points + a * example.points.conj() + shift
    return example._replace(picture=Picture(np.asarray(pixels, np.uint8)), points=points)


def _covered(example: Example, source: Pixels, rng: np.random.Generator) -> Example:
    """Paste an ellipse, cut from the edge of `source` and enlarged, over some of the points."""
    centre = complex(rng.choice(example.points)) + FACE * complex(*rng.normal(0, 0.1, 2))
    radii, angle = FACE * rng.uniform(0.1, 0.38, 2), rng.uniform(0, np.pi)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    cv2.ellipse(mask, ((centre.real, centre.imag), (2 * radii[0], 2 * radii[1]), np.degrees(angle)), (1,), -1)
    edge = CROP_TRANSFORM(0.8 * cmath.rect(1, rng.uniform(0, 2 * np.pi)))
    turn = cmath.rect(rng.uniform(0.3, 0.9), rng.uniform(0, 2 * np.pi))
    patch = Picture(source).crop(Similarity(turn * FACE, edge), SIDE, FACE)
    local = (example.points - centre) * cmath.rect(1, -angle)
    hidden = np.hypot(local.real / radii[0], local.imag / radii[1]) < 1
    return example._replace(
        picture=Picture(np.asarray(cv2.copyTo(patch, mask, example.picture.pixels.copy()), np.uint8)),
        visibility=np.where(hidden, 0, example.visibility),
    )


def _blurred(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """As if the face were 25 to 70 pixels large."""
    side = round(SIDE * rng.uniform(25, 70) / FACE)
    small = cv2.resize(cv2.blur(pixels, (3, 3)), (side, side))
    return np.asarray(cv2.resize(small, (SIDE, SIDE)), np.uint8)


def _badly_lit(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Another gamma, less contrast, and grain."""
    gamma, white = np.exp(rng.normal(0, 0.4)), np.exp(rng.uniform(np.log(24), np.log(200)))
    tones = (white * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    grain = np.frombuffer(rng.bytes(pixels.size), np.uint8).reshape(pixels.shape)
    return np.asarray(cv2.addWeighted(cv2.LUT(pixels, tones), 1, grain, rng.uniform(0.01, 0.06), 0), np.uint8)
