"""Train the learned descriptor, together with the default model's linear steps and its judge."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facefit.arrays import Pixels, to_pairs
from facefit.cascade.confidence import STEP_FLOOR
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.shape_model import ShapeModel, learn_shape_model
from facefit.geometry.similarity import Similarity
from recipes import augment, layers, loop
from recipes.atlas import Atlas, read_photos
from recipes.augment import chance, uniform
from recipes.blinks import close_eyes
from recipes.crops import REACH, SIDE, Batch, Crops, eye_corner_error, rarity
from recipes.data import Face, faceless_photos, read_taught_faces
from recipes.layers import Floats, Layer

N_PARAMETERS, N_SUMMARY, N_STEPS = 80, 96, 3
CELLS, CHANNELS, GRID, SPACING = 32, 16, 2, 1.5
N_FEATURES = GRID * GRID * CHANNELS
IS_FACE, QUALITY = N_PARAMETERS, N_PARAMETERS + 1  # Two logits in the summary, after the guess.

# How much of a batch's faces each set supplies, and how much of the batch is no face at all.
SHARES = {"300w": 0.38, "merl": 0.21, "mtfl": 0.18, "wider": 0.17, "blink": 0.06}
NON_FACES = 0.14
# Where the teacher's fits differ by more than this, the label is rough and no fit can be called exact.
ROUGH_SPREAD = 0.015
# Pairs of points whose gap is how far an eye or the mouth is open.
GAPS = ((37, 38, 43, 44, 61, 62, 63), (41, 40, 47, 46, 67, 66, 65))


class Descriptor(nn.Module):
    """A crop goes down to 4x4 for the summary, and back up to 32x32 for the map."""

    def __init__(self) -> None:
        super().__init__()
        self.down32 = nn.Sequential(Layer(16, 64))
        self.down16 = nn.Sequential(Layer(64, 64, stride=2), Layer(64, 64), Layer(64, 64))
        self.down8 = nn.Sequential(Layer(64, 128, stride=2), Layer(128, 128), Layer(128, 128))
        self.down4 = nn.Sequential(Layer(128, 128, stride=2), Layer(128, 128))
        self.pooled = nn.Sequential(Layer(128, 256, 4))
        self.summary = nn.Linear(256, N_SUMMARY)
        self.up8 = nn.Sequential(Layer(256, 64, 1))
        self.up16 = nn.Sequential(Layer(128, 64, 1), Layer(64, 32))
        self.up32 = nn.Sequential(Layer(96, 32, 1), Layer(32, CHANNELS, floor=-127 * layers.CEILING / 255))

    def flow(self, ops: Any, grey: Any) -> tuple[Any, Any]:
        at32 = ops.apply(self.down32, ops.blocks(grey))
        at16 = ops.apply(self.down16, at32)
        at8 = ops.apply(self.down8, at16)
        at4 = ops.apply(self.down4, at8)
        dense = at4
        for up, fine in ((self.up8, at8), (self.up16, at16), (self.up32, at32)):
            dense = ops.apply(up, ops.join(fine, dense))
        return ops.read(dense), ops.read(ops.apply(self.pooled, at4), self.summary)


class Fitter(nn.Module):
    """The descriptor with the cascade and judge that `bundle` turns into NumPy arrays.

    The raw weights are scaled by each shape parameter's spread, so that one learning rate suits them all.
    """

    def __init__(self) -> None:
        super().__init__()
        self.descriptor = Descriptor()
        self.register_buffer("mean", torch.zeros(68, 2))
        self.register_buffer("basis", torch.zeros(N_PARAMETERS, 136))
        self.register_buffer("spread", torch.ones(N_PARAMETERS))
        self.raw_weights = nn.Parameter(torch.zeros(N_STEPS, N_PARAMETERS, 68 * N_FEATURES))
        self.raw_carry = nn.Parameter(torch.zeros(N_STEPS, N_PARAMETERS, N_PARAMETERS))
        self.raw_bias = nn.Parameter(torch.zeros(N_STEPS, N_PARAMETERS))
        self.raw_trust = nn.Parameter(torch.zeros(68 * N_FEATURES + N_SUMMARY + 1))
        self.trust_bias = nn.Parameter(torch.zeros(()))
        self.raw_seen = nn.Parameter(torch.zeros(69, N_FEATURES))
        self.seen_summary = nn.Parameter(torch.zeros(68, N_SUMMARY))
        self.seen_bias = nn.Parameter(torch.full((68,), 2.0))
        self.offsets = augment.lattice(GRID).view(-1, 2) * (2 * SPACING / CELLS)
        self.gaps = torch.tensor(GAPS)

    def shape_model(self) -> ShapeModel:
        return ShapeModel(self.mean.numpy().view(np.complex64)[:, 0], self.basis.numpy())

    def step(self, k: int) -> tuple[Tensor, Tensor, Tensor]:
        """A `LinearStep`'s weights, bias and carry."""
        unit = 0.015 * self.spread.sqrt()
        carry = torch.eye(N_PARAMETERS) + self.raw_carry[k] * (4 * unit / self.spread[:, None].sqrt())
        return self.raw_weights[k] * unit[:, None], self.raw_bias[k] * unit, carry

    def trust(self) -> Tensor:
        """The judge's weights over its evidence."""
        return torch.cat([0.02 * self.raw_trust[: 68 * N_FEATURES], self.raw_trust[68 * N_FEATURES :]])

    def seen(self) -> Tensor:
        """The judge's weights over each point's features: a part of its own, and one that all share."""
        return 0.3 * self.raw_seen[:68] + self.raw_seen[68]

    def decode(self, parameters: Tensor) -> Tensor:
        return self.mean + (parameters @ self.basis).view(*parameters.shape[:-1], 68, 2)

    def sample(self, dense: Tensor, shapes: Tensor) -> Tensor:
        """shapes: (n, n_starts, 68, 2) -> (n, n_starts, 68, n_features)."""
        places = shapes[..., None, :] / REACH + self.offsets
        return augment.read_at(dense, places.flatten(1, 3)).reshape(*shapes.shape[:3], N_FEATURES)

    def forward(self, crops: Tensor, nudge: Tensor) -> tuple[list[Tensor], Tensor, Tensor, Tensor]:
        """Fit from the guess, and from the guess plus `nudge`, as a tracker's particles start.

        Returns the shapes after the guess and each step, (n, 2, 68, 2), the summary, and the logits of
        confidence, (n, 2), and visibility, (n, 2, 68).
        """
        dense, summary = self.descriptor.flow(Floats(), augment.standardise(crops))
        dense, summary = dense.permute(0, 3, 1, 2), summary.flatten(1)
        guess = summary[:, :N_PARAMETERS] * self.spread
        shapes = [self.decode(guess)[:, None].expand(-1, 2, -1, -1)]
        parameters = torch.stack([guess, guess + nudge], 1)
        for k in range(N_STEPS):
            weights, bias, carry = self.step(k)
            parameters = parameters.detach()
            features = self.sample(dense, self.decode(parameters)).flatten(2)
            parameters = parameters @ carry + features @ weights.T + bias
            shapes.append(self.decode(parameters))
        features = self.sample(dense, shapes[-1].detach())
        length = ((shapes[-1] - shapes[-2]).detach().norm(dim=-1).mean(-1, keepdim=True) + STEP_FLOOR).log()
        # The judge may shape the free end of the summary, but not the guess.
        opinion = torch.cat([summary[:, :N_PARAMETERS].detach(), summary[:, N_PARAMETERS:]], 1)[:, None]
        evidence = torch.cat([features.flatten(2), opinion.expand(-1, 2, -1), length], -1)
        seen = (features * self.seen()).sum(-1) + opinion @ self.seen_summary.T + self.seen_bias
        return shapes, summary, evidence @ self.trust() + self.trust_bias, seen


