"""Where other models expect a face to lie in their input. `crops.py` says what a cut is."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from facefit.arrays import Points, to_points
from facefit.errors import FacefitError
from facefit.geometry.scheme import IBUG_68, Scheme
from facefit.geometry.similarity import Similarity

# A name, or places in the crop: for each point, for some by their numbers, or for ArcFace's five.
TemplateLike = str | Mapping[int, ArrayLike] | ArrayLike

# InsightFace's places in a crop of 112 pixels.
_ARCFACE = to_points(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)
# The base of the nose and the eyes' corners, and their places in the mean face of Lip Reading in the Wild.
STABLE_POINTS = [33, 36, 39, 42, 45]
_LIP_READING = to_points([(128.87, 137.3), (92.52, 94.37), (112.77, 94.94), (145.53, 94.53), (166.68, 93.57)])


class Template(NamedTuple):
    """cut: takes the points and the crop's width + i height. With none, the whole face fills the crop.

    size, padding: those that are usual with it.
    """

    cut: Callable[[Points, complex], Similarity] | None
    size: int = 112
    padding: str = "black"


def _five(points: Points) -> Points:
    """The eyes' centres, the tip of the nose and the mouth's corners."""
    return np.concatenate([points[36:48].reshape(2, 6).mean(axis=1), points[[30, 48, 54]]])


def _onto(places: Points, points: Points, size: complex) -> Similarity:
    """The cut in which `points` lie nearest to `places`."""
    return Similarity.between(points, places - (size - 1 - 1j) / 2).inverse()


def _arcface(points: Points, size: complex) -> Similarity:
    side = size.real
    wide = side % 112 and not side % 128  # InsightFace adds room around the face for these.
    return _onto((_ARCFACE + 8) * side / 128 if wide else _ARCFACE * side / 112, _five(points), size)


def _ffhq(points: Points, size: complex) -> Similarity:
    """The square of NVIDIA's Flickr-Faces-HQ, which StyleGAN and the models built on it know."""
    right, left, _, *corners = _five(points).tolist()
    eyes, across = (right + left) / 2, left - right
    down = sum(corners) / 2 - eyes
    side, axis = 2 * max(2 * abs(across), 1.8 * abs(down)), across - 1j * down
    return Similarity(axis / abs(axis) * side / size.real, eyes + 0.1 * down)


def _mouth(points: Points, size: complex) -> Similarity:
    """96 pixels of the mean face, around the lips' centre. The lips play no part in its size or roll."""
    turn = Similarity.between(points[STABLE_POINTS], _LIP_READING).turn
    return Similarity(96 / size.real / turn, complex(points[48:].mean()))


TEMPLATES = {
    "arcface": Template(_arcface),
    "ffhq": Template(_ffhq, 1024, "blur"),
    "mouth": Template(_mouth, 96),
}


def choose_template(template: TemplateLike, scheme: Scheme) -> Template:
    is_300w = scheme.name == IBUG_68.name
    if isinstance(template, str):
        if template not in TEMPLATES:
            raise FacefitError(f"there is no template {template!r}: choose from {', '.join(TEMPLATES)}")
        if not is_300w:
            raise FacefitError(f"the template {template} needs 300-W's 68 points, and this model has others")
        return TEMPLATES[template]
    places = _places(template, scheme.n_points)
    five, known = is_300w and len(places) == 5, np.isfinite(places)
    if not (five or len(places) == scheme.n_points):
        expected = f"({scheme.n_points}, 2)" + " or (5, 2)" * is_300w
        raise FacefitError(f"a template must have shape {expected}, not ({len(places)}, 2)")
    if not (known.any() and np.abs(places[known] - places[known][0]).max() > 1.5):
        raise FacefitError("a template needs two places or more that lie apart, in the crop's pixels")
    return Template(
        lambda points, size: _onto(places[known], (_five(points) if five else points)[known], size)
    )


def _places(template: TemplateLike, n_points: int) -> Points:
    """(n,), with NaN for the points that are left out."""
    try:
        if isinstance(template, Mapping):
            pairs = np.full((n_points, 2), np.nan)
            pairs[list(template)] = list(template.values())
        else:
            pairs = np.array(template, float)
        return to_points(pairs.reshape(len(pairs), 2))
    except (TypeError, ValueError, IndexError) as error:
        raise FacefitError(
            f"a template must be a name, an array of x, y, or a dict from points 0 to {n_points - 1} to x, y"
        ) from error
