"""The stages that each descriptor and method train."""

from typing import NamedTuple

from facefit.cascade import esr, pocr, sdm
from facefit.cascade.trials import Method
from facefit.descriptors.base import Descriptor
from facefit.descriptors.pixels import PlainPixels
from facefit.descriptors.sift import Sift
from facefit.io.model_file import load_model

METHODS: dict[str, Method] = {"pocr": pocr.learn_steps, "sdm": sdm.learn_steps, "esr": esr.learn_steps}
DESCRIPTORS = ("learned", "sift", "pixels")


class Recipe(NamedTuple):
    """stages: each one's descriptor, and how many shape parameters each of its steps moves.

    n_trials: how many varied copies of the faces to train on, each from `n_starts` shapes.
    n_passes: see `Cascade`.
    """

    method: Method
    stages: tuple[tuple[Descriptor, tuple[int, ...]], ...]
    n_trials: int
    n_starts: int
    n_passes: int = 1


def choose_recipe(method: str, descriptor: str) -> Recipe:
    learn = METHODS[method]
    if descriptor == "learned":
        network = load_model("default").cascade.stages[0].descriptor
        return Recipe(learn, ((network, (48, 64)),), n_trials=7600, n_starts=2, n_passes=3)
    if descriptor == "sift":
        coarse, middle, fine = Sift(48, 28, 3, 2.0), Sift(72, 48, 3, 2.0), Sift(112, 80, 3, 2.5)
        return Recipe(learn, ((coarse, (10, 16)), (middle, (28,)), (fine, (44, 50))), 7600, 3)
    patches = PlainPixels(56, 32, 7, 1.5), PlainPixels(76, 52, 7, 1.5), PlainPixels(96, 68, 7, 1.5)
    if method == "esr":
        return Recipe(
            learn, tuple(zip(patches, ((10, 16, 24), (30, 30, 36), (40,) * 4), strict=True)), 7600, 5
        )
    return Recipe(learn, tuple(zip(patches, ((10, 16), (24, 32), (40, 40)), strict=True)), 7600, 3)
