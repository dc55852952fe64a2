"""The plainest descriptor: patches of grey values."""

from dataclasses import dataclass

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points
from facefit.descriptors.base import Descriptor, no_summaries
from facefit.descriptors.learned import SPREAD, standardise

# Added to a patch's spread, in units of the whole face's, so that noise in a flat patch is not blown up.
_FLOOR = 0.2


@dataclass(frozen=True, eq=False)
class PlainPixels(Descriptor):
    """The map is the crop, smoothed, with the face's contrast as its unit. Patches are standardised."""

    def describe(self, crops: Pixels) -> tuple[Floats, Floats]:
        maps = standardise(crops) * np.float32(1 / SPREAD)
        for dense in maps:
            cv2.GaussianBlur(dense, (3, 3), 0, dst=dense)
        return maps[..., None], no_summaries(len(crops))

    def sample(self, maps: Floats, shapes: Points) -> Floats:
        features = super().sample(maps, shapes)
        features -= features.mean(axis=1, keepdims=True)
        return features / (np.sqrt(np.vecdot(features, features) / features.shape[1])[:, None] + _FLOOR)
