"""Lucas-Kanade on small windows, blind to changes of brightness and contrast."""

import math

import numpy as np

from facefit.arrays import Floats, Points
from facefit.tracking.kernels import dot, kernel, square

_SIDE = 8
_AREA = _SIDE * _SIDE
_MARGIN = 3.0  # A window starts at least this far inside its picture. Lengths are in pixels.
_CONVERGED, _LONGEST_STEP, _MOST_STEPS = 0.35, 2.0, 3
_LEAST_ENERGY = _AREA * 0.15**2  # Keeps a flat window from being blown up.
LEAST_CHANGE = 0.004  # Even a perfect match is taken to differ by this share of the window's energy.


@kernel
def match_windows(
    before: Floats, after: Floats, places: Points, guesses: Points
) -> tuple[Points, Floats, Floats]:
    """Find the windows at `places` in `before` again in `after`, starting at `guesses`. All are in pixels.

    Returns how far each lies from its guess, (n,); how precisely that is known, as xx, xy and yy of an
    inverse covariance, (n, 3); and how much each has changed, (n,), from 0 to 1 for beyond recognition.
    """
    n_windows = min(len(places), len(guesses))
    offsets, precision = np.zeros(n_windows, np.complex64), np.zeros((n_windows, 3), np.float32)
    change, work = np.ones(n_windows, np.float32), np.empty((4, _AREA), np.float32)
    template, across, down, target = work[0], work[1], work[2], work[3]
    for n in range(n_windows):
        x = min(max(places[n].real - _SIDE / 2 + 1, _MARGIN), before.shape[1] - _SIDE - _MARGIN)
        y = min(max(places[n].imag - _SIDE / 2 + 1, _MARGIN), before.shape[0] - _SIDE - _MARGIN)
        if not _fits(before, complex(x, y)):
            continue
        _read_template(before, int(x), int(y), template, across, down)
        energy = dot(template, template) + _LEAST_ENERGY
        xx, xy, yy = dot(across, across), dot(across, down), dot(down, down)
        damping, start = _LEAST_ENERGY + 0.01 * (xx + yy), complex(int(x), int(y)) + guesses[n] - places[n]
        for _ in range(_MOST_STEPS):
            if not _fits(after, start + offsets[n]):
                break
            _read_between(after, start + offsets[n], target)
            gain = np.float32(math.sqrt(energy / (dot(target, target) + _LEAST_ENERGY)))
            for i in range(len(target)):
                target[i] = template[i] - gain * target[i]
            x, y = dot(across, target), dot(down, target)
            step = solve_2x2(xx + damping, xy, yy + damping, x, y)
            offsets[n] += step * min(1, _LONGEST_STEP / math.sqrt(square(step) + 1e-12))
            change[n] = min(max(dot(target, target) - x * step.real - y * step.imag, 0) / energy, 1)
            weight = 1 / (energy * (change[n] + LEAST_CHANGE))
            precision[n, 0], precision[n, 1], precision[n, 2] = weight * xx, weight * xy, weight * yy
            if square(step) < _CONVERGED**2:
                break
    return offsets, precision, change


@kernel
def solve_2x2(xx: float, xy: float, yy: float, x: float, y: float) -> complex:
    """A symmetric matrix's inverse, times a vector."""
    return complex(yy * x - xy * y, xx * y - xy * x) * (1 / (xx * yy - xy * xy))


@kernel
def _fits(image: Floats, corner: complex) -> bool:
    """Whether a window and a pixel around it lie in `image`. False for NaN."""
    return 1 <= corner.real < image.shape[1] - _SIDE and 1 <= corner.imag < image.shape[0] - _SIDE


@kernel
def _read_template(
    image: Floats, left: int, top: int, template: Floats, across: Floats, down: Floats
) -> None:
    """A window at whole pixels and its gradients, each less its mean."""
    for row in range(_SIDE):
        for column in range(_SIDE):
            i, y, x = row * _SIDE + column, top + row, left + column
            template[i] = _pixel(image, y, x)
            across[i] = np.float32(0.5) * (_pixel(image, y, x + 1) - _pixel(image, y, x - 1))
            down[i] = np.float32(0.5) * (_pixel(image, y + 1, x) - _pixel(image, y - 1, x))
    _centre(template)
    _centre(across)
    _centre(down)


@kernel
def _read_between(image: Floats, corner: complex, window: Floats) -> None:
    """A window at any place, bilinearly, less its mean."""
    left, top = int(corner.real), int(corner.imag)
    right, lower = np.float32(corner.real - left), np.float32(corner.imag - top)
    for row in range(_SIDE):
        for column in range(_SIDE):
            y, x = top + row, left + column
            above = _pixel(image, y, x) + right * (_pixel(image, y, x + 1) - _pixel(image, y, x))
            below = _pixel(image, y + 1, x) + right * (_pixel(image, y + 1, x + 1) - _pixel(image, y + 1, x))
            window[row * _SIDE + column] = above + lower * (below - above)
    _centre(window)


@kernel
def _pixel(image: Floats, y: int, x: int) -> np.float32:
    """Unsigned indices spare the test for negative ones, which would keep the loops from being vectorised."""
    return image[np.uintp(y), np.uintp(x)]


@kernel
def _centre(window: Floats) -> None:
    total = np.float32(0)
    for i in range(len(window)):
        total += window[i]
    for i in range(len(window)):
        window[i] -= total * np.float32(1 / _AREA)
