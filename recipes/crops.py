"""Batches of varied crops of faces, eyes and mouths, with their labels. This needs no facefit.

Points are complex, with an axis of 1 at the end, so that they broadcast as `spoil`'s places do.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recipes import spoil
from recipes.glasses import clear_glasses, dark_glasses
from recipes.grimaces import Blink, Scream
from recipes.packs import read_pack
from recipes.parts import EYE, EYES, LIPS, NOT_A_FACE, Part
from recipes.spoil import Dice, Photos

_BEND = 0.014  # The most that a crop is warped, as a share of its side.
_OPEN = 0.13  # The gap between the lips of an open mouth, in face sizes. A smile shows only teeth.
_ROOM = 0.9  # As in `facefit.cascade.regions`: a region's crop widens beyond 1 / this times its usual size.
_LEAST_FOOLING = 0.01


class Batch(NamedTuple):
    """pixels: (n, side, side), not yet standardised.

    points: (n, n_points), in each crop's face coordinates. visible: (n, n_points). Both are NaN if unknown.
    spread: (n,), how unsure the points are. rows: (n,), of the pack.
    """

    pixels: Tensor
    points: Tensor
    visible: Tensor
    spread: Tensor
    rows: Tensor

    def take(self, chosen: Tensor) -> "Batch":
        return Batch(*(values[chosen] for values in self))

    @classmethod
    def join(cls, batches: list["Batch"]) -> "Batch":
        return cls(*map(torch.cat, zip(*batches, strict=True)))


class Pack:
    """Every labelled face and non-face that `recipes.pack` has put in a folder.

    points: (2, n, N_POINTS), and visible likewise: of each face, and of its mirror image.
    transforms: (n, 2), the turn and shift from face coordinates to each photo's pixels.
    """

    def __init__(self, folder: Path, device: torch.device) -> None:
        photos, tables = zip(*map(read_pack, sorted(folder.glob("faces-*.npz"))), strict=True)
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        backgrounds, common = read_pack(folder / "backgrounds.npz")
        self.device, self.kinds, self.held_out = device, columns["kind"], columns["held_out"]
        self.photos = Photos([photo for some in photos for photo in some], device, n_levels=3)
        self.backgrounds = Photos(backgrounds, device)
        self.mean = torch.tensor(common["mean"], dtype=torch.complex64, device=device)
        points, visible, mirror = columns["points"], columns["visible"], common["mirror"]
        self.points = torch.tensor(np.stack([points, -points[:, mirror].conj()]), device=device)
        self.visible = torch.tensor(np.stack([visible, visible[:, mirror]]), device=device).float()
        self.transforms = torch.tensor(columns["transform"], device=device)
        self.spread = torch.tensor(columns["spread"], device=device)

    def where(self, chosen: np.ndarray) -> Tensor:
        return torch.tensor(chosen, device=self.device)


def draw(weights: Tensor, n: int) -> Tensor:
    """(n,) indices, each as likely as its weight. `torch.multinomial` would wait for a GPU."""
    sums = weights.double().cumsum(0)
    return torch.searchsorted(
        sums, torch.rand(n, dtype=sums.dtype, device=sums.device) * sums[-1], right=True
    )


class Crops:
    """Cuts `part` from a pack's training faces, or from its `held_out` ones."""

    def __init__(self, part: Part, pack: Pack, held_out: bool = False) -> None:
        self.part, self.pack = part, pack
        self._fitted = torch.tensor(part.points, device=pack.device)
        self._placing = self._fitted[: part.n_placing]
        self._usual = pack.mean[self._placing, None]
        self.weights = self._rarity() * pack.where(pack.held_out == held_out)
        for kind in np.unique(pack.kinds):
            members = pack.where(pack.kinds == kind)
            self.weights[members] *= part.shares.get(kind, 0) / (self.weights[members].sum() + 1e-9)
        open_mouths = (pack.points[0, :, 66] - pack.points[0, :, 62]).abs() > _OPEN
        sharp_eyes = pack.where(pack.kinds == "300w") & (pack.visible[0, :, 36:48].amin(1) > 0.5)
        self._screamers, self._blinkers = self.weights * open_mouths, self.weights * sharp_eyes
        # A non-face is drawn as often as it fooled the network when it was last seen.
        self._fooling = 0.1 * pack.where(pack.kinds == NOT_A_FACE)

    def random(self, slack: Tensor, spoiled: bool = True) -> Batch:
        """A crop for each of `slack`, (n,): how badly it is placed, where 1 is as by another detector's box.

        spoiled: also cover and degrade them. The batch's non-faces come last.
        """
        part, n = self.part, len(slack)
        n_screams, n_blinks = (round(share * n) for share in (part.screams, part.blinks))
        n_others = round(part.non_faces * n)
        counts = n_screams, n_blinks, n - n_screams - n_blinks - n_others, n_others
        groups = self._screamers, self._blinkers, self.weights, self._fooling
        rows = torch.cat([draw(weights, count) for weights, count in zip(groups, counts, strict=True)])
        screaming, blinking = slice(0, n_screams), slice(n_screams, n_screams + n_blinks)

        dice = Dice(n, self.pack.device)
        mirrored = dice.index(2)
        points, visible = self.pack.points[mirrored, rows, :, None], self.pack.visible[mirrored, rows]
        scream = Scream(points[screaming].clone(), dice.uniform(0.03, 0.16)[screaming])
        closure = dice.uniform(0.4, 1.5).clamp(max=1)[blinking]
        blink = Blink(points[blinking].clone(), (closure, closure * dice.chance(0.7)[blinking]))
        points[screaming], points[blinking] = scream.points, blink.points
        visible[blinking, 68:] = torch.nan
        visible[blinking, 68:70] = torch.where(closure[:, 0] > 0.8, 0, torch.nan)

        turn, shift = self._misplaced(points, slack)
        moves = spoil.bend(dice, part.side, dice.uniform(0, _BEND))
        places = (spoil.lattice(part.side, dice.device) + moves) * (turn / part.face) + shift
        places[screaming], places[blinking] = scream.source(places[screaming]), blink.source(places[blinking])
        low, high = self._random_edges(rows)
        crops = self._sample(rows, mirrored, places, turn, (low, high))
        in_photo = self._to_photo(rows, mirrored, points)
        outside = (_clamp(in_photo, low, high) - in_photo).abs() > 1
        visible = visible.masked_fill(outside[..., 0], 0)
        points = _unbend((points - shift) / turn * part.face, moves)

        if spoiled:
            crops, visible = self._spoil(crops, points, visible, rows)
        return self._batch(crops, points / part.face, visible, rows)

    def plain(self, rows: Tensor, slack: float) -> Batch:
        """These faces and their mirror images, as the package would cut them."""
        mirrored = torch.arange(2, device=rows.device).repeat_interleave(len(rows))
        rows = rows.repeat(2)
        points, visible = self.pack.points[mirrored, rows, :, None], self.pack.visible[mirrored, rows]
        turn, shift = self._misplaced(points, torch.full(rows.shape, slack, device=rows.device))
        places = spoil.lattice(self.part.side, rows.device) * (turn / self.part.face) + shift
        crops = self._sample(rows, mirrored, places, turn)
        return self._batch(crops, (points - shift) / turn, visible, rows)

    def note_confidence(self, batch: Batch, confidence: Tensor) -> None:
        """How sure the network was of each crop of a batch, from 0 to 1."""
        first = len(confidence) - round(self.part.non_faces * len(confidence))
        rows = batch.rows[first:]
        self._fooling[rows] = self._fooling[rows].lerp(confidence[first:] + _LEAST_FOOLING, 0.3)

    def own_transform(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The turn and shift, (n, 1, 1), of the part's crop in face coordinates. A non-face's stays put."""
        own = torch.where(points[:, :1].isnan(), self._usual, points[:, self._placing])
        centre, usual_centre = own.mean(1, keepdim=True), self._usual.mean()
        usual = self._usual - usual_centre
        if self.part.whole:
            turn = ((own - centre) * usual.conj()).sum(1, keepdim=True) / usual.abs().square().sum()
            return turn, centre - turn * usual_centre
        size = ((own - centre).abs().square().sum(1, keepdim=True) / usual.abs().square().sum()).sqrt()
        return (_ROOM * size).clamp(min=1) + 0j, centre

    def _misplaced(self, points: Tensor, slack: Tensor) -> tuple[Tensor, Tensor]:
        """`own_transform`, with a random error."""
        dice, slack = Dice(len(points), points.device), slack.view(-1, 1, 1)
        size, roll, offset = self.part.error
        error = torch.complex((dice.normal(size) * slack).clamp(-0.8, 0.8), dice.normal(roll) * slack)
        turn, shift = self.own_transform(points)
        return turn * error.exp(), shift + turn * dice.complex_normal(offset) * slack

    def _to_photo(self, rows: Tensor, mirrored: Tensor, places: Tensor) -> Tensor:
        turn, shift = self.pack.transforms[rows].T[..., None, None]
        return torch.complex(places.real * (1 - 2 * mirrored).view(-1, 1, 1), places.imag) * turn + shift

    def _sample(
        self, rows: Tensor, mirrored: Tensor, places: Tensor, turn: Tensor, edges: tuple[Tensor, ...] = ()
    ) -> Tensor:
        """places: in face coordinates. turn: the crop's. edges: corners at which each photo is cut off."""
        places = self._to_photo(rows, mirrored, places)
        step = (turn * self.pack.transforms[rows, :1, None]).abs() / self.part.face
        return self.pack.photos.sample(rows, _clamp(places, *edges) if edges else places, step)

    def _random_edges(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Many photos were cut to the face's box, and their edges must not give its place away.

        A few are cut through the face.
        """
        dice, sizes = Dice(len(rows), rows.device), self.pack.photos.sizes[rows].view(-1, 1, 1)
        deep = 0.02 * self.part.whole
        left, top, right, bottom = (
            torch.where(dice.chance(deep), dice.uniform(0.1, 0.45), 0.08 * dice.uniform() ** 3)
            for _ in range(4)
        )
        low = torch.complex(left * sizes.real, top * sizes.imag)
        return low, torch.complex((1 - right) * sizes.real, (1 - bottom) * sizes.imag)

    def _spoil(self, crops: Tensor, points: Tensor, visible: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Cover and degrade the crops. points: in pixels from their centres. Also gives what is visible."""
        part, dice = self.part, Dice(len(crops), crops.device)
        crops, masks = crops.clone(), torch.zeros_like(crops)
        # The faces are in random order, so any rows will do, and a slice saves work on all the others.
        if part.name != LIPS.name:
            eyes = torch.stack([points[:, 36:42].mean(1), points[:, 42:48].mean(1)], 1)
            # The glasses are drawn as seen from the front, so profiles and non-faces get theirs off the crop.
            frontal = (eyes[:, 1:] - eyes[:, :1]).abs() > 0.24 * part.face
            eyes = torch.where(frontal, eyes, 10 * part.side)
            dark, clear = slice(1, None, 16 if part.whole else 32), slice(2, None, 11)
            crops[dark], masks[dark] = dark_glasses(
                crops[dark], self._scenery(crops[dark]), eyes[dark], part.face
            )
            crops[clear] = clear_glasses(crops[clear], self._scenery(crops[clear]), eyes[clear], part.face)
        some = slice(0, None, 3 if part.whole else 9)
        large = dice.chance(0.2 if part.whole else 1)
        radii = torch.complex(*(0.045 + 0.26 * dice.uniform() ** 1.3 + 0.13 * large for _ in range(2)))
        centres = dice.in_square(0.4)
        crops[some], covers = spoil.cover(
            crops[some], self._scenery(crops[some]), part.side * centres[some], part.side * radii[some], 1
        )
        masks[some] = masks[some].maximum(covers)
        covered = spoil.resample(masks, _finite(points))[..., 0] > 0.5

        longest_blur = 0.035 * part.face if part.whole else 2.4
        crops = spoil.blur(spoil.relight(crops), dice.uniform(0, longest_blur) * dice.chance(0.25))
        small_face = dice.uniform(math.log(22 if part.whole else 40), math.log(part.face)).exp()
        larger = self.pack.transforms[rows, :1, None].abs() > 1.25 * small_face
        shrink = torch.where(larger & dice.chance(0.25), part.face / small_face, 1)
        return spoil.record(crops, shrink), visible.masked_fill(covered, 0)

    def _scenery(self, crops: Tensor) -> Tensor:
        return self.pack.backgrounds.scenery(Dice(len(crops), crops.device), self.part.side)

    def _batch(self, crops: Tensor, points: Tensor, visible: Tensor, rows: Tensor) -> Batch:
        return Batch(
            crops, points[:, self._fitted, 0], visible[:, self._fitted], self.pack.spread[rows], rows
        )

    def _rarity(self) -> Tensor:
        """Favour large faces, turned heads and strong expressions. A non-face has no weight."""
        points, sizes = self.pack.points[0], self.pack.transforms[:, 0].abs()
        offsets = points[:, self._placing] - self._usual[:, 0]
        oddness = (offsets - offsets.mean(1, keepdim=True)).abs().mean(1)
        weights = (oddness / oddness.nanmedian()).clamp(0.7, 3 if self.part.whole else 2.5)
        if self.part.name == EYE.name:  # Winks are rare, and matter.
            right, left = (_opening(points[:, eye[:6]]) for eye in EYES)
            weights *= 1 + 3 * ((right.minimum(left) < 0.15) & ((right - left).abs() > 0.1))
        return (weights * (sizes / (0.6 * self.part.face)).clamp(max=1)).nan_to_num()


def _opening(eyes: Tensor) -> Tensor:
    """(n, 6) -> (n,): the eye aspect ratio."""
    return (
        ((eyes[:, 1] - eyes[:, 5]).abs() + (eyes[:, 2] - eyes[:, 4]).abs())
        / (eyes[:, 0] - eyes[:, 3]).abs()
        / 2
    )


def _clamp(places: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return torch.complex(places.real.clamp(low.real, high.real), places.imag.clamp(low.imag, high.imag))


def _unbend(points: Tensor, moves: Tensor) -> Tensor:
    """Where points appear in crops whose pixels were taken from `moves` away."""
    moved = points
    for _ in range(3):
        known = _finite(moved)
        moved = points - torch.complex(spoil.resample(moves.real, known), spoil.resample(moves.imag, known))
    return moved


def _finite(points: Tensor) -> Tensor:
    return torch.view_as_complex(torch.view_as_real(points).nan_to_num())
