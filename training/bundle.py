"""Turn the trained networks into the package's `default.facefit` and `detector.onnx`."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor

from facefit.arrays import Floats, to_points
from facefit.cascade.fitting import Cascade, Stage
from facefit.cascade.judge import Judge
from facefit.cascade.steps import Guess, LinearStep
from facefit.descriptors.learned import Learned
from facefit.io.images import as_picture
from facefit.io.labels import read_labels
from facefit.learning.split import held_out
from facefit.model import Model
from facefit.network import Network
from facefit.shape.model import align_shapes
from facefit.shape.pose import learn_head
from facefit.shape.scheme import IBUG_68
from facefit.tracking.learning import learn_prior
from training import descriptor, export, loop
from training.crops import FACE, SIDE
from training.detector import Detector

MODELS = Path(__file__).parents[1] / "src/facefit/models"


def to_model(fitter: descriptor.Fitter) -> Model:
    """The same computation as `fitter`, on ONNX Runtime and NumPy."""

    def array(values: Tensor) -> Floats:
        return values.detach().numpy()

    def halved(values: Tensor) -> Floats:
        return array(values.half().float())  # The file then stores it at half the size.

    shape = fitter.shape_model()
    network = Network(export.descriptor_graph(fitter.descriptor, SIDE))
    guess = np.eye(descriptor.N_PARAMETERS, descriptor.N_SUMMARY, dtype=np.float32) * array(fitter.spread)[:, None]
    steps = map(fitter.step, range(descriptor.N_STEPS))
    stage = Stage(
        Learned(SIDE, FACE, descriptor.GRID, descriptor.SPACING, network),
        tuple(LinearStep(shape, halved(weights), array(bias), array(carry)) for weights, bias, carry in steps),
        Guess(shape, guess, np.zeros(descriptor.N_PARAMETERS, np.float32)),
    )
    seen = map(array, (fitter.seen(), fitter.seen_summary, fitter.seen_bias))
    judge = Judge(array(fitter.trust()), fitter.trust_bias.item(), *seen)
    info = {"descriptor": "learned", "method": "end to end", "licence": "non-commercial use only"}
    return Model("default", IBUG_68, Cascade(shape.mean, (stage,), n_passes=3), judge, info=info)


def finish(model: Model, data: Path) -> Model:
    """Add the parts that are learned in closed form: the 3-D head and the tracker's prior."""
    labels = [label for label in read_labels([data / "300w/train"]) if not held_out(label.source)]
    faces = [(as_picture(label.source), to_points(label.points)) for label in labels]
    head = learn_head(align_shapes(np.array([points for _, points in faces]), model.cascade.mean), IBUG_68.mirror)
    return replace(model, head=head, prior=learn_prior(model.cascade, faces))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the checkpoints are")
    options = parser.parse_args()
    detector, fitter = Detector(), descriptor.Fitter()
    loop.load(detector, options.runs / "detector.pt")
    loop.load(fitter, options.runs / "descriptor.pt")
    (MODELS / "detector.onnx").write_bytes(export.detector_graph(detector))
    finish(to_model(fitter), options.data).save(MODELS / "default.facefit")


if __name__ == "__main__":
    main()
