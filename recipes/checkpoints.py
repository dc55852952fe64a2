"""Write one of a model's networks as a checkpoint, from which its recipe then goes on."""

import argparse
from pathlib import Path

from facefit.model import load_model
from recipes import detector, loop
from recipes.networks import DETECTOR, GATE, Network
from recipes.restore import restore_network


def restored_detector(graph: bytes) -> Network:
    """The outputs that serve only to train it are new."""
    own, network = Network(DETECTOR), Network(detector.IN_TRAINING)
    restore_network(own, graph)
    network.down, network.up = own.down, own.up
    for weights, restored in zip(network.linear.parameters(), own.linear.parameters(), strict=True):
        weights.data[: DETECTOR.linear] = restored.data
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("detector", "gate"))
    parser.add_argument("--model", default="default", help="the model that holds the network")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the checkpoints are")
    options = parser.parse_args()
    model, checkpoint = load_model(options.model), options.runs / f"{options.part}.pt"
    if checkpoint.exists():
        parser.error(f"{checkpoint} exists; move it away first")
    if options.part == "detector":
        network = restored_detector(model.detector.network.graph)
    else:
        restore_network(network := Network(GATE), model.detector.gate.graph)
    loop.save(network, checkpoint, loop.Progress(0, 0.0))


if __name__ == "__main__":
    main()
