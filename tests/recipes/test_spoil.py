"""The batched cuts are the package's, and spoiling moves nothing."""

import numpy as np
import pytest

from facefit.descriptors.learned import standardise
from facefit.geometry.similarity import Similarity
from facefit.picture import Picture

torch = pytest.importorskip("torch")

from recipes import spoil  # noqa: E402

CPU = torch.device("cpu")


def each(value):
    return torch.tensor(value).view(-1, 1, 1)


@pytest.mark.parametrize("turn", [0.7 + 0.2j, -1.5j, 3.0])
@pytest.mark.parametrize("centre", [220 + 120j, 10 + 500j])
def test_a_cut_is_the_packages(turn, centre, astronaut):
    grey = np.ascontiguousarray(astronaut[..., 1])
    photos = spoil.Photos([grey[:9, :30], grey], CPU, n_levels=3)
    places = centre + each(turn) * spoil.lattice(64, CPU)
    cut = photos.sample(torch.tensor([1]), places, each(abs(turn)))
    expected = Picture(grey).crop(Similarity(turn, centre), 64, 1)
    assert np.abs(cut[0].numpy() - expected).mean() < 0.6


def test_standardising_is_the_packages(astronaut):
    crop = np.ascontiguousarray(astronaut[80:176, 170:266, 1])
    assert (
        np.abs(
            spoil.standardise(torch.tensor(crop).float()[None])[0].numpy() - standardise(crop[None].copy())[0]
        ).max()
        <= 1
    )


def test_blur_and_low_resolution_leave_a_spot_in_its_place():
    torch.manual_seed(0)
    places, dice, spot = spoil.lattice(64, CPU), spoil.Dice(200, CPU), 9 - 5j
    crops = (200 * (-((places - spot).abs() ** 2) / 30).exp()).expand(dice.n, -1, -1)
    spoiled = spoil.record(spoil.blur(crops, dice.uniform(0, 3)), dice.uniform(1, 3)).mean(0)
    weights = (spoiled - 20).clamp(min=0)
    assert abs((weights * places).sum() / weights.sum() - spot) < 0.1
    assert spoiled.max() < 0.95 * crops.max()


def test_compression_loses_more_with_a_coarser_step(astronaut):
    crops = torch.tensor(astronaut[80:144, 190:254, 1]).float().expand(3, -1, -1)
    none, fine, coarse = (spoil.compress(crops, each([0.0, 4, 24])) - crops).abs().mean((1, 2))
    assert none < 0.02 < fine < coarse < 10


def test_a_cover_changes_only_what_its_mask_says():
    torch.manual_seed(0)
    dice = spoil.Dice(20, CPU)
    crops, patches, shown = torch.full((20, 32, 32), 100.0), 255 * torch.rand(20, 32, 32), dice.chance(0.5)
    covered, masks = spoil.cover(crops, patches, dice.in_square(8), each([6 + 4j]), shown)
    assert (covered[masks == 0] == 100).all()
    assert torch.equal(masks.amax((1, 2)) > 0.9, shown.flatten())
