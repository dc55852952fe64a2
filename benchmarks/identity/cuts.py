"""Changes of shot that are hard to see."""

from itertools import pairwise

import cv2
import numpy as np

from benchmarks.identity import stills
from benchmarks.identity.footage import as_frames, tracked
from benchmarks.identity.trials import RATE, pick

WIDTH, HEIGHT = 320, 240
N_FRAMES = 4  # Of each shot, in full light.


def faded(clips, rng):
    """One shot fades to black in 0.1 to 0.5 s, and the next fades in. Half have black frames between."""
    n = int(rng.integers(3, 13))
    before, after = _two_shots(clips, rng, N_FRAMES + n, (WIDTH, HEIGHT))
    gains = np.minimum(np.arange(1, N_FRAMES + n + 1) / (n + 1), 1)
    black = [np.zeros((HEIGHT, WIDTH), np.uint8)] * int(rng.choice([0, 0, 1, 4]))
    fading = [cv2.convertScaleAbs(grey, alpha=gain) for grey, gain in zip(before, gains[::-1], strict=True)]
    rising = [cv2.convertScaleAbs(grey, alpha=gain) for grey, gain in zip(after, gains, strict=True)]
    return fading + black + rising


def bordered(clips, rng):
    """A cut in a window, of a quarter to three quarters of the frame, inside a still pattern."""
    width, height = (round(side * rng.uniform(0.5, 0.87)) for side in (WIDTH, HEIGHT))
    left, top = rng.integers(WIDTH - width), rng.integers(HEIGHT - height)
    pattern = rng.integers(0, 256, (rng.integers(2, 60),) * 2, np.uint8)
    frames = []
    for shot in _two_shots(clips, rng, N_FRAMES, (width, height)):
        for grey in shot:
            frames.append(cv2.resize(pattern, (WIDTH, HEIGHT)))
            frames[-1][top : top + height, left : left + width] = grey
    return frames


def counted(make, clips, count):
    """For each of `count` trials, whether exactly one cut is counted."""
    rng = np.random.default_rng(0)
    return [tracked(as_frames(make(clips, rng), RATE))[-1].shot == 1 for _ in range(count)]


def counted_between(photos):
    return [later.shot == earlier.shot + 1 for earlier, later in pairwise(stills.show(photos))]


def _two_shots(clips, rng, n_frames, size):
    return [
        [cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in clip.greys[n : n + n_frames]]
        for clip, n in pick(clips, rng, (0, n_frames), (0, n_frames))
    ]
