"""The report's charts, as SVG that takes its colours from the page."""

import math
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from facefit.arrays import Floats, Points
from facefit.evaluation import measures
from facefit.evaluation.scores import Score

_N_COLOURS = 6
_MOST_STEPS = 7  # Along an axis.


def colour(number: int) -> str:
    """The page's CSS class for a model's colour."""
    return f"c{number % _N_COLOURS}"


def error_curves(scores: Sequence[Score], bound: float) -> str:
    """The share of faces within each error. A curve that ends low has misses, or fits beyond the chart."""
    x_ticks = _ticks(1.5 * bound)
    errors = np.linspace(0, x_ticks[-1], 301)
    axes = _Axes(x_ticks, _ticks(100))
    lines = [axes.line("bound", [bound, bound], [0, 100], "The bound")]
    for number, score in enumerate(scores):
        shares = 100 * measures.share_within(score.errors, errors)
        lines.append(axes.line(f"curve {colour(number)}", errors, shares, score.name))
    return axes.chart("Error", "Faces within it, %", lines=lines)


def landmark_errors(scores: Sequence[Score], indices: Sequence[int]) -> str:
    """A dot for each point's mean error."""
    most = max(np.fmax.reduce(score.point_errors, initial=0.01) for score in scores)
    first, last = min(indices), max(indices)
    x_ticks = [tick for tick in _ticks(last) if tick % 1 == 0 and first <= tick <= last]
    axes = _Axes(x_ticks, _ticks(most), (first - 0.7, last + 0.7))
    dots = [
        axes.dot(f"dot {colour(number)}", index, error, f"{score.name}, point {index}: {error:.2f}")
        for number, score in enumerate(scores)
        for index, error in zip(indices, score.point_errors, strict=True)
        if math.isfinite(error)
    ]
    return axes.chart("Point", "Mean error", dots=dots)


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
    about = 'role="img" aria-label="Mean errors on a typical face"'
    return f'<svg class="{colour(number)}" viewBox="0 0 200 200" {about}>{discs}</svg>'


def _ticks(most: float) -> list[float]:
    """Round numbers from 0 to `most` or just past it."""
    power = 10 ** math.floor(math.log10(most / _MOST_STEPS))
    step = next(power * factor for factor in (1, 2, 5, 10) if most / (power * factor) <= _MOST_STEPS)
    return [step * i for i in range(math.ceil(most / step - 1e-9) + 1)]


class _Axes:
    """Places are in percent of the plot, so that it takes any width while its text keeps its size."""

    def __init__(
        self, x_ticks: list[float], y_ticks: list[float], x_range: tuple[float, float] | None = None
    ) -> None:
        self._x_ticks, self._y_ticks = x_ticks, y_ticks
        self._x_range = x_range or (x_ticks[0], x_ticks[-1])

    def x(self, value: float) -> str:
        return f"{np.interp(value, self._x_range, (0, 100)):.2f}"

    def y(self, value: float) -> str:
        return f"{np.interp(value, (0, self._y_ticks[-1]), (100, 0)):.2f}"

    def line(self, kind: str, xs: Iterable[float], ys: Iterable[float], title: str = "") -> str:
        corners = " ".join(f"{self.x(x)},{self.y(y)}" for x, y in zip(xs, ys, strict=True))
        return f'<polyline class="{kind}" points="{corners}"><title>{escape(title)}</title></polyline>'

    def dot(self, kind: str, x: float, y: float, title: str) -> str:
        place = f'cx="{self.x(x)}%" cy="{self.y(y)}%"'
        return f'<circle class="{kind}" {place} r="3.6"><title>{escape(title)}</title></circle>'

    def chart(self, x_title: str, y_title: str, lines: Sequence[str] = (), dots: Sequence[str] = ()) -> str:
        grid = [self.line("grid", self._x_range, [y, y]) for y in self._y_ticks]
        grid += [self.line("grid", [x, x], [0, self._y_ticks[-1]]) for x in self._x_ticks]
        texts = [
            *(f'<text x="{self.x(x)}%" y="100%" dy="18">{x:g}</text>' for x in self._x_ticks),
            *(f'<text class="end" x="-8" y="{self.y(y)}%" dy="4">{y:g}</text>' for y in self._y_ticks),
            f'<text x="50%" y="100%" dy="38">{x_title}</text>',
            f'<text class="start" x="-30" y="-16">{y_title}</text>',
        ]
        return (
            f'<div class="chart"><svg role="img" aria-label="{y_title} by {x_title.lower()}">'
            f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{"".join([*grid, *lines])}</svg>'
            f"{''.join([*texts, *dots])}</svg></div>"
        )
