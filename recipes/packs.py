"""Compressed grey pictures and their labels in one file, which can be trained from without facefit."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np


def compress(grey: np.ndarray, quality: int) -> np.ndarray:
    """The bytes of a WebP picture. quality: from 1 to 100."""
    return cv2.imencode(".webp", grey, [cv2.IMWRITE_WEBP_QUALITY, quality])[1]


def write_pack(path: Path, pictures: Sequence[np.ndarray], **columns: Any) -> None:
    """pictures: each as `compress` gives it. columns: any arrays."""
    path.parent.mkdir(parents=True, exist_ok=True)
    ends = np.cumsum([len(picture) for picture in pictures])
    np.savez_compressed(path, pictures=np.concatenate(pictures), ends=ends, **columns)


def read_pack(path: Path) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """The grey pictures, and the columns."""
    columns = dict(np.load(path))
    pictures = np.split(columns.pop("pictures"), columns.pop("ends")[:-1])
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda picture: cv2.imdecode(picture, cv2.IMREAD_GRAYSCALE), pictures)), columns
