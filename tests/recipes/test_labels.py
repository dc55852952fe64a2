"""How the teachers' points become labels."""

import numpy as np
import pytest

import facefit
from facefit.arrays import to_points
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

pytest.importorskip("torch")

from recipes import gather, ghost, label, teachers

MODEL = facefit.load_model("default")
MEAN = MODEL.cascade.mean
HEAD = next(head for head in MODEL.heads if head.measure == "3d").mean


def shares(fit, move, turn=0.0):
    """GhostOne's in each point, if it lies `move` from the fit."""
    points, _ = label.blend(fit[None], fit[None] + move, np.array([turn]), HEAD)
    return ((points[0] - fit) / move).real


def test_ghostone_counts_unless_it_has_lost_the_face():
    assert (shares(MEAN, 0.01) > 0.25).all()
    assert shares(MEAN, 0.2) == pytest.approx(0, abs=1e-4)


def test_ghostone_neither_opens_a_shut_eye_nor_moves_a_hidden_one():
    winking = MEAN.copy()
    winking[[37, 38]] = winking[[41, 40]]
    for found in (shares(winking, 0.01), shares(MEAN, 0.01, turn=85)):
        assert found[36:42] == pytest.approx(0, abs=0.01) and (found[42:48] > 0.1).all()


def test_the_map_from_ghostones_points_finds_a_planted_one():
    rng = np.random.default_rng(0)
    points = MEAN + to_points(rng.normal(0, 0.01, (400, 68, 2)))
    both, order = teachers.both_ways(points), rng.permutation(68)
    others = both[..., :30] + 0.02 + to_points(rng.normal(0, 0.01, (400, 2, 30, 2)))
    table = {"points": points, "ghost": np.concatenate([others, both[..., order]], 2)}
    weights = teachers.learn_ghost_map(table | {"trains": np.arange(400) < 300})
    assert np.abs(teachers.ghost_points(table, weights) - points)[300:].mean() < 0.001


@pytest.mark.parametrize("size", [90, 400])
def test_ghostones_crop_shows_its_square(size):
    rows, columns = np.indices((800, 800))
    photo = np.dstack([columns // 4, rows // 4, rows * 0]).astype(np.uint8)
    square = Similarity(size * np.exp(0.5j), 400 + 390j)
    line = (np.arange(112) + 0.5) / 112 - 0.5
    seen = to_points(4.0 * ghost.cut(photo, square)[..., :2] + 1.5)
    assert abs((seen - square(line + 1j * line[:, None])).mean()) < 0.3


def test_an_averaged_fit_has_the_packages_points_and_irises(astronaut):
    (face,) = facefit.align(astronaut)
    transform = Similarity.between(MEAN, to_points(face.points))
    fit = gather.averaged_fit(MODEL, Picture(astronaut), transform).fit
    assert np.abs(fit[:68] - to_points(face.points)).mean() < 0.015 * transform.size
    left_edges, right_edges = fit[68::2], fit[69::2]
    assert np.abs((left_edges + right_edges) / 2 - to_points(face.irises[:, :2])).max() < 1
    assert ((right_edges - left_edges).real > 0).all()
