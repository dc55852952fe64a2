"""iBUG's .pts files, beside photos or in a 300-VW clip's `annot` folder. Their pixels count from 1."""

import re
from pathlib import Path

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.errors import FacefitError
from facefit.io.labels.label import Label, check_count, make_label
from facefit.io.labels.problems import Problems
from facefit.io.labels.sources import Sources, is_clip

_MAX_BYTES = 256 * limits.MAX_POINTS
_FRAME = re.compile(r"([0-9]{1,9})(_[0-9]+)?")  # A frame's further faces are 000001_2.pts and so on.
_HEADER = re.compile(r"(version|n_points)\s*:?\s*(\S{1,9})", re.IGNORECASE)


def read_pts(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    if path.stat().st_size > _MAX_BYTES:
        raise FacefitError(f"the file is too large for the limit of {limits.MAX_POINTS:,} points")
    points = parse_pts(path.read_text("utf-8-sig", "replace"))
    frame = _FRAME.fullmatch(path.stem) if path.parent.name.lower() == "annot" else None
    if frame and (clip := sources.clip_of(path.parent.parent)):
        return [make_label(clip, points, str(path), frame=int(frame[1]), first_pixel=1)]
    source = sources.namesake(path)
    if is_clip(source):
        raise FacefitError(f"labels for the clip {source} belong beside it, as annot/000001.pts and so on")
    return [make_label(source, points, str(path), first_pixel=1)]


def parse_pts(text: str) -> Floats:
    """(n_points, 2), as written. The header and the braces may be left out."""
    rows, stated = [], None
    for number, line in enumerate(text.splitlines(), 1):
        line = line.strip("{} \t\xa0")
        if header := _HEADER.fullmatch(line):
            stated = header[2] if header[1].lower() == "n_points" else stated
        elif line and not line.startswith("#"):
            rows.append(_parse_point(line, number))
    check_count(len(rows))
    if not rows:
        raise FacefitError("the file holds no points")
    if stated not in (None, str(len(rows))):
        raise FacefitError(f"the header says {stated} points, but {len(rows)} follow")
    return np.array(rows)


def _parse_point(line: str, number: int) -> tuple[float, float]:
    """Two numbers. A comma parts them, unless a blank or a semicolon does; then it is a decimal comma."""
    cells = re.split(r",?[\s;]+", line)
    try:
        x, y = line.split(",") if len(cells) == 1 else (cell.replace(",", ".") for cell in cells)
        return float(x), float(y)
    except ValueError:
        raise FacefitError(f"line {number} should be two numbers, x and y, not {line[:40]!r}") from None