def deserved_confidence(shapes: Tensor, truth: Tensor, spread: Tensor) -> Tensor:
    """1 for an error under 8% of the eye-corner distance, and 0 for points that have left the face.

    In between lie rough fits of hard faces, such as profiles. They get 0.7, so that they are still reported.
    """
    distance = (shapes - truth[:, None]).norm(dim=-1).mean(-1)
    eyes = (truth[:, 36] - truth[:, 45]).norm(dim=-1, keepdim=True)
    size = (truth.amax(1) - truth.amin(1)).amax(-1, keepdim=True)
    # Labels that the teacher has evened out are about 3% from a person's, which adds to the error.
    exact = (distance < 0.072 * eyes) & (spread[:, None] < ROUGH_SPREAD)
    return torch.maximum(exact.float(), 0.7 * ((0.11 - distance / size) / 0.03).clamp(0, 1))


def fit_losses(fitter: Fitter, batch: Batch, spread: Tensor, slack: Tensor) -> tuple[Tensor, Tensor]:
    """The terms of the loss, and each crop's confidence."""
    is_face = batch.known[:, 0]
    n = len(is_face)
    nudge = torch.randn(n, N_PARAMETERS) * fitter.spread * uniform(n, 0, 0.6)[:, None]
    shapes, summary, trust, seen = fitter(batch.crops, nudge)
    truth = batch.points[:, None]
    eyes = (batch.points[:, 36] - batch.points[:, 45]).norm(dim=-1).clamp(0.5, 0.9)
    weight = is_face / eyes / (1 + slack.square()) / (1 + (spread / ROUGH_SPREAD) ** 4).sqrt()

    def distance(errors: Tensor) -> Tensor:
        lengths = (errors.square().sum(-1) + 1e-5).sqrt().mean(-1)
        lengths = 0.15 * torch.log1p(lengths / 0.15)  # Hopeless crops must not swamp the rest.
        return 100 * (weight * (0.8 * lengths[:, 0] + 0.2 * lengths[:, 1])).mean()

    errors = shapes[-1] - truth
    deserved = deserved_confidence(shapes[-1].detach(), batch.points, spread) * is_face[:, None]
    on_face = is_face * (slack < 1.5)
    entropy = functional.binary_cross_entropy_with_logits
    terms = torch.stack(
        [
            distance(errors),
            sum(
                share * distance(shape - truth) for share, shape in zip((0.4, 0.2, 0.3), shapes, strict=False)
            ),
            0.3 * distance(errors.index_select(2, fitter.gaps[0]) - errors.index_select(2, fitter.gaps[1])),
            2.5 * entropy(trust, deserved),
            0.7 * entropy(summary[:, IS_FACE], is_face, torch.maximum(on_face, 1 - is_face)),
            0.5 * entropy(summary[:, QUALITY], deserved[:, 0]),
            2 * entropy(seen, batch.visible[:, None].expand_as(seen), on_face[:, None, None]),
        ]
    )
    return terms, trust[:, 0].detach().sigmoid()


