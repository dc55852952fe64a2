"""The learned descriptor: a small convolutional network, trained by `recipes/`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels
from facefit.descriptors.base import Descriptor, check_crop
from facefit.geometry.similarity import Similarity
from facefit.network import Network
from facefit.picture import Picture

# The network sees the middle half of the crop at this mean and spread. The floor keeps a flat crop flat.
MEAN, SPREAD, SPREAD_FLOOR = 120.0, 36.0, 2.0


@dataclass(frozen=True, eq=False)
class Learned(Descriptor):
    """Its summary holds the network's first guess of the shape, and its evidence for confidence.

    batched: the network takes several crops, one below the other.
    """

    network: Network
    batched: bool = False

    def cut(self, picture: Picture, frame: Similarity, mirrored: bool = False) -> Pixels:
        return standardise(super().cut(picture, frame, mirrored))

    def describe(self, crop: Pixels) -> tuple[Floats, Floats]:
        outputs = self.network(crop)
        return outputs["map"], outputs["summary"]

    def describe_all(self, crops: Sequence[Pixels]) -> Iterable[tuple[Floats, Floats]]:
        if len(crops) == 1 or not self.batched:
            return super().describe_all(crops)
        maps, summaries = self.describe(np.concatenate(crops))
        cells, n = len(maps) // len(crops), len(summaries) // len(crops)
        return [
            (maps[i * cells : (i + 1) * cells], summaries[i * n : (i + 1) * n]) for i in range(len(crops))
        ]


@dataclass(frozen=True, eq=False)
class Encoder:
    """A network that gives only a summary of a face. side, face: as for a `Descriptor`."""

    side: int
    face: float
    network: Network

    def __post_init__(self) -> None:
        check_crop(self.side, self.face)

    def __call__(self, picture: Picture, frame: Similarity) -> Floats:
        return self.network(standardise(picture.crop(frame, self.side, self.face)))["summary"]


def standardise(crop: Pixels) -> Pixels:
    """Bring the face to a fixed brightness and contrast."""
    margin = len(crop) // 4
    mean, spread = cv2.meanStdDev(crop[margin:-margin, margin:-margin])
    gain = SPREAD / (spread.item() + SPREAD_FLOOR)
    return cv2.addWeighted(crop, gain, crop, 0, MEAN - gain * mean.item())  # type: ignore[return-value]
