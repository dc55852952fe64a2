"""Shut eyes and screams, made by warping. People seldom keep the photos that show them.

Each warp is made from a batch of faces' points, (n, N_POINTS, 1), and an amount for each, (n, 1, 1). Its
`points` are where those end up, and its `source` says where places, (n, rows, columns), come from.
"""

import torch
from torch import Tensor

# For each eye: its corners, the two points of its upper lid, and the lower lid's points beneath those.
_EYES = ((36, 39), (37, 38), (41, 40)), ((42, 45), (43, 44), (47, 46))
# In eye widths above the lid's edge: the lashes, which move with it, and the skin, which stretches.
_LASHES, _SKIN = 0.06, 0.36
_TEETH = 0.3  # Of the gap between the lips, at its top and at its bottom. They keep their size.


class Blink:
    """amounts: for the right eye and the left, from 0 to 1."""

    def __init__(self, points: Tensor, amounts: tuple[Tensor, Tensor]) -> None:
        self._before, self._amounts = points[..., None], amounts
        self.points = points.clone()
        for (_, upper, lower), amount in zip(_EYES, amounts, strict=True):
            for top, bottom in zip(upper, lower, strict=True):
                self.points[:, top] += 0.93 * amount[:, 0] * (points[:, bottom] - points[:, top])

    def source(self, places: Tensor) -> Tensor:
        for ((first, last), upper, lower), amount in zip(_EYES, self._amounts, strict=True):
            corner = self._before[:, first]
            axis = self._before[:, last] - corner
            local = (places - corner) / axis
            arch = (4.5 * local.real * (1 - local.real)).clamp(min=0) ** 0.7
            top, bottom = (
                (((self._before[:, one] + self._before[:, other]) / 2 - corner) / axis).imag * arch
                for one, other in (upper, lower)
            )
            gap = (bottom - top).clamp(min=0)
            drop = amount * gap
            above = (local.imag - top + _SKIN) / (_SKIN - _LASHES + drop)
            below = (bottom + 0.02 - local.imag) / (gap - drop + 0.02)
            places = places - 1j * axis * drop * torch.minimum(above, below).clamp(0, 1)
        return places


class Scream:
    """drop: how far the jaw of an open mouth is lowered. It is at most the gap between the lips."""

    def __init__(self, points: Tensor, drop: Tensor) -> None:
        top, bottom = points[:, 62:63], points[:, 66:67]
        self._centre, self._gap = (top + bottom) / 2, (bottom - top).abs()
        self._down = (bottom - top) / self._gap
        self._width = (points[:, 64:65] - points[:, 60:61]).abs()
        self._drop = torch.minimum(drop, self._gap)
        self.points = points + self._move(points, 0)

    def source(self, places: Tensor) -> Tensor:
        return places - self._move(places, self._drop)

    def _move(self, places: Tensor, stretch: Tensor | float) -> Tensor:
        """A band stretches: the middle of the mouth, and ever more of the cheeks. All below it drops."""
        local = (places - self._centre) * 1j / self._down
        half = self._gap * (0.5 - _TEETH) + self._width * (local.real / self._width).square().clamp(max=0.7)
        return self._drop * self._down * ((local.imag + half) / (2 * half + stretch)).clamp(0, 1)
