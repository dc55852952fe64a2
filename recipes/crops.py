"""Varied crops of faces, eyes and mouths, with their labels."""

import cmath
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from facefit.arrays import Floats, Pixels, Points, to_pairs
from facefit.cascade.regions import radius, region_frame
from facefit.descriptors.base import sample_map
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture
from recipes import augment, networks, solid
from recipes.faces import EYES, MIRROR, MOUTH, Face, mirrored
from recipes.grimaces import close_eyes, drop_jaw
from recipes.sets import faceless_photos


class Part(NamedTuple):
    """What a network looks at.

    points: which of a `Face`'s it fits. The first `n_placing` of them place its crop.
    side, face: the crop's side, and the face's size in it, in pixels.
    error: of a usual crop's place, in log size, roll and face sizes.
    shares: how much of its training each set supplies.
    gaps: pairs of its own points whose gap is how far something is open.
    bend: the most that its crops are warped, as a share of their side.
    blinks: the share of 300-W's faces whose lids are drawn down.
    screams: the share of open mouths whose jaw is dropped further.
    """

    name: str
    widths: networks.Widths
    points: list[int]
    n_placing: int
    side: int
    face: float
    error: tuple[float, float, float]
    shares: dict[str, float]
    gaps: tuple[tuple[int, int], ...] = ()
    bend: float = 0.014
    blinks: float = 0.0
    screams: float = 0.0

    @property
    def whole(self) -> bool:
        return self.n_placing == 68


FACE = Part(
    *("face", networks.FACE, list(range(68)), 68, 128, 82.0, (0.15, 0.3, 0.09)),
    {"300w": 0.29, "fairface": 0.24, "aflw": 0.16, "turned": 0.2, "merl": 0.1}
    | {"wider": 0.09, "mtfl": 0.05, "shut": 0.04, "footage": 0.03},
    gaps=((37, 41), (38, 40), (43, 47), (44, 46), (61, 67), (62, 66), (63, 65)),
    blinks=0.06,
    screams=0.45,
)
EYE = Part(
    *("eye", networks.REGION, EYES[0], 6, 48, 168.0, (0.12, 0.2, 0.026)),
    {"300w": 0.4, "fairface": 0.36, "shut": 0.07, "merl": 0.05, "footage": 0.06, "aflw": 0.05, "ck": 0.01},
    gaps=((1, 5), (2, 4)),
    blinks=0.06,
)
LIPS = Part(
    *("mouth", networks.REGION, MOUTH, 20, 64, 106.0, (0.12, 0.2, 0.034)),
    {"300w": 0.47, "fairface": 0.35, "merl": 0.05, "footage": 0.06, "aflw": 0.04, "ck": 0.03},
    gaps=((13, 19), (14, 18), (15, 17)),
    screams=0.3,
)
_OPEN = 0.13  # The gap between the lips of an open mouth, in face sizes. A smile shows only teeth.
PARTS = {part.name: part for part in (FACE, EYE, LIPS)}


def centred(part: Part) -> Similarity:
    """The frame of a face, or a region, in its own crop."""
    return Similarity(part.face, (1 + 1j) * (part.side - 1) / 2)


class Crop(NamedTuple):
    """pixels: (side, side). The rest is as in `face`, but in the crop's face coordinates."""

    pixels: Pixels
    points: Points
    visible: Floats
    place: Points
    face: Face


def mirrored_face(face: Face) -> Face:
    turn, shift = face.frame
    frame = Similarity(turn.conjugate(), face.pixels.shape[1] - 1 - shift.conjugate())
    points, place = mirrored(face.points), solid.mirrored_placement(face.place)
    return face._replace(
        pixels=cv2.flip(face.pixels, 1),
        frame=frame,
        points=points,
        visible=face.visible[MIRROR],
        place=place,
        blendshapes=face.blendshapes[::-1],
        gaze=-face.gaze.conjugate(),
    )


def _trimmed(face: Face, rng: Generator) -> Face:
    """Many photos were cut to the face's box, and their edges must not give its place away."""
    left, top, right, bottom = (rng.random(4) ** 3 * 0.08 * min(face.pixels.shape)).astype(int).tolist()
    pixels = face.pixels[top : -bottom or None, left : -right or None]
    return face._replace(pixels=pixels, frame=Similarity(1, -complex(left, top)).after(face.frame))


def read_backgrounds(data: Path) -> list[Pixels]:
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in faceless_photos(data)]


