"""Put a trained detector with its gate, or an encoder of identity, into model files that exist."""

import argparse
from dataclasses import replace
from pathlib import Path

from facefit.descriptors.learned import Encoder
from facefit.detection.detector import Detector
from facefit.model import load_model
from recipes import identity, loop
from recipes.detector import load_detector
from recipes.export import export_network
from recipes.networks import GATE, IDENTITY, Network


def read_detector(runs: Path) -> Detector:
    gate = Network(GATE)
    loop.load(gate, runs / "gate.pt")
    return Detector(export_network(load_detector(runs / "detector.pt")), export_network(gate))


def read_encoder(runs: Path) -> Encoder:
    network = Network(IDENTITY, identity.SIDE)
    loop.load(network, runs / "identity.pt")
    return Encoder(identity.SIDE, identity.FACE, export_network(network))


_READERS = {"detector": read_detector, "identity": read_encoder}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=_READERS)
    parser.add_argument("models", type=Path, nargs="+", help="the model files, which are rewritten")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the checkpoints are")
    options = parser.parse_args()
    part = _READERS[options.part](options.runs)
    for path in options.models:
        replace(load_model(path), **{options.part: part}).save(path)


if __name__ == "__main__":
    main()