def blinking(faces: list[Face], photos: list[Pixels], n: int) -> tuple[list[Face], list[Pixels]]:
    """Copies of `n` of the faces, most with both eyes closed and some winking."""
    random = np.random.default_rng(0)
    large = [i for i, face in enumerate(faces) if face.kind != "wider" and face.visible[36:48].min() > 0.5]
    copies, closed = [], []
    for i in random.choice(large, min(n, len(large)), replace=False):
        amount = min(random.uniform(0.5, 1.6), 1)
        amounts = random.permutation([amount, amount * (random.random() > 0.12)])
        photo, points = close_eyes(photos[i], faces[i].points, tuple(amounts))
        copies.append(replace(faces[i], kind="blink", points=points))
        closed.append(photo)
    return copies, closed


def non_faces(alarms: Path, photos: dict[str, Path]) -> list[Face]:
    """The places that the detector most nearly took for faces."""
    unknown, hidden = np.full(68, np.nan, np.complex64), np.zeros(68, np.float32)
    with np.load(alarms) as file:
        places = zip(file["photos"], file["frames"].tolist(), strict=True)
    return [Face(photos[name], "none", Similarity(*frame), unknown, hidden) for name, frame in places]


def start_shape_model(fitter: Fitter, faces: list[Face]) -> None:
    shapes = np.array([face.frame.inverse()(face.points) for face in faces])
    shapes = np.concatenate([shapes, -shapes[:, list(IBUG_68.mirror)].conj()])
    model = learn_shape_model(shapes, N_PARAMETERS)
    spread = model.encode(shapes).std(axis=0)
    spread[:4] = 0.5
    for buffer, value in (
        (fitter.mean, to_pairs(model.mean)),
        (fitter.basis, model.basis),
        (fitter.spread, spread),
    ):
        buffer.copy_(torch.as_tensor(value))


