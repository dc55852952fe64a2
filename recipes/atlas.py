"""All training photos in one tensor, so that a whole batch is cut in one call on the GPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facefit.arrays import Pixels

_WIDTH, _N_LEVELS = 16384, 4
_ALIGN = 2 ** (_N_LEVELS - 1)


def read_photos(paths: Sequence[Path]) -> list[Pixels]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda path: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), paths))


class Atlas:
    """Grey photos packed in rows, with halved copies beneath for cuts that shrink them."""

    def __init__(self, photos: Sequence[Pixels]) -> None:
        sizes = np.array([photo.shape[::-1] for photo in photos])
        slots = -(-sizes // _ALIGN) * _ALIGN
        corners = np.zeros_like(sizes)
        x = y = bottom = 0
        for i in np.argsort(-slots[:, 1]):
            if x + slots[i, 0] > _WIDTH:
                x, y = 0, bottom
            corners[i] = x, y
            x, bottom = x + slots[i, 0], max(bottom, y + slots[i, 1])
        sheet = np.zeros((bottom, _WIDTH), np.uint8)
        for photo, (x, y), (width, height) in zip(photos, corners, slots, strict=True):
            padding = (0, height - photo.shape[0], 0, width - photo.shape[1])
            sheet[y : y + height, x : x + width] = cv2.copyMakeBorder(photo, *padding, cv2.BORDER_REPLICATE)

        level = torch.as_tensor(sheet).float()[None, None] / 255
        self.pixels = torch.zeros(1, 1, bottom * 3 // 2, _WIDTH)
        origins = [(0, 0), *((_WIDTH - (_WIDTH >> k), bottom) for k in range(_N_LEVELS - 1))]
        for x, y in origins:
            self.pixels[..., y : y + level.shape[2], x : x + level.shape[3]] = level
            level = functional.avg_pool2d(level, 2) if level.shape[2] > 1 else level
        self.origins = torch.tensor(origins).float()
        self.corners, self.sizes = torch.as_tensor(corners).float(), torch.as_tensor(sizes).float()
        self.extent = torch.tensor([_WIDTH, bottom * 3 // 2]).float()

    def sample(self, photos: Tensor, places: Tensor, step: Tensor) -> Tensor:
        """Read photos (n,) at places (n, h, w, 2), in pixels -> (n, 1, h, w) from 0 to 1. Edges repeat.

        step: (n,), the distance between places. As at run time, a step over 2 reads a halved copy.
        """
        level = torch.log2(step).floor().clamp(0, _N_LEVELS - 1)
        shrink = torch.exp2(-level)[:, None]
        low, high = 0.5 / shrink - 0.5, self.sizes[photos] - 0.5 - 0.5 / shrink
        inside = torch.clamp(places, low.expand_as(high)[:, None, None], high[:, None, None])
        gain = 2 * shrink / self.extent
        offset = 2 * ((self.corners[photos] + 0.5) * shrink + self.origins[level.long()]) / self.extent - 1
        grid = torch.addcmul(offset[:, None, None], inside, gain[:, None, None])
        cut = functional.grid_sample(self.pixels, grid.flatten(0, 1)[None], align_corners=False)
        return cut.view(len(photos), 1, *places.shape[1:3])
