"""Squares for the detector to train on, at any scale and roll, and what each of their cells should answer."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recipes import spoil
from recipes.packs import read_pack
from recipes.spoil import Dice, Photos, lattice

STRIDE, USUAL = 8, 26.0  # As the package's detector has them.
# A level finds the sizes from SMALL to LARGE, a little more than its octave, and rejects those under TINY or
# over HUGE, whose size it would get wrong.
TINY, SMALL, LARGE, HUGE = 11.0, 15.0, 50.0, 66.0
# In face sizes: a cell this near to a face's centre must find it, and one beyond the second must not.
_NEAR, _FAR = 0.26, 0.42
_FAR_FROM_IGNORED = 0.6
_LEAST_REACH = 22  # In pixels. Those distances are of this size for a smaller face, so that it has a cell.
_MARGINS = 14, 44  # From a patch's place to each of its edges: the least and the most pixels.
_MOST_FACES = 32  # Of a square.
_NOWHERE = 1e5  # The place of a face that only fills a row.
_ANY_ROLL, _UPRIGHT = (
    0.2,
    0.5,
)  # The share of squares at any roll. The most roll, in radians, that is upright.


class Squares(NamedTuple):
    """pixels: (n, side, side).

    turns, centres: (n, n_faces), each face's transform, to pixels from the square's centre.
    weights: (n, n_faces), of each transform; 0 if the face is ignored.
    upright, faceless: (n, 1, 1). A faceless square is from a photo that is known to show no person's face.
    """

    pixels: Tensor
    turns: Tensor
    centres: Tensor
    weights: Tensor
    upright: Tensor
    faceless: Tensor


class Answers(NamedTuple):
    """For each cell, (n, rows, columns). A cell that is neither positive nor negative does not count.

    clear: far from every face, of whatever size.
    transforms: (n, rows, columns, 5), as the detector gives them, and `weights` for those.
    """

    positive: Tensor
    negative: Tensor
    clear: Tensor
    transforms: Tensor
    weights: Tensor


class Scenes:
    """What `scene_photos` stored, on a device.

    shares: of the squares that are cut around each kind of place: "wider" and "other" faces, "alarms", and
    "anywhere".
    """

    def __init__(self, runs: Path, device: torch.device, shares: dict[str, float]) -> None:
        photos, columns = read_pack(runs / "scenes.npz")
        heads, head_columns = read_pack(runs / "heads.npz")
        faceless = columns["kind"] == "faceless"
        self.device = device
        self._photos = Photos(photos, device, n_levels=4)
        self._scenery = Photos([photos[index] for index in np.flatnonzero(faceless)], device)
        self._faceless = torch.from_numpy(faceless).to(device)
        self._heads = torch.from_numpy(np.stack(heads)).to(device)
        self._head_face, self._head_centre = head_columns["face"].item(), head_columns["centre"].item()
        self._faces, self._weights = (table.to(device) for table in _faces_by_photo(columns))
        self._places = {
            held_out: [column.to(device) for column in _places(photos, columns, shares, held_out)]
            for held_out in (False, True)
        }

    def draw(self, n: int, side: int, held_out: bool = False, patched: float = 0) -> Squares:
        """Random squares, each of which shows a place at a face's size. Those held out get no pasted head.

        patched: the share that show only a patch around their place, with other scenery beside it.
        """
        dice, (photos, places, ends) = Dice(n, self.device), self._places[held_out]
        chosen = torch.searchsorted(ends, dice.uniform(0, 0.9999).flatten())
        photo, (turn, centre) = photos[chosen], places[chosen].T[..., None, None]
        size = dice.uniform(math.log(SMALL), math.log(min(LARGE, 1.1 * side))).exp()
        size = size * (dice.uniform(-0.9, 1.5) * dice.chance(0.08)).exp()
        roll = dice.normal(0.13) + dice.uniform(-math.pi, math.pi) * dice.chance(_ANY_ROLL)
        step = (turn.abs() / size).clamp(min=0.55) * spoil.rotation(roll)
        spot = dice.in_square(0.45) * (side - size).clamp(min=8)
        origin = centre - step * spot
        scenery = self._scenery.scenery(dice, side)
        turns, centres = self._faces[photo].unbind(2)
        squares = Squares(
            self._cut(photo, origin, step, scenery),
            turns / step[:, 0],
            (centres - origin[:, 0]) / step[:, 0],
            self._weights[photo],
            roll.abs() < _UPRIGHT,
            self._faceless[photo].view(-1, 1, 1),
        )
        squares = _nearest_faces(squares)
        if not held_out:
            squares = self._with_head(squares, turn / step, spot, scenery.roll(1, 0))
        squares = _as_patch(squares, spot, scenery.roll(3, 0), patched)
        pixels = _spoiled(squares.pixels, scenery.roll(2, 0), spot, (turn / step).abs())
        return _sometimes_mirrored(squares._replace(pixels=pixels))

    def _cut(self, photo: Tensor, origin: Tensor, step: Tensor, scenery: Tensor) -> Tensor:
        """As a level of the pyramid shows it. Beyond the photo goes scenery, a flat grey, or its edge."""
        dice, side = Dice(len(photo), self.device), scenery.shape[-1]
        places = origin + step * (lattice(side, self.device) + spoil.bend(dice, side, 0.006))
        pixels = self._photos.sample(photo, places, step.abs() * dice.uniform(0.6, 1.3))
        half = self._photos.sizes[photo].view(-1, 1, 1) / 2
        offsets = places - half + (0.5 + 0.5j)
        beyond = (offsets.real.abs() > half.real) | (offsets.imag.abs() > half.imag)
        other = torch.where(dice.chance(0.67), scenery, dice.uniform(-130, 300).clamp(0, 255))
        return torch.where(beyond & dice.chance(0.6), other, pixels)

    def _with_head(self, squares: Squares, turn: Tensor, spot: Tensor, scenery: Tensor) -> Squares:
        """Paste a stranger's head at some squares' place, or scenery in its shape, so that no seam tells."""
        dice, side = Dice(len(spot), self.device), scenery.shape[-1]
        local = (lattice(side, self.device) - spot) / turn - self._head_centre
        heads = spoil.resample(self._heads[dice.index(len(self._heads))].float(), local * self._head_face)
        is_head, pasted = dice.chance(0.8), dice.chance(0.3)
        outline = (local.real / 0.66).hypot(local.imag / 0.76) + 0.05 * dice.smooth_noise(6, side)
        masks = ((1 - outline) * dice.uniform(4, 12) + 0.5).clamp(0, 1) * pasted
        pixels = squares.pixels.lerp(torch.where(is_head, heads, scenery), masks)
        # The face that was at the place is gone, and the first row is the new one's.
        distances = (squares.centres - spot[:, 0]).abs() / turn[:, 0].abs()
        gone, touched = pasted[:, 0] & (distances < 0.01), pasted[:, 0] & (distances < 0.9)
        shown = (pasted & is_head)[:, 0]
        return squares._replace(
            pixels=pixels,
            turns=torch.hstack([turn[:, 0], squares.turns]),
            centres=torch.hstack([spot[:, 0] + _NOWHERE * ~shown, squares.centres + _NOWHERE * gone]),
            weights=torch.hstack([shown.float(), squares.weights * ~touched]),
        )


def _faces_by_photo(columns: dict[str, np.ndarray]) -> tuple[Tensor, Tensor]:
    """Transforms, (n_photos, most, 2), and their weights, (n_photos, most)."""
    photo = columns["face_photo"]
    rank = np.arange(len(photo)) - np.searchsorted(photo, photo)
    shape = len(columns["kind"]), max(rank.max() + 1, _MOST_FACES)
    faces, weights = np.full((*shape, 2), (1, _NOWHERE), np.complex64), np.zeros(shape, np.float32)
    faces[photo, rank], weights[photo, rank] = columns["face"], columns["face_weight"]
    return torch.from_numpy(faces), torch.from_numpy(weights)


def _places(
    photos: list[np.ndarray], columns: dict[str, np.ndarray], shares: dict[str, float], held_out: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Each place's photo and transform, and the running sum of their chances."""
    rng, sides = np.random.default_rng(0), np.array([photo.shape[::-1] for photo in photos])
    anywhere = np.repeat(np.arange(len(photos)), sides.prod(axis=1) // 2000)
    spots = (sides[anywhere] * rng.uniform(0.05, 0.95, (len(anywhere), 2))) @ (1, 1j)
    sizes = np.exp(rng.uniform(2.8, np.log(sides[anywhere].min(axis=1) / 2.5).clip(3)))
    faces, is_wider = columns["face"], columns["kind"][columns["face_photo"]] == "wider"
    usable = np.interp(np.abs(faces[:, 0]), [11, 24], [0, 1]) * (columns["face_weight"] > 0)
    kinds = {
        "wider": (columns["face_photo"], faces, usable * is_wider),
        "other": (columns["face_photo"], faces, usable * ~is_wider),
        "alarms": (columns["alarm_photo"], columns["alarm"], 1.0),
        "anywhere": (anywhere, np.column_stack([sizes, spots]), 1.0),
    }
    rows = []
    for kind, share in shares.items():
        photo, places, chances = kinds[kind]
        chances = chances * (columns["held_out"][photo] == held_out)
        rows.append((photo, places.astype(np.complex64), share * chances / chances.sum()))
    photo, places, chances = (torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True))
    return photo, places, (chances.cumsum(0) / chances.sum()).float()


