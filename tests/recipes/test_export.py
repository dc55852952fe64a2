"""The recipes' networks and cascade are the package's. `.ci/run` installs PyTorch for these."""

import numpy as np
import pytest

import facefit
from facefit.arrays import to_pairs, to_points
from facefit.descriptors.learned import standardise
from facefit.geometry.similarity import Similarity
from facefit.geometry.transforms import stack
from facefit.picture import Picture

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")

from recipes.export import export_network, export_stage  # noqa: E402
from recipes.fitter import Fitter  # noqa: E402
from recipes.layers import Eager  # noqa: E402
from recipes.networks import DETECTOR, IDENTITY, REGION, Network  # noqa: E402
from recipes.parts import PARTS  # noqa: E402
from recipes.restore import restore_fitter, restore_network, stage_of  # noqa: E402

MODEL = facefit.load_model("default")


def restored(part):
    stage = stage_of(MODEL, part)
    shape = stage.guess.shape
    sizes = [step.shape.n_parameters for step in stage.steps]
    fitter = Fitter(part, to_pairs(shape.mean), shape.basis, np.ones(shape.n_parameters), sizes)
    restore_fitter(fitter, stage)
    return stage, fitter.eval().requires_grad_(False)


def weights_of(network):
    arrays = map(onnx.numpy_helper.to_array, onnx.load_from_string(network.graph).graph.initializer)
    return [array for array in arrays if array.dtype != np.int64]  # Those are shapes.


def assert_same_weights(one, other):
    for before, after in zip(weights_of(one), weights_of(other), strict=True):
        if before.dtype.kind == "f":
            np.testing.assert_allclose(after, before, rtol=1e-4)
        else:
            np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize("part", PARTS.values(), ids=list(PARTS))
def test_the_recipes_cascade_gives_the_packages_points(part, astronaut):
    stage, fitter = restored(part)
    points = to_points(facefit.align(astronaut).points[0])
    frame = Similarity.between(MODEL.cascade.mean, points)
    frame = frame if part.whole else frame._replace(shift=points[part.points[: part.n_placing]].mean())
    picture, transforms = Picture(astronaut), stack([frame.after(Similarity(1.03 + 0.02j, 0.01))])
    fits = stage.fit(stage.descriptor.look(picture, transforms), stage.guess.shape.mean[None])
    shape, confidence, visibility = fits.shapes[0, 0], fits.confidence[0], fits.visibility[0]
    output = fitter(torch.tensor(standardise(picture.crops(transforms, part.side, part.face))))
    # PyTorch's activations are not rounded to 8 bits. A face's size is 1.
    assert np.abs(to_points(output.shapes[-1][0].numpy()) - shape).mean() < 0.002
    assert output.confidence.sigmoid().item() == pytest.approx(confidence, abs=0.05)
    assert output.visibility[0].sigmoid().numpy() == pytest.approx(visibility, abs=0.05)


@pytest.mark.parametrize("part", PARTS.values(), ids=list(PARTS))
def test_a_restored_stage_exports_as_it_was(part):
    stage, fitter = restored(part)
    again = export_stage(fitter)
    assert_same_weights(stage.descriptor.network, again.descriptor.network)
    for old, new in zip(stage.steps, again.steps, strict=True):
        np.testing.assert_allclose(new.weights, old.weights, atol=1e-5)
        np.testing.assert_allclose(new.carry, old.carry, atol=1e-4)


def test_the_restored_detector_exports_as_it_was():
    restore_network(network := Network(DETECTOR), MODEL.detector.network.graph)
    assert_same_weights(MODEL.detector.network, export_network(network))


@pytest.mark.parametrize(("widths", "side"), [(DETECTOR, None), (REGION, 64), (IDENTITY, 64)])
def test_a_new_networks_graph_matches(widths, side, astronaut):
    torch.manual_seed(0)
    network = Network(widths, side).requires_grad_(False)
    crops = torch.tensor(astronaut[..., 1]).view(8, 64, 8, 64).transpose(1, 2).reshape(64, 64, 64)
    for module in network.modules():
        module.momentum = 1
    network.flow(Eager(), crops)
    expected = network.eval().flow(Eager(), crops[11:12])
    for name, got in export_network(network)(crops[11].numpy()).items():
        assert np.abs(expected[name].numpy().squeeze() - got).mean() < 0.1 * got.std(axis=0).mean()
