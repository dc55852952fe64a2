"""The report's charts, as SVG that takes its colours from the page."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from facefit.arrays import Floats, Points
from facefit.evaluation import measures
from facefit.evaluation.scores import Score

_WIDTH, _HEIGHT = 900, 360
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 16, 14, 46
_N_COLOURS = 6


def colour(number: int) -> str:
    """The page's CSS class for a model's colour."""
    return f"c{number % _N_COLOURS}"


def error_curves(scores: Sequence[Score], bound: float) -> str:
    """The share of faces within each error. A curve that ends low has misses, or fits beyond the chart."""
    x_ticks = _ticks(1.5 * bound)
    errors = np.linspace(0, x_ticks[-1], 301)
    axes = _Axes(x_ticks, _ticks(100))
    marks = [f'<path class="bound" d="{axes.path([bound, bound], [0, 100])}"/>']
    for number, score in enumerate(scores):
        shares = 100 * measures.share_within(score.errors, errors)
        path, name = axes.path(errors, shares), escape(score.name)
        marks.append(f'<path class="curve {colour(number)}" d="{path}"><title>{name}</title></path>')
    return axes.chart("Error", "Faces within it, %", marks)


def landmark_errors(scores: Sequence[Score], indices: Sequence[int]) -> str:
    """A dot for each point's mean error."""
    most = max(np.fmax.reduce(score.point_errors, initial=0.01) for score in scores)
    x_ticks = [
        tick for tick in _ticks(max(indices), 14) if tick % 1 == 0 and min(indices) <= tick <= max(indices)
    ]
    axes = _Axes(x_ticks, _ticks(most), (min(indices) - 0.7, max(indices) + 0.7))
    marks = [
        f'<circle class="dot {colour(number)}" cx="{axes.x(index):.1f}" cy="{axes.y(error):.1f}" r="3.6">'
        f"<title>{escape(score.name)}, point {index}: {error:.2f}</title></circle>"
        for number, score in enumerate(scores)
        for index, error in zip(indices, score.point_errors, strict=True)
        if math.isfinite(error)
    ]
    return axes.chart("Point", "Mean error", marks)


def landmark_map(shape: Points, indices: Sequence[int], radii: Floats, number: int) -> str:
    """A typical face, with a disc on each point. shape, radii: (n_counted,), in the same unit."""
    known = np.isfinite(shape) & np.isfinite(radii)
    low = complex(np.nanmin(shape.real), np.nanmin(shape.imag))
    high = complex(np.nanmax(shape.real), np.nanmax(shape.imag))
    scale = 160 / max((high - low).real, (high - low).imag, 1e-6)
    places = (shape - (low + high) / 2) * scale + 100 + 100j
    discs = "".join(
        f'<circle class="disc" cx="{place.real:.1f}" cy="{place.imag:.1f}" r="{radius * scale:.1f}">'
        f"<title>Point {index}</title></circle>"
        f'<circle class="dot" cx="{place.real:.1f}" cy="{place.imag:.1f}" r=".8"/>'
        for index, place, radius in zip(np.array(indices)[known], places[known], radii[known], strict=True)
    )
    return f'<svg class="{colour(number)}" viewBox="0 0 200 200" role="img">{discs}</svg>'


def _ticks(most: float, n: int = 7) -> list[float]:
    """Round numbers from 0 to `most` or just past it, in at most about n steps."""
    power = 10 ** math.floor(math.log10(most / n))
    step = next(power * factor for factor in (1, 2, 5, 10) if most / (power * factor) <= n)
    return [step * i for i in range(math.ceil(most / step - 1e-9) + 1)]


class _Axes:
    def __init__(
        self, x_ticks: list[float], y_ticks: list[float], x_range: tuple[float, float] | None = None
    ) -> None:
        self._x_ticks, self._y_ticks = x_ticks, y_ticks
        self._x_range = x_range or (x_ticks[0], x_ticks[-1])

    def x(self, value: float) -> float:
        return float(np.interp(value, self._x_range, (_LEFT, _WIDTH - _RIGHT)))

    def y(self, value: float) -> float:
        return float(np.interp(value, (0, self._y_ticks[-1]), (_HEIGHT - _BOTTOM, _TOP)))

    def path(self, xs: Sequence[float] | Floats, ys: Sequence[float] | Floats) -> str:
        return "M" + "L".join(f"{self.x(x):.1f} {self.y(y):.1f}" for x, y in zip(xs, ys, strict=True))

    def chart(self, x_title: str, y_title: str, marks: Sequence[str]) -> str:
        grid = [self.path(self._x_range, [y, y]) for y in self._y_ticks]
        grid += [self.path([x, x], [0, self._y_ticks[-1]]) for x in self._x_ticks]
        texts = [
            *(f'<text x="{self.x(x):.1f}" y="{_HEIGHT - _BOTTOM + 18}">{x:g}</text>' for x in self._x_ticks),
            *(
                f'<text class="end" x="{_LEFT - 8}" y="{self.y(y) + 4:.1f}">{y:g}</text>'
                for y in self._y_ticks
            ),
            f'<text x="{(_LEFT + _WIDTH) / 2}" y="{_HEIGHT - 6}">{x_title}</text>',
            f'<text transform="translate(14 {(_HEIGHT - _BOTTOM) / 2}) rotate(-90)">{y_title}</text>',
        ]
        return (
            f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{y_title} by {x_title.lower()}">'
            f'<path class="grid" d="{"".join(grid)}"/>{"".join([*texts, *marks])}</svg>'
        )