def _nearest_faces(squares: Squares) -> Squares:
    rows = (squares.centres.abs() - squares.turns.abs()).topk(_MOST_FACES, largest=False).indices
    names = "turns", "centres", "weights"
    return squares._replace(**{name: getattr(squares, name).gather(1, rows) for name in names})


def _as_patch(squares: Squares, spot: Tensor, scenery: Tensor, share: float) -> Squares:
    """The detector scans what its gate passes as patches side by side. Faces beyond the patch are ignored."""
    dice, patched = Dice(len(spot), spot.device), Dice(len(spot), spot.device).chance(share)
    low = spot - torch.complex(dice.uniform(*_MARGINS), dice.uniform(*_MARGINS))
    high = spot + torch.complex(dice.uniform(*_MARGINS), dice.uniform(*_MARGINS))

    def beyond(places: Tensor) -> Tensor:
        return patched & (
            torch.view_as_real(places - low).minimum(torch.view_as_real(high - places)).amin(3) < 0
        )

    pixels = torch.where(beyond(lattice(scenery.shape[-1], spot.device)), scenery, squares.pixels)
    return squares._replace(pixels=pixels, weights=squares.weights * ~beyond(squares.centres[:, None])[:, 0])


def _spoiled(pixels: Tensor, scenery: Tensor, spot: Tensor, size: Tensor) -> Tensor:
    """spot, size: of the place that a square was cut around, which is sometimes partly covered."""
    dice = Dice(len(pixels), pixels.device)
    radii = size * torch.complex(dice.uniform(0.12, 0.45), dice.uniform(0.12, 0.45))
    pixels, _ = spoil.cover(pixels, scenery, spot + size * dice.in_square(0.6), radii, dice.chance(0.3))
    spoiled = spoil.blur(spoil.relight(pixels), dice.uniform(0, 1.6) * dice.chance(0.3), reach=3)
    pixels = torch.where(dice.chance(0.6), spoil.record(spoiled), pixels.round())
    # The detector verifies a place on a standardised crop.
    return torch.where(dice.chance(0.2), spoil.standardise(pixels), pixels)


