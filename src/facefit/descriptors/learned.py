"""The learned descriptor: a small convolutional network, trained by `recipes/`."""

from dataclasses import dataclass

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.descriptors.base import Descriptor, check_crop
from facefit.geometry.transforms import Transforms
from facefit.network import Network
from facefit.picture import Picture

# The network sees the middle half of the crop at this mean and spread. The floor keeps a flat crop flat.
MEAN, SPREAD, SPREAD_FLOOR = 120.0, 36.0, 2.0
_BATCH_PIXELS = 80_000  # The layers of a larger batch would not fit in the processor's cache.


@dataclass(frozen=True, eq=False)
class Learned(Descriptor):
    """Its summary holds the network's first guess of the shape, and its evidence for confidence.

    batched: the network takes several crops, one below the other.
    """

    network: Network
    batched: bool = False

    def describe(self, crops: Pixels) -> tuple[Floats, Floats]:
        outputs = run_on_crops(self.network, standardise(crops), self.batched)
        maps = outputs["map"]
        cells, channels = maps.shape[-2:]
        return maps.reshape(len(crops), cells, cells, channels), outputs["summary"].reshape(len(crops), -1)


@dataclass(frozen=True, eq=False)
class Encoder:
    """A network that gives only a summary of a face. side, face: as for a `Descriptor`."""

    side: int
    face: float
    network: Network

    def __post_init__(self) -> None:
        check_crop(self.side, self.face)

    def __call__(self, picture: Picture, transforms: Transforms) -> Floats:
        """(n, 2) -> (n, size), for at least one face."""
        crops = standardise(picture.crops(transforms, self.side, self.face))
        return run_on_crops(self.network, crops, batched=True)["summary"].reshape(len(crops), -1)


def run_on_crops(network: Network, crops: Pixels, batched: bool) -> dict[str, Floats]:
    """The network's outputs for (n, side, side), joined along their first axes."""
    side = crops.shape[-1]
    size = max(_BATCH_PIXELS // side**2, 1) if batched else 1
    if len(crops) <= size:
        return network(crops.reshape(-1, side))
    batches = [network(crops[start : start + size].reshape(-1, side)) for start in range(0, len(crops), size)]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in network.outputs}


def standardise(crops: Pixels) -> Pixels:
    """Bring the face in each of (n, side, side) to a fixed brightness and contrast, in place."""
    middle = slice(crops.shape[-1] // 4, -(crops.shape[-1] // 4))
    for index in range(len(crops)):  # Iterating over an array is slower.
        crop = crops[index]
        mean, spread = cv2.meanStdDev(crop[middle, middle])
        gain = SPREAD / (spread.item() + SPREAD_FLOOR)
        cv2.addWeighted(crop, gain, crop, 0, MEAN - gain * mean.item(), crop)
    return crops
