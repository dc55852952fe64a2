"""Train the encoder of identity to predict the vector that Intel's model gives each face."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from facefit.descriptors.learned import Encoder, standardise
from facefit.geometry.similarity import Similarity
from facefit.model import load_model
from recipes import loop, networks
from recipes.crops import FACE, Crop, Crops, Part, read_backgrounds
from recipes.descriptor import mean_face
from recipes.export import export_network
from recipes.faces import load_faces
from recipes.layers import Eager
from recipes.restore import restore_network, stage_of

PART = Part(
    *("identity", networks.IDENTITY, FACE.points, 68, 80, 67.0, FACE.error),
    {"fairface": 0.8, "turned": 0.13, "mtfl": 0.1, "300w": 0.05, "merl": 0.035, "aflw": 0.015, "shut": 0.01},
    bend=0.004,
)
_N_SHARED = 5  # The layers that start as those of the face's descriptor.
_TEMPERATURE = 0.06


def encode(network: networks.Network, crops: Sequence[Crop]) -> tuple[Tensor, Tensor]:
    """The network's vectors, and the teacher's."""
    pixels = torch.tensor(np.array([standardise(crop.pixels) for crop in crops]))
    wanted = torch.tensor(np.array([crop.face.identity for crop in crops]))
    return network.flow(Eager(), pixels)["summary"].flatten(1), wanted


def vector_losses(vectors: Tensor, wanted: Tensor) -> Tensor:
    """Least squares makes a vector short where a crop says little. The second term tells faces apart."""
    odds = (functional.normalize(vectors) @ wanted.T / _TEMPERATURE).log_softmax(1)
    chances = (wanted @ wanted.T / _TEMPERATURE).softmax(1)
    return torch.stack([5 * (vectors - wanted).square().sum(1).mean(), -0.3 * (chances * odds).sum(1).mean()])


def read_encoder(runs: Path) -> Encoder:
    loop.load(network := networks.Network(PART.widths, PART.side), runs / "identity.pt")
    return Encoder(PART.side, PART.face, export_network(network.eval()))


def main() -> None:
    options, network = loop.arguments(__doc__).parse_args(), networks.Network(PART.widths, PART.side)
    if options.start.endswith(".pt"):
        loop.load(network, Path(options.start))
    else:
        restore_network(
            network, stage_of(load_model(options.start), FACE).descriptor.network.graph, _N_SHARED
        )
        network.linear.weight.data.mul_(0.1)
    network.down[0].requires_grad_(False)
    network.down[1][:2].requires_grad_(False)
    faces = [face for face in load_faces(options.runs) if np.isfinite(face.identity[0])]
    mean, backgrounds = mean_face(faces, load_model("default").cascade.mean), read_backgrounds(options.data)
    crops = Crops(PART, [face for face in faces if not face.held_out], mean, backgrounds)
    held_out = [
        crops.plain(face, Similarity(1, 0)) for face in faces if face.held_out and face.kind == "fairface"
    ]

    def losses(rng: Generator) -> Tensor:
        batch = [crops.random(rng.uniform(0.1, 0.4), rng, harshness=0.4) for _ in range(options.batch)]
        return vector_losses(*encode(network, batch))

    def validate() -> str:
        return f"cosine {functional.cosine_similarity(*encode(network, held_out)).mean():.3f}"

    loop.train(network, losses, validate, options.runs / "identity.pt", options)


if __name__ == "__main__":
    main()