def _sometimes_mirrored(squares: Squares) -> Squares:
    mirror = Dice(len(squares.pixels), squares.pixels.device).chance(0.5)
    return squares._replace(
        pixels=torch.where(mirror, squares.pixels.flip(2), squares.pixels),
        turns=torch.where(mirror[:, 0], squares.turns.conj(), squares.turns),
        centres=torch.where(mirror[:, 0], -squares.centres.conj(), squares.centres),
    )


def answers(squares: Squares) -> Answers:
    side = squares.pixels.shape[-1]
    cells = STRIDE * lattice(side // STRIDE, squares.pixels.device).view(1, -1)
    sizes = squares.turns.abs()[:, None]
    distances = (squares.centres[:, None] - cells[..., None]).abs() / sizes.clamp(min=_LEAST_REACH)
    distance, nearest = distances.masked_fill((sizes < TINY) | (sizes > HUGE), math.inf).min(2)
    turn, centre, weight = (
        values.gather(1, nearest) for values in (squares.turns, squares.centres, squares.weights)
    )
    size, offset = turn.abs(), (centre - cells) / STRIDE
    inside = centre.real.abs().maximum(centre.imag.abs()) < side / 2
    counts = (size > SMALL) & (size < LARGE) & (weight > 0) & inside
    transforms = offset.real, offset.imag, (size / USUAL).log(), turn.real / size, turn.imag / size
    flat = Answers(
        counts & (distance < _NEAR),
        distance > torch.where(counts, _FAR, _FAR_FROM_IGNORED),
        distances.amin(2) > 1,
        torch.stack(transforms, 2),
        weight * (distance < _FAR),
    )
    return Answers(*(values.unflatten(1, (side // STRIDE, -1)) for values in flat))
