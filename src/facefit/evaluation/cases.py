"""The worst cases, cut out of their pictures and drawn."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, to_points
from facefit.evaluation.sources import box_around
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb
from facefit.io.labels import Label
from facefit.io.labels.pictures import by_source, with_frames

_SIDE = 300
_ROOM = 1.5  # A cut's side, over the face's.


class Cut(NamedTuple):
    """A face as a JPEG's data address, and the similarity from its picture's pixels to the JPEG's."""

    address: str
    place: Similarity


def worst(labels: Sequence[Label], errors: Floats, n_fits: int, n_misses: int) -> list[int]:
    """The indices of the worst fits, then of the first misses. No clip takes more than its share."""
    order = np.argsort(-errors, kind="stable")
    missed = np.isnan(errors[order])
    return [
        *_varied(labels, order[~missed].tolist(), n_fits),
        *_varied(labels, order[missed].tolist(), n_misses),
    ]


def _varied(labels: Sequence[Label], indices: list[int], n: int) -> list[int]:
    share = -(-n // len({label.source for label in labels}))
    taken: Counter[object] = Counter()
    chosen = []
    for index in indices:
        taken[labels[index].source] += 1
        if labels[index].frame is None or taken[labels[index].source] <= share:
            chosen.append(index)
    return chosen[:n]


def cut_out(labels: Sequence[Label]) -> dict[Label, Cut]:
    return {label: _cut(rgb, label) for rgb, here in _in_colour(labels) for label in here}


def draw_case(cut: Cut, truth: Floats, fitted: Floats) -> str:
    """SVG of the face with its true points, the fitted ones, and a line from each to the other."""
    true, fit = (cut.place(to_points(points)) + 0.5 + 0.5j for points in (truth, fitted))
    pairs = [(a, b) for a, b in zip(true, fit, strict=True) if np.isfinite(a - b)]
    paths = {
        "gap": "".join(f"M{a.real:.1f} {a.imag:.1f}L{b.real:.1f} {b.imag:.1f}" for a, b in pairs),
        "true": "".join(f"M{a.real:.1f} {a.imag:.1f}h0" for a in true[np.isfinite(true)]),
        "fit": "".join(f"M{b.real:.1f} {b.imag:.1f}h0" for b in fit[np.isfinite(fit)]),
    }
    marks = "".join(f'<path class="{kind}" d="{path}"/>' for kind, path in paths.items() if path)
    return f'<svg viewBox="0 0 {_SIDE} {_SIDE}"><image href="{cut.address}"/>{marks}</svg>'


def _in_colour(labels: Sequence[Label]) -> Iterator[tuple[Pixels, list[Label]]]:
    for source, frames in by_source(labels).items():
        if None in frames:
            yield read_rgb(source), frames[None]
        else:
            yield from ((frame.rgb(), here) for frame, here in with_frames(source, frames) if here)


def _cut(rgb: Pixels, label: Label) -> Cut:
    x0, y0, x1, y1 = box_around(label.points)
    scale = _SIDE / (_ROOM * max(x1 - x0, y1 - y0))
    place = Similarity(scale, (1 + 1j) * (_SIDE - 1) / 2 - scale * complex(x0 + x1, y0 + y1) / 2)
    fine = min(max(round(1 / scale), 1), 4)  # A large face is cut larger, then averaged down.
    finer = Similarity(fine, (1 + 1j) * (fine - 1) / 2).after(place)
    large = cv2.warpAffine(rgb, finer.matrix(), (_SIDE * fine,) * 2, borderValue=(32, 32, 32))
    bgr = cv2.cvtColor(cv2.resize(large, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 82))[1]
    return Cut("data:image/jpeg;base64," + base64.b64encode(jpeg.data).decode(), place)
