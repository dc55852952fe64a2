"""The stages that each descriptor and method train."""

from dataclasses import replace
from typing import NamedTuple

from facefit.descriptors.base import Descriptor
from facefit.descriptors.pixels import PlainPixels
from facefit.descriptors.sift import Sift
from facefit.model import load_model
from facefit.training import esr, pocr, sdm
from facefit.training.samples import Method

METHODS: dict[str, Method] = {"pocr": pocr.learn_steps, "sdm": sdm.learn_steps, "esr": esr.learn_steps}
DESCRIPTORS = ("learned", "sift", "pixels")

# Each stage's descriptor, and how many shape parameters each of its steps moves.
Stages = tuple[tuple[Descriptor, tuple[int, ...]], ...]

_PATCHES: Stages = (
    (PlainPixels(36, 18, 5, 1.5), (8, 14, 20)),
    (PlainPixels(60, 38, 7, 1.5), (24, 32)),
    (PlainPixels(92, 68, 7, 1.5), (44, 50)),
)
_FERNS: Stages = (
    (PlainPixels(44, 24, 5, 2.0), (10, 16, 24)),
    (PlainPixels(76, 50, 5, 2.0), (30, 30, 36)),
    (PlainPixels(100, 76, 7, 2.0), (40, 40, 40, 40)),
)


class Schedule(NamedTuple):
    """n_samples: how many varied copies of the faces to train on, each from `n_starts` shapes.

    n_passes, settled: see `Stage`.
    """

    method: Method
    stages: Stages
    n_samples: int = 10_000
    n_starts: int = 3
    n_passes: int = 2
    settled: float = 0.08


def choose_schedule(method: str, descriptor: str, n_points: int, zoom: float) -> Schedule:
    """zoom: see `Placement`. The learned descriptor knows faces at one size only, so it takes none."""
    if descriptor == "learned":
        network = load_model("default").cascade.stages[0].descriptor
        return Schedule(
            METHODS[method], ((network, (24, 48, 80)),), 5500, n_starts=2, n_passes=3, settled=0.1
        )
    stages = _sift_stages(n_points) if descriptor == "sift" else _FERNS if method == "esr" else _PATCHES
    zoomed = tuple((replace(one, face=max(one.face / zoom, 1)), sizes) for one, sizes in stages)
    return Schedule(METHODS[method], zoomed)


def _sift_stages(n_points: int) -> Stages:
    """Crops and weights take most of a fit's time, so there are two stages, and many points get few cells."""
    grid = 4 if n_points <= 20 else 3 if n_points <= 40 else 2
    return (Sift(20 + 4 * grid, 18, grid, 2.0), (8, 14, 22)), (Sift(84 + 6 * grid, 82, grid, 3.0), (28, 52))
