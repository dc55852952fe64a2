"""The 8-bit graphs compute what the networks do in PyTorch. Skipped where the recipes cannot run."""

import numpy as np
import pytest

from facefit.network import Network

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")

from recipes import descriptor, detector, export, layers  # noqa: E402


@pytest.mark.parametrize("kind", ["detector", "descriptor"])
def test_the_graph_matches(kind, astronaut):
    torch.manual_seed(0)
    network = detector.Detector() if kind == "detector" else descriptor.Descriptor()
    crops = (
        torch.tensor(astronaut[..., 1]).view(4, 128, 4, 128).transpose(1, 2).reshape(16, 1, 128, 128).float()
    )
    with torch.no_grad():
        for module in network.modules():
            module.momentum = 1
        network.flow(layers.Floats(), crops)
        expected = network.eval().flow(layers.Floats(), crops[1:2])
    graph = export.detector_graph(network) if kind == "detector" else export.descriptor_graph(network, 128)
    for wanted, got in zip(expected, Network(graph)(crops[1, 0].numpy().astype(np.uint8)), strict=True):
        assert np.abs(wanted.numpy().squeeze() - got).mean() < 0.1 * got.std(axis=0).mean()
