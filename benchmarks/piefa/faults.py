"""Faults of real footage, each drawn at random: `fault(rng, sceneries)` gives `spoil(grey, frame, time)`.

grey: the pixels, as floats. frame: the face's. time: in seconds since the fault began.
"""

import cv2
import numpy as np

from facefit.geometry.similarity import Similarity


def none(rng, sceneries):
    return lambda grey, frame, time: grey


def dim(rng, sceneries):
    """The light falls, at once or slowly and more on one side, and the sensor's noise stays."""
    gain, gamma, fall = np.exp(rng.uniform(-2.8, -1.5)), rng.uniform(0.9, 1.3), rng.choice([0.01, 0.3])
    slope, grain = rng.uniform(-0.4, 0.4), rng.uniform(2, 4)

    def spoil(grey, frame, time):
        side = np.tanh((np.arange(grey.shape[1]) - frame.shift.real) / frame.size)
        light = (gain * (1 + slope * side)) ** min(time / fall, 1)
        noise = rng.normal(4, grain * max(frame.size / 110, 0.8), grey.shape)
        return 255 * (grey / 255) ** gamma * light + noise

    return spoil


def blur(rng, sceneries):
    """A shaking camera, whose streak turns and stretches, or a lens out of focus."""
    length, angle, spin = rng.uniform(0.1, 0.22), rng.uniform(0, np.pi), rng.normal(0, 1)
    round_ = rng.random() < 0.3

    def spoil(grey, frame, time):
        reach = frame.size * length * (1 + 0.2 * np.sin(5 * time)) / 2
        line = np.arange(-int(reach) - 1, int(reach) + 2)
        places = (line + 1j * line[:, None]) * np.exp(1j * (angle + spin * time))
        along = np.clip(reach + 0.5 - abs(places.real), 0, 1) * np.clip(1 - abs(places.imag), 0, 1)
        spread = np.clip(0.6 * reach + 0.5 - abs(places), 0, 1) if round_ else along
        return cv2.filter2D(grey, -1, spread / spread.sum()) + rng.normal(0, 1, grey.shape)

    return spoil


def cover(rng, sceneries, growth=1):
    """A piece of a photo, with round or square corners and at times as plain as a hand, slides over."""
    texture = cv2.resize(sceneries[rng.integers(len(sceneries))], (128, 128)).astype(np.float32)
    contrast, power = rng.choice([0.3, 1, 1]), rng.choice([2, 6])
    width, height, turn = rng.uniform(0.25, 0.5), rng.uniform(0.18, 0.32), np.exp(1j * rng.uniform(0, np.pi))
    start, rest = (
        np.exp(2j * np.pi * rng.random()) * rng.uniform(0.2, 0.8),
        complex(*rng.normal(0.05, 0.15, 2)),
    )
    sway = 0.25 * np.exp(2j * np.pi * rng.random())
    x, y = np.meshgrid(*[np.linspace(-0.6, 0.6, 128)] * 2)
    mask = np.clip(15 * (1 - (abs(x / width) ** power + abs(y / height) ** power) ** (1 / power)), 0, 1)

    def spoil(grey, frame, time):
        centre = rest + (start - rest) * np.exp(-4 * time) + sway * np.sin(3 * time)
        place = frame.after(
            Similarity(growth * turn * 1.2 / 128, centre - growth * turn * (0.6 + 0.6j))
        ).matrix()
        skin = np.median(cv2.getRectSubPix(grey, (15, 15), (frame.shift.real, frame.shift.imag)))
        piece, share = (
            cv2.warpAffine(layer, place, grey.shape[::-1])
            for layer in (skin + contrast * (texture - skin), mask)
        )
        return grey + share * (piece - grey)

    return spoil


def gone(rng, sceneries):
    """The head is wholly hidden, before the same background."""
    return cover(rng, sceneries, growth=4)


FAULTS = {"clean": none, "dim": dim, "blur": blur, "cover": cover, "gone": gone}
