"""The worst cases, cropped from their pictures and drawn."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, to_points
from facefit.evaluation.matching import box_around
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb
from facefit.io.labels import Label
from facefit.io.labels.pictures import by_source, with_frames

_SIDE = 300
_ZOOM_OUT = 1.5  # A crop's side, over the face's.


class Crop(NamedTuple):
    """A face as a JPEG's data URL, and the similarity from its picture's pixels to the JPEG's."""

    url: str
    to_crop: Similarity


def worst(labels: Sequence[Label], errors: Floats, n_fits: int, n_misses: int) -> list[int]:
    """The indices of the worst fits, then of the first misses. No clip takes more than its share."""
    order = np.argsort(-errors, kind="stable")
    missed = np.isnan(errors[order])
    return [
        *_spread_over_clips(labels, order[~missed].tolist(), n_fits),
        *_spread_over_clips(labels, order[missed].tolist(), n_misses),
    ]


def _spread_over_clips(labels: Sequence[Label], indices: list[int], n: int) -> list[int]:
    share = -(-n // len({label.source for label in labels}))
    taken: Counter[object] = Counter()
    chosen = []
    for index in indices:
        taken[labels[index].source] += 1
        if labels[index].frame is None or taken[labels[index].source] <= share:
            chosen.append(index)
    return chosen[:n]


def crop_faces(labels: Sequence[Label]) -> dict[Label, Crop]:
    return {label: _crop(rgb, label) for rgb, here in _in_colour(labels) for label in here}


def draw_case(crop: Crop, truth: Floats, fitted: Floats) -> str:
    """SVG of the face with its true points, the fitted ones, and a line from each to the other."""
    true, fit = (crop.to_crop(to_points(points)) + 0.5 + 0.5j for points in (truth, fitted))
    pairs = [(a, b) for a, b in zip(true, fit, strict=True) if np.isfinite(a - b)]
    paths = {
        "gap": "".join(f"M{a.real:.1f} {a.imag:.1f}L{b.real:.1f} {b.imag:.1f}" for a, b in pairs),
        "true": "".join(f"M{a.real:.1f} {a.imag:.1f}h0" for a in true[np.isfinite(true)]),
        "fit": "".join(f"M{b.real:.1f} {b.imag:.1f}h0" for b in fit[np.isfinite(fit)]),
    }
    marks = "".join(f'<path class="{kind}" d="{path}"/>' for kind, path in paths.items() if path)
    return f'<svg viewBox="0 0 {_SIDE} {_SIDE}"><image href="{crop.url}"/>{marks}</svg>'


def _in_colour(labels: Sequence[Label]) -> Iterator[tuple[Pixels, list[Label]]]:
    for source, frames in by_source(labels).items():
        if None in frames:
            yield read_rgb(source), frames[None]
        else:
            yield from ((frame.rgb(), here) for frame, here in with_frames(source, frames) if here)


def _crop(rgb: Pixels, label: Label) -> Crop:
    x0, y0, x1, y1 = box_around(label.points)
    scale = _SIDE / (_ZOOM_OUT * max(x1 - x0, y1 - y0))
    to_crop = Similarity(scale, (1 + 1j) * (_SIDE - 1) / 2 - scale * complex(x0 + x1, y0 + y1) / 2)
    factor = min(max(round(1 / scale), 1), 4)  # A large face is cropped larger, then averaged down.
    to_large = Similarity(factor, (1 + 1j) * (factor - 1) / 2).after(to_crop)
    large = cv2.warpAffine(rgb, to_large.matrix(), (_SIDE * factor,) * 2, borderValue=(32, 32, 32))
    bgr = cv2.cvtColor(cv2.resize(large, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, 82))[1]
    return Crop("data:image/jpeg;base64," + base64.b64encode(jpeg.data).decode(), to_crop)
