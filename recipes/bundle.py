"""Turn the trained networks into the package's `default.facefit` and `detector.onnx`."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor

from facefit.arrays import Floats, Points, to_points
from facefit.cascade.confidence import Judge
from facefit.cascade.fitting import Cascade, Stage
from facefit.cascade.steps import Guess, LinearStep
from facefit.descriptors.learned import Learned
from facefit.geometry.pose import learn_head
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.shape_model import align_shapes
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from facefit.io.labels import read_labels
from facefit.model import Model
from facefit.network import Network
from facefit.picture import Picture
from facefit.training.perturbation import jitter
from facefit.training.prior import learn_prior
from facefit.training.regression import solve_ridge, to_half_precision
from facefit.training.split import held_out
from recipes import descriptor, export, loop
from recipes.crops import FACE, SIDE
from recipes.detector import Detector

MODELS = Path(__file__).parents[1] / "src/facefit/models"
# The early steps only place the face roughly, and are as good, and faster, on the leading parameters alone.
KEPT_PARAMETERS = (16, 32, descriptor.N_PARAMETERS)
N_PASSES, SETTLED = 3, 0.1

Faces = list[tuple[Picture, Points]]


def to_model(fitter: descriptor.Fitter) -> Model:
    """The same computation as `fitter`, on ONNX Runtime and NumPy."""

    def array(values: Tensor) -> Floats:
        return values.detach().numpy()

    shape, steps = fitter.shape_model(), []
    for k, n in enumerate(KEPT_PARAMETERS):
        weights, bias, carry = map(array, fitter.step(k))
        steps.append(LinearStep(shape.truncated(n), to_half_precision(weights[:n]), bias[:n], carry[:n, :n]))
    network = Network(export.descriptor_graph(fitter.descriptor, SIDE))
    guess = np.eye(shape.n_parameters, descriptor.N_SUMMARY, dtype=np.float32) * array(fitter.spread)[:, None]
    stage = Stage(
        Learned(SIDE, FACE, descriptor.GRID, descriptor.SPACING, network),
        tuple(steps),
        Guess(shape, guess, np.zeros(shape.n_parameters, np.float32)),
    )
    seen = map(array, (fitter.seen(), fitter.seen_summary, fitter.seen_bias))
    judge = Judge(array(fitter.trust()), fitter.trust_bias.item(), *seen)
    info = {"descriptor": "learned", "method": "end to end", "licence": "non-commercial use only"}
    return Model("default", IBUG_68, Cascade(shape.mean, (stage,), N_PASSES, SETTLED), judge, info=info)


def calibrate(cascade: Cascade, faces: Faces) -> Cascade:
    """Fold a linear map from fitted to true shapes into the last step.

    Most of the network's labels are the teacher's, whose habits differ a little from 300-W's labellers'.
    """
    (stage,), rng, mirror = cascade.stages, np.random.default_rng(0), list(IBUG_68.mirror)
    *early, last = stage.steps
    mirrored = [
        (Picture(picture.pixels[:, ::-1].copy()), picture.width - 1 - points[mirror].conj())
        for picture, points in faces
    ]
    fitted, true = [], []
    for picture, points in [*faces, *mirrored]:
        frame = Similarity.between(cascade.mean, points).after(jitter(0.4, rng))
        fitted.append(np.append(last.shape.encode(cascade.first_pass(picture, frame).shapes[0]), 1))
        true.append(last.shape.encode(frame.inverse()(points)))
    inputs = np.array(fitted)
    change = solve_ridge(inputs.T @ inputs, inputs.T @ (np.array(true) - inputs[:, :-1]), 0.001)
    mix = np.eye(last.shape.n_parameters, dtype=np.float32) + change[:-1]
    weights, bias = to_half_precision(mix.T @ last.weights), last.bias @ mix + change[-1]
    last = LinearStep(last.shape, weights, bias, last.carry @ mix)
    return replace(cascade, stages=(replace(stage, steps=(*early, last)),))


def finish(model: Model, data: Path) -> Model:
    """Add what is learned in closed form: the calibration, the 3-D head and the tracker's prior."""
    labels = [label for label in read_labels(data / "300w/train") if not held_out(label.source)]
    faces = [(as_picture(label.source), to_points(label.points)) for label in labels]
    cascade = calibrate(model.cascade, faces)
    head = learn_head(align_shapes(np.array([points for _, points in faces]), cascade.mean), IBUG_68.mirror)
    return replace(model, cascade=cascade, head=head, prior=learn_prior(cascade, faces))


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