class Crops:
    """Cuts `part` from `faces`. backgrounds: photos without faces, to cut covers from.

    mean: (N_POINTS,), the mean face.
    """

    def __init__(
        self, part: Part, faces: Sequence[Face], mean: Points, backgrounds: Sequence[Pixels]
    ) -> None:
        self.part, self.backgrounds, self._whole_mean = part, backgrounds, mean[:68]
        self.faces = [face for face in faces if face.kind in part.shares]
        self._placing = part.points[: part.n_placing]
        self._mean, self._radius = mean[self._placing], radius(mean[self._placing].tolist())
        kinds, weights = np.array([face.kind for face in self.faces]), self._weights(mean)
        for kind in np.unique(kinds):
            weights[kinds == kind] *= part.shares[kind] / weights[kinds == kind].sum()
        self._cumulative = np.cumsum(weights) / weights.sum()

    def draw(self, rng: Generator) -> int:
        """The index of a face."""
        return min(int(np.searchsorted(self._cumulative, rng.random())), len(self.faces) - 1)

    def own_frame(self, points: Points) -> Similarity:
        """Where the part's crop belongs, in face coordinates."""
        return (
            Similarity(1, 0)
            if self.part.whole
            else region_frame(self._radius, Similarity(1, 0), points[self._placing].tolist())
        )

    def varied(self, face: Face, slack: float, rng: Generator, harshness: float = 1) -> Crop:
        """slack: how badly the crop is placed; 1 is as by another detector's box. harshness: from 0 to 1."""
        part = self.part
        face = _trimmed(mirrored_face(face) if rng.random() < 0.5 else face, rng)
        if abs(face.points[66] - face.points[62]) > _OPEN and rng.random() < part.screams * harshness:
            face = self._screaming(face, rng)
        size, roll, x, y = (rng.standard_normal(4) * slack * (*part.error, part.error[2])).tolist()
        error = Similarity(cmath.exp(complex(min(max(size, -0.8), 0.8), roll)), complex(x, y))
        frame = self.own_frame(face.points).after(error)
        cut = face.frame.after(frame).after(Similarity(1 / part.face, 0))
        bend = rng.uniform(0, part.bend) * harshness
        pixels, points = augment.warped_crop(
            face.pixels, cut, part.side, frame.inverse()(face.points) * part.face, bend, rng
        )
        visible = face.visible.copy()
        if face.kind == "300w" and rng.random() < part.blinks * harshness and visible[36:48].min() > 0.5:
            amount, middle = min(rng.uniform(0.4, 1.5), 1), (1 + 1j) * (part.side - 1) / 2
            pixels, points = close_eyes(pixels, points + middle, (amount, amount * (rng.random() < 0.7)))
            points, visible[68:] = points - middle, 0 if amount > 0.8 else np.nan
        if rng.random() < harshness:
            pixels = self._spoil(pixels.astype(np.float32), points, visible, face.frame.size, rng)
        place = solid.relative(face.place, *frame)
        return Crop(pixels, points[part.points] / part.face, visible[part.points], place, face)

    def random(self, slack: float, rng: Generator, harshness: float = 1) -> Crop:
        return self.varied(self.faces[self.draw(rng)], slack, rng, harshness)

    def plain(self, face: Face, error: Similarity) -> Crop:
        """As the package would cut it."""
        frame = self.own_frame(face.points).after(error)
        pixels = Picture(face.pixels).crop(face.frame.after(frame), self.part.side, self.part.face)
        place = solid.relative(face.place, *frame)
        return Crop(
            pixels,
            frame.inverse()(face.points[self.part.points]),
            face.visible[self.part.points],
            place,
            face,
        )

    def _screaming(self, face: Face, rng: Generator) -> Face:
        amount = rng.uniform(0.03, 0.16) / abs(face.points[66] - face.points[62])
        pixels, points = drop_jaw(face.pixels, face.frame(face.points), min(amount, 1))
        points = face.frame.inverse()(points)
        own = Similarity.between(self._whole_mean, points[:68])
        place = solid.relative(face.place, *own)
        return face._replace(
            pixels=pixels, frame=face.frame.after(own), points=own.inverse()(points), place=place
        )

    def _spoil(self, crop: Floats, points: Points, visible: Floats, size: float, rng: Generator) -> Pixels:
        """Cover and degrade the crop of a face that was `size` pixels large. Lowers `visible` in place."""
        part, masks = self.part, []
        if part.name != LIPS.name and rng.random() < 0.04 and np.isfinite(points[36]):
            eyes = np.array([points[eye[:6]].mean() for eye in EYES])
            masks.append(
                augment.dark_glasses(
                    crop, augment.scenery(self.backgrounds, part.side, rng), eyes, part.face, rng
                )
            )
        if rng.random() < (0.33 if part.whole else 0.12):
            radii = part.side * (
                0.045 + 0.26 * rng.random(2) ** 1.3 + 0.13 * (not part.whole or rng.random() < 0.15)
            )
            centre = part.side * complex(*rng.uniform(-0.4, 0.4, 2))
            masks.append(
                augment.cover(crop, augment.scenery(self.backgrounds, part.side, rng), centre, radii, rng)
            )
        if part.whole and rng.random() < 0.1:  # The picture's edge cuts the face.
            turns, edge = int(rng.integers(4)), round(rng.uniform(0.56, 0.95) * part.side)
            masks.append(np.zeros_like(crop))
            np.rot90(crop, turns)[edge:], np.rot90(masks[-1], turns)[edge:] = np.rot90(crop, turns)[edge], 1
        for mask in masks:
            covered = sample_map(mask, np.nan_to_num(points)[:, None] + (1 + 1j) * (part.side - 1) / 2)[:, 0]
            visible[:] = np.where(covered > 0.5, 0, visible)
        wanted = math.exp(rng.uniform(math.log(22 if part.whole else 40), math.log(part.face)))
        shrink = (
            part.face / wanted if wanted < 0.8 * size and rng.random() < (0.25 if part.whole else 0.35) else 1
        )
        return augment.degrade(crop, shrink, 0.035 * part.face if part.whole else 2.4, rng)

    def _weights(self, mean: Points) -> Floats:
        """Favour large faces, turned heads and strong expressions."""
        points = np.array([face.points for face in self.faces])
        sizes = np.array([face.frame.size for face in self.faces])
        own = points[:, self._placing] - points[:, self._placing].mean(axis=1, keepdims=True)
        oddness = np.abs(own - self._mean + self._mean.mean()).mean(axis=1)
        weights = np.clip(oddness / np.median(oddness), 0.7, 4 if self.part.whole else 2.5)
        if self.part.name == EYE.name:  # Winks are rare, and matter.
            right, left, _ = IBUG_68.measure_openings(to_pairs(points[:, :68])).T
            weights *= 1 + 3 * ((np.minimum(right, left) < 0.15) & (np.abs(right - left) > 0.1))
        if not self.part.whole:
            weights *= np.where(np.isfinite(points[:, 68]), 1, 0.4)
        return weights * np.clip(sizes / (0.6 * self.part.face), 0, 1)
