"""HDR pictures tone-mapped for an ordinary screen. The curves are those of ITU-R BT.2100."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from facefit.arrays import Pixels

PQ, HLG = 16, 18  # Transfer characteristics, as ITU-T H.273 numbers them.

_WHITE, _HLG_PEAK = 203, 1000  # In cd/m²: diffuse white (BT.2408), and the reference HLG display's peak.
_KNEE = 0.6  # Light above this share of white is compressed, so that highlights keep their detail.
_STEPS = 8192  # Of the output table, from black to white. It runs on to 8 times white.
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def tone_map(rgb: Pixels, transfer: int) -> Pixels:
    """(height, width, 3) BT.2020 pixels with the PQ or HLG curve -> BT.709 pixels."""
    light: Any = cv2.LUT(rgb, _to_light(transfer))
    if transfer == HLG:  # From the scene's light to the display's, with a system gamma of 1.2.
        gain = cv2.pow(cv2.transform(light, _LUMINANCE), 0.2)
        light = cv2.multiply(light, cv2.merge([gain] * 3), scale=_HLG_PEAK)
    steps: Any = cv2.transform(light, _BT2020_TO_BT709 * _STEPS / _WHITE)
    return _to_pixels()[steps.clip(0, 65535, out=steps).astype(np.uint16)]


@cache
def _to_light(transfer: int) -> Any:
    """For each byte: PQ's light in cd/m², or HLG's scene light from 0 to 1."""
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright)
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


@cache
def _to_pixels() -> Any:
    """For each step of light, the byte that shows it on a BT.1886 display."""
    light = np.arange(65536) / _STEPS
    excess = np.maximum(light - _KNEE, 0)
    shown = np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return np.rint(255 * shown ** (1 / 2.4)).astype(np.uint8)
