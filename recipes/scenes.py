"""Squares for the detector to train on, at any scale and roll, and what each of their cells should answer."""

import cmath
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from facefit.detector import STRIDE, USUAL
from numpy.random import Generator

from facefit.arrays import Floats, Pixels, Points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture, halve
from recipes import augment
from recipes.faces import Face
from recipes.sets import faceless_photos, read_wider

# A level finds the sizes from SMALL to LARGE, a little more than its octave, and rejects those under TINY or
# over HUGE, whose size it would get wrong.
TINY, SMALL, LARGE, HUGE = 11.0, 15.0, 50.0, 66.0
_ROUGH = 0.25  # The weight of a frame that comes from a box, against one that comes from landmarks.


class Scene(NamedTuple):
    """frames: (n, 2), each face's turn and centre. weights: (n,), of each frame; 0 if it is ignored.

    complete: every face in it is labelled.
    """

    pixels: Pixels
    frames: Points
    weights: Floats
    complete: bool

    @classmethod
    def of(cls, face: Face) -> "Scene":
        return cls(face.pixels, np.array([face.frame]), np.ones(1), False)


def read_scenes(data: Path, runs: Path, mean: Points) -> dict[Path, Scene]:
    """WIDER FACE's training photos, and those without faces."""
    table, fitted = dict(np.load(runs / "faces/wider.npz")), {}
    for index in np.flatnonzero(np.load(runs / "labels/wider.kept.npy")):
        fitted[Path(table["photo"][index]).name, table["frame"][index, 1]] = Similarity.between(
            mean, table["fit"][index]
        )
    scenes = {}
    for photo, faces in (
        dict.fromkeys(faceless_photos(data), ()) | read_wider(data / "wider/train.json")
    ).items():
        frames = [fitted.get((photo.name, frame.shift), frame) for frame, _ in faces]
        weights = [
            0 if invalid else 1 if (photo.name, frame.shift) in fitted else _ROUGH for frame, invalid in faces
        ]
        pixels = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)
        scenes[photo] = Scene(
            pixels, np.array(frames, complex).reshape(-1, 2), np.array(weights, float), True
        )
    return scenes


def cut_square(
    scene: Scene,
    around: Similarity,
    side: int,
    backgrounds: Sequence[Pixels],
    rng: Generator,
) -> Scene:
    """A square that shows the place `around` at a face's size. Its frames are measured from its centre."""
    size = math.exp(
        rng.uniform(math.log(SMALL), math.log(min(LARGE, 1.1 * side)))
        + (rng.random() < 0.08) * rng.uniform(-0.9, 1.5)
    )
    roll = rng.normal(0, 0.13) + (rng.random() < 0.22) * rng.uniform(0, 2 * math.pi)
    step, spot = (
        cmath.rect(max(around.size / size, 0.5), roll),
        complex(*rng.uniform(-1, 1, 2)) * max(side - size, 8) * 0.45,
    )
    cut, size = Similarity(step, around.shift - step * spot), around.size / abs(step)
    pixels = _shrunk(scene.pixels, cut, side, backgrounds, rng).astype(np.float32)
    if rng.random() < 0.3:
        centre, radii = spot + size * complex(*rng.uniform(-0.6, 0.6, 2)), size * rng.uniform(0.12, 0.5, 2)
        augment.cover(pixels, augment.scenery(backgrounds, side, rng), centre, radii, rng)
    pixels = (
        augment.degrade(pixels, rng.uniform(0.7, 1.4), 0.9, rng)
        if rng.random() < 0.5
        else pixels.astype(np.uint8)
    )
    frames = (scene.frames - (0, cut.shift)) / cut.turn
    if rng.random() < 0.5:
        pixels, frames = cv2.flip(pixels, 1), frames.conj() * (1, -1)
    return scene._replace(pixels=pixels, frames=frames)


def _shrunk(
    photo: Pixels, cut: Similarity, side: int, backgrounds: Sequence[Pixels], rng: Generator
) -> Pixels:
    """As a level of the pyramid shows it. Beyond the photo goes other scenery, a flat grey, or its edge."""
    while cut.size > 4 or (cut.size > 1.5 and rng.random() < 0.5):
        photo, cut = halve(photo), Similarity(cut.turn / 2, cut.shift / 2 - 0.25 - 0.25j)
    pixels, kind = Picture(photo).crop(cut, side, 1), rng.random()
    if kind < 0.4:
        return pixels
    half = np.array(photo.shape[::-1]) / 2
    offsets = cut(augment.lattice(side)) + complex(*(0.5 - half))
    beyond = (np.abs(offsets.real) > half[0]) | (np.abs(offsets.imag) > half[1])
    other = (
        augment.scenery(backgrounds, side, rng)
        if kind < 0.8
        else np.uint8(np.clip(rng.uniform(-130, 300), 0, 255))
    )
    return np.where(beyond, other, pixels)


def answers(square: Scene) -> Floats:
    """For each cell, (n_cells, 8): is it a face, does that count, the frame's weight, and the frame."""
    side = len(square.pixels)
    cells = augment.lattice(side // STRIDE).ravel() * STRIDE
    near = np.abs(square.frames[:, 1]) < side + 0.9 * np.abs(square.frames[:, 0])
    (turns, centres), weights = np.r_[square.frames[near], [(1, 1e4)]].T, np.append(square.weights[near], 0)
    sizes = np.abs(turns)
    distances = np.abs(centres - cells[:, None]) / sizes.clip(22)
    ranked = distances + 9 * ((sizes < TINY) | (sizes > HUGE))
    nearest, distance = ranked.argmin(axis=1), ranked.min(axis=1)
    size, centre, weight, roll = sizes[nearest], centres[nearest], weights[nearest], (turns / sizes)[nearest]
    fits = (
        (size > SMALL)
        & (size < LARGE)
        & (weight > 0)
        & (np.maximum(abs(centre.real), abs(centre.imag)) < side / 2)
    )
    positive = fits & (distance < 0.26)
    negative = (distance > np.where(fits, 0.42, 0.6)) & (square.complete | (distances.min(axis=1) < 0.8))
    offset = (centre - cells) / STRIDE
    frame = offset.real, offset.imag, np.log(size / USUAL), roll.real, roll.imag
    return np.stack([positive, positive | negative, weight * (distance < 0.42), *frame], axis=1).astype(
        np.float32
    )
