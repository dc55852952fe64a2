"""The worst cases, cropped from their pictures and drawn."""

import base64
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, to_points
from facefit.evaluation.matching import box_around
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import encode_photo
from facefit.io.labels import Label
from facefit.io.labels.pictures import with_frames
from facefit.results.crops import crop_to_picture, cut_crop

_SIDE = 300
_ZOOM_OUT = 1.5  # A crop's side, over the face's.


class Crop(NamedTuple):
    """A face as a JPEG's data URL, and the similarity from its picture's pixels to the JPEG's."""

    url: str
    to_crop: Similarity


def worst_cases(labels: Sequence[Label], errors: Floats, n_fits: int, n_misses: int) -> list[int]:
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
    return {label: _crop(frame.rgb(), label) for _, frame, here in with_frames(labels) for label in here}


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
    return f'<svg viewBox="0 0 {_SIDE} {_SIDE}" aria-hidden="true"><image href="{crop.url}"/>{marks}</svg>'


def _crop(rgb: Pixels, label: Label) -> Crop:
    x0, y0, x1, y1 = box_around(label.points)
    side, centre = _ZOOM_OUT * max(x1 - x0, y1 - y0), complex(x0 + x1, y0 + y1) / 2
    cut = Similarity(side / _SIDE, centre)
    jpeg = encode_photo(cut_crop(rgb, cut, _SIDE, _SIDE), ".jpg", cv2.IMWRITE_JPEG_QUALITY, 82)
    to_crop = crop_to_picture(cut, _SIDE, _SIDE).inverse()
    return Crop("data:image/jpeg;base64," + base64.b64encode(jpeg).decode(), to_crop)
