"""The shared training loop."""

import pytest

torch = pytest.importorskip("torch")

from recipes import loop  # noqa: E402
from recipes.layers import Eager  # noqa: E402
from recipes.networks import Network, Widths  # noqa: E402


def trained(checkpoint, *length):
    """A tiny network that learns each block's brightness, and its loss at each step."""
    options = loop.arguments("", with_data=False).parse_args(["--rate", "0.03", *length])
    network, history = Network(Widths(((8, 8),), linear=1)), []

    def losses(_):
        levels = torch.rand(8, 4, 4)
        pixels = 255 * levels.repeat_interleave(4, 1).repeat_interleave(4, 2)
        loss = (network.flow(Eager(), pixels)["cells"][..., 0] - levels).square().mean()
        history.append(loss.item())
        return loss[None]

    loop.train(network, losses, str, checkpoint, options)
    return history


def test_a_run_learns_and_a_longer_one_goes_on_from_it(tmp_path):
    first = trained(tmp_path / "run.pt", "--steps", "150")
    more = trained(tmp_path / "run.pt", "--steps", "160")
    assert (len(first), len(more)) == (150, 10)
    assert max(first[-1], more[0]) < 0.05 * first[0]


def test_a_run_by_the_clock_counts_the_seconds_of_its_checkpoint(tmp_path):
    assert trained(tmp_path / "run.pt", "--seconds", "0.05")
    assert not trained(tmp_path / "run.pt", "--seconds", "0.05")
