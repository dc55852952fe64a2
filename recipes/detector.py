"""Train the face detector further."""

from argparse import Namespace
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from facefit.geometry.similarity import Similarity
from facefit.model import load_model
from recipes import loop
from recipes.crops import read_backgrounds
from recipes.export import export_network
from recipes.faces import load_faces
from recipes.layers import Eager
from recipes.networks import DETECTOR, Network
from recipes.non_faces import ear_frame, false_alarms
from recipes.restore import read_detector, restore_network
from recipes.scenes import Scene, answers, cut_square, read_scenes
from recipes.sets import kept_back

# For each side of square: how many a batch of 64 has, and how many of those each kind of place supplies.
# Large ones show scenes; small ones hold more faces for the same work, and are like the top of a pyramid.
_MIXES = {
    128: {"wider": 6, "anywhere": 3, "alarm": 2, "turned": 1, "face": 1},
    64: {"wider": 14, "alarm": 7, "anywhere": 2, "turned": 7, "face": 8, "ear": 1},
    32: {"wider": 4, "alarm": 6, "anywhere": 4, "turned": 10, "face": 8, "ear": 1},
}
Places = dict[str, list[tuple[Scene, Similarity]]]


def find_places(options: Namespace, held_out: bool, alarms: Sequence[tuple[Path, Similarity]] = ()) -> Places:
    """By kind, the places that squares are cut around. alarms: false ones, each with its photo."""
    scenes, rng = (
        read_scenes(options.data, options.runs, load_model("default").cascade.mean),
        np.random.default_rng(0),
    )
    scenes = {photo: scene for photo, scene in scenes.items() if kept_back(photo) == held_out}
    places: Places = {kind: [] for kind in _MIXES[64]}
    for scene in scenes.values():
        frames = map(Similarity._make, scene.frames[scene.weights > 0].tolist())
        places["wider"] += [(scene, frame) for frame in frames if frame.size > rng.uniform(13, 24)]
        for x, y, size in rng.uniform((0.1, 0.1, 2.8), (0.9, 0.9, 5.2), (12, 3)).tolist():
            height, width = scene.pixels.shape
            places["anywhere"].append((scene, Similarity(np.exp(size), complex(x * width, y * height))))
    places["alarm"] = [(scenes[photo], frame) for photo, frame in alarms if photo in scenes]
    for face in load_faces(options.runs):
        if face.held_out == held_out and face.kind not in ("wider", "footage", "ck"):
            places["turned" if abs(face.points[45] - face.points[36]) < 0.45 else "face"].append(
                (Scene.of(face), face.frame)
            )
            places["ear"] += [(Scene.of(face), frame)] if (frame := ear_frame(face)) else []
    return places


def square_losses(detector: Network, batches: Sequence[Sequence[Scene]]) -> Tensor:
    cells, wanted = [], []
    for squares in batches:
        pixels = torch.from_numpy(np.stack([square.pixels for square in squares]))
        cells.append(detector.flow(Eager(), pixels)["cells"].flatten(0, 2))
        wanted += map(answers, squares)
    found, (positive, counts, near, *frames) = torch.cat(cells), torch.from_numpy(np.concatenate(wanted)).T
    entropy = binary_cross_entropy_with_logits(found[:, 0], positive, counts, reduction="none")
    errors = ((found[:, 1:] - torch.stack(frames, 1)).abs() * near[:, None]).sum(0) / (near.sum() + 1)
    focal = (entropy * (found[:, 0].sigmoid() - positive).abs()).sum() / (positive.sum() + 1)
    return torch.stack([5 * focal, errors[:2].sum() + 3 * errors[2], errors[3:].sum()])


def main() -> None:
    options, detector = loop.arguments(__doc__).parse_args(), Network(DETECTOR)
    backgrounds, start = read_backgrounds(options.data), read_detector(options.start)
    restore_network(detector, start.network.graph)
    first = deepcopy(detector.state_dict())

    def draw(places: Places, rng: Generator) -> list[list[Scene]]:
        return [
            [
                cut_square(*places[kind][index], side, backgrounds, rng)
                for kind, count in mix.items()
                if places[kind]
                for index in rng.integers(len(places[kind]), size=count * options.batch // 64)
            ]
            for side, mix in _MIXES.items()
        ]

    alarms = false_alarms(options.data, options.runs, start)
    training, unseen = (find_places(options, held_out, alarms) for held_out in (False, True))
    held_out = [draw(unseen, np.random.default_rng(seed)) for seed in range(16)]

    def validate() -> str:
        return str(
            torch.stack([square_losses(detector, batch) for batch in held_out]).mean(0).numpy().round(3)
        )

    checkpoint = options.runs / "detector.pt"
    loop.train(
        detector, lambda rng: square_losses(detector, draw(training, rng)), validate, checkpoint, options
    )
    # Halfway between the two sets of weights does better on new photos than either (Wortsman et al., 2022).
    for name, weights in detector.named_parameters():
        weights.data.lerp_(first[name], 0.5)
    checkpoint.with_suffix(".onnx").write_bytes(export_network(detector).graph)


if __name__ == "__main__":
    main()
