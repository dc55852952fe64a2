"""Which labels training keeps back, to measure its error on."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_ONE_IN = 16


def held_out(path: Path) -> bool:
    """Whether a photo is kept back. Its name alone decides, so adding photos moves no other one.

    Names such as 1234_1 and 1234_2, the usual ones for two faces of one photo, stay together.
    """
    number = path.stem.split("_")[0]
    name = number if number.isdigit() else path.stem
    return zlib.crc32(name.encode(errors="replace")) % _ONE_IN == 0


def choose_held_out(sources: Sequence[Path]) -> NDArray[np.bool_]:
    """Mark the labels to keep back, given each one's photo or clip.

    Where the names split badly, as those of clips do, the last labels are kept back.
    """
    chosen = np.array([held_out(source) for source in sources])
    if 0 < chosen.mean() <= 2 / _ONE_IN:
        return chosen
    return np.arange(len(sources)) >= len(sources) - max(len(sources) // _ONE_IN, 1)
