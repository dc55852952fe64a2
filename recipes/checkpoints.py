"""Write one of a model's networks as a checkpoint, from which its recipe then goes on."""

import argparse
from collections.abc import Callable
from pathlib import Path

from facefit.model import Model, load_model
from recipes import detector, identity, loop
from recipes.layers import Layer
from recipes.networks import DETECTOR, GATE, IDENTITY, Network
from recipes.restore import restore_network


def restored_detector(graph: bytes) -> Network:
    """The outputs that serve only to train it are new."""
    own, network = Network(DETECTOR), Network(detector.IN_TRAINING)
    restore_network(own, graph)
    network.down, network.up = own.down, own.up
    for weights, restored in zip(network.linear.parameters(), own.linear.parameters(), strict=True):
        weights.data[: DETECTOR.linear] = restored.data
    return network


def restored_gate(graph: bytes) -> Network:
    restore_network(network := Network(GATE), graph)
    return network


def restored_encoder(graph: bytes) -> Network:
    """Its last linear map is new, as each run finds the teacher's axes afresh."""
    network = Network(IDENTITY, identity.SIDE)
    restore_network(network, graph, sum(isinstance(module, Layer) for module in network.modules()))
    return network


_RESTORERS: dict[str, Callable[[Model], Network]] = {
    "detector": lambda model: restored_detector(model.detector.network.graph),
    "gate": lambda model: restored_gate(model.detector.gate.graph),
    "identity": lambda model: restored_encoder(model.identity.network.graph),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=_RESTORERS)
    parser.add_argument("--model", default="default", help="the model that holds the network")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the checkpoints are")
    options = parser.parse_args()
    model, checkpoint = load_model(options.model), options.runs / f"{options.part}.pt"
    if checkpoint.exists():
        parser.error(f"{checkpoint} exists; move it away first")
    loop.save(_RESTORERS[options.part](model), checkpoint, loop.Progress(0, 0.0))


if __name__ == "__main__":
    main()
