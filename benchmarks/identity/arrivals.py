"""How soon `Tracker.update` reports a face that comes into a real clip, beside the one that it follows."""

from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

import facefit
from benchmarks.identity.trials import BUST, FACE, RATE, SIDE, pick

WIDTH, HEIGHT = 640, 480
SIZES = 40, 70, 120  # Of the newcomer's face.
SPEEDS = 1.5, 5  # It slides in at between this many face sizes a second.
BEFORE, LONGEST = 40, 3 * RATE  # In frames: the most before it comes, and how long it is waited for.


class Arrival(NamedTuple):
    """The newcomer's face lies at `centres` in the `host`'s frames. From `first` on, all of it shows."""

    host: list
    bust: list
    size: int
    centres: list
    first: int

    @classmethod
    def of(cls, clips, size, slides, rng):
        """One that comes in from the side if it `slides`, and otherwise appears at once."""
        while True:
            (host, i), (guest, j) = pick(clips, rng, (BEFORE, LONGEST), (0, RATE))
            height, width = host.greys[0].shape
            x0, y0, x1, y1 = host.aligned[i].boxes[0] * ((WIDTH / width, HEIGHT / height) * 2)
            x, y = rng.uniform(size, WIDTH - size), rng.uniform(size, HEIGHT - size)
            if slides:
                x = rng.choice([size, WIDTH - size])
            if not (x0 - size < x < x1 + size and y0 - size < y < y1 + size):
                break
        n, speed = int(rng.integers(BEFORE - RATE, BEFORE)), rng.uniform(*SPEEDS) * size / RATE
        steps = np.arange(n + LONGEST) - n
        # It stops half a face further in than where it first shows whole.
        away = np.maximum(size / 2 - speed * steps, 0) if slides else np.where(steps < 0, 2 * WIDTH, 0)
        centres = x + np.sign(x - WIDTH / 2) * away + 1j * y
        bust = guest.tile(j, range(j, j + RATE), SIDE, FACE)
        return cls(host.greys[i - n : i + LONGEST], bust + bust[::-1], size, centres.tolist(), n)

    def frames(self):
        for n, (grey, centre) in enumerate(zip(self.host, self.centres, strict=True)):
            scale, corner = self.size / FACE, centre - (1 + 1j) * self.size * SIDE / FACE / 2
            place = np.array([[scale, 0, corner.real], [0, scale, corner.imag]])
            tile, mask = (
                cv2.warpAffine(part, place, (WIDTH, HEIGHT)) for part in (self.bust[n % len(self.bust)], BUST)
            )
            yield cv2.copyTo(tile, mask, cv2.resize(grey, (WIDTH, HEIGHT)))

    def delay(self):
        """In seconds. A face that is never reported counts as `LONGEST`."""
        tracker = facefit.Tracker()
        results = (tracker.update(frame, n / RATE) for n, frame in enumerate(self.frames()))
        for n, (faces, centre) in enumerate(
            islice(zip(results, self.centres, strict=True), self.first, None)
        ):
            middles = (faces.boxes[:, :2] + faces.boxes[:, 2:]).dot((0.5, 0.5j))
            if (np.abs(middles - centre) < self.size / 2).any():
                return n / RATE
        return LONGEST / RATE


def delays(clips, size, count):
    """Of `count` arrivals, every other of which slides in."""
    rng = np.random.default_rng(0)
    return np.array([Arrival.of(clips, size, n % 2, rng).delay() for n in range(count)])