def main() -> None:
    options = loop.arguments(__doc__, minutes=9, batch=384).parse_args()
    faces, mean = read_taught_faces(options.data, options.runs / "taught.npz")
    backgrounds = faceless_photos(options.data)
    paths = list(dict.fromkeys([*backgrounds, *(face.photo for face in faces)]))
    index, photos = {path: i for i, path in enumerate(paths)}, read_photos(paths)
    faces = [face for face in faces if face.complete and face.frame.size >= 20]
    held_out = [face for face in faces if face.held_out]
    faces = [face for face in faces if not face.held_out]
    blinks, closed = blinking(faces, [photos[index[face.photo]] for face in faces], 2500)
    others = non_faces(options.runs / "alarms.npz", {path.name: path for path in paths})

    everything = faces + blinks + others + held_out
    numbers = [index[face.photo] for face in everything]
    numbers[len(faces) : len(faces) + len(blinks)] = range(len(photos), len(photos) + len(blinks))
    crops = Crops(Atlas(photos + closed), everything, numbers, range(len(backgrounds)), SIDE)
    kinds = np.array([face.kind for face in faces + blinks])
    # The teacher's labels of small faces are the least exact.
    sharpness = np.clip([face.frame.size / 50 for face in faces + blinks], 0, 1)
    weights = rarity(faces + blinks, mean) * sharpness
    for kind, share in SHARES.items():
        weights[kinds == kind] *= share / weights[kinds == kind].sum()
    cumulative = torch.as_tensor(weights).cumsum(0).float()
    spreads = torch.tensor([face.spread for face in everything])
    # A non-face is drawn as often as it fooled the judge when last seen.
    fooling, n_others = torch.full((len(others),), 0.1), round(NON_FACES * options.batch)

    fitter = Fitter()
    start_shape_model(fitter, [face for face in faces + blinks if face.spread < ROUGH_SPREAD])

    def losses() -> Tensor:
        n = options.batch
        decoys = augment.draw(fooling.cumsum(0), n_others)
        chosen = torch.cat([len(cumulative) + decoys, augment.draw(cumulative, n - n_others)])
        # Most crops follow a fit, many follow a box, and a few are so far off that the fit must own up.
        # None is placed exactly, or the network would learn to read the answer from the crop's place.
        slack = (
            uniform(n, 0.28, 0.5)
            + chance(n, 0.25) * uniform(n, 0.1, 0.8)
            + chance(n, 0.05) * uniform(n, 1.5, 6)
        )
        terms, confidence = fit_losses(fitter, crops.varied(chosen, slack), spreads[chosen], slack)
        fooling[decoys] = 0.6 * fooling[decoys] + 0.4 * (confidence[:n_others] + 0.02)
        return terms

    def validate() -> str:
        chosen = torch.arange(len(everything) - len(held_out), len(everything))
        turns, centres = crops.turns[chosen], crops.centres[chosen]
        shapes = fitter(crops.plain(chosen, turns, centres), torch.zeros(len(chosen), N_PARAMETERS))[0]
        truth = augment.untransform(turns, centres, crops.points[chosen])
        errors = (
            torch.stack([eye_corner_error(shape[:, 0], truth) for shape in shapes])
            .clamp(max=20)
            .cpu()
            .numpy()
        )
        sets = np.array([face.kind for face in held_out])
        return ", ".join(
            f"{kind} {errors[:, sets == kind].mean(axis=1).round(2)}" for kind in np.unique(sets)
        )

    checkpoint = options.runs / "descriptor.pt"
    loop.train(fitter, layers.optimisers(fitter, 2.5e-3), losses, validate, checkpoint, options)


if __name__ == "__main__":
    main()
