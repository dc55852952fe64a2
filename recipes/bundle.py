"""Put the face's trained networks and steps into a model, and learn again all that rests on them."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from facefit.arrays import Floats, Points, to_pairs
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import Region
from facefit.cascade.stage import Stage
from facefit.geometry.pca import principal_components
from facefit.geometry.shape_model import align_shapes
from facefit.geometry.transforms import stack
from facefit.heads.irises import IrisHead
from facefit.heads.pose import RegressedPose
from facefit.model import Model, load_model
from facefit.picture import Picture
from facefit.training.perturbation import jitter
from facefit.training.prior import learn_prior
from facefit.training.regression import solve_ridge
from recipes import solid
from recipes.crops import Crops, Pack
from recipes.export import export_stage
from recipes.faces import Face, load_faces, mirrored_face
from recipes.features import refined_fit
from recipes.fitter import Fitter
from recipes.heads import with_measures
from recipes.parts import EYE, EYES, FACE, LIPS, MOUTH
from recipes.steps import centred, pictures_of

N_PASSES, SETTLED = 3, 0.1
SMALLEST = 30.0  # On a smaller face, in pixels, the finer stages add nothing.
# Whole faces, large enough for the regions to be cut from.
_LARGE = FACE._replace(side=256, face=168.0, shares={"300w": 0.85, "aflw": 0.15}, non_faces=0)
_N_BATCHES, _BATCH = 24, 48  # Of those, to set the shares by.
_CERTAIN = 50.0  # Log odds.
_N_POSE_MODES = 6
# How many faces of each kind teach the pose, at most. Only AFLW2000's poses are not model-labelled.
_POSED = {"aflw": 2000, "fairface": 450, "turned": 100, "shut": 100, "footage": 100}


def with_networks(model: Model, runs: Path) -> Model:
    """`model` with the face's new stages. It keeps its detector and its encoder of identity."""
    face, eye, mouth = (
        export_stage(Fitter.load(part, runs / f"{part.name}-steps.pt")) for part in (FACE, EYE, LIPS)
    )
    regions = (
        Region("right_eye", tuple(EYES[0][:6]), eye.guess.shape.mean, eye, smallest=SMALLEST),
        Region("left_eye", tuple(EYES[1][:6]), eye.guess.shape.mean, eye, mirrored=True, smallest=SMALLEST),
        Region("mouth", tuple(MOUTH), mouth.guess.shape.mean, mouth, smallest=SMALLEST),
    )
    cascade = Cascade(model.cascade.mean, (replace(face, n_passes=N_PASSES, settled=SETTLED),))
    heads = (IrisHead(("right_eye", "left_eye")),)
    return replace(model, cascade=cascade, regions=regions, heads=heads, prior=None)


def best_line(odds: Floats, moves: Points, wanted: Points) -> Floats:
    """The gain and shift of a share's log odds that bring its part of `moves` nearest to `wanted`."""

    def error(line: Floats) -> float:
        return np.abs(expit(line[0] * odds + line[1]) * moves - wanted).mean()

    line = minimize(error, [1, 0], method="Nelder-Mead").x
    face, region, blend = map(error, ([0, -_CERTAIN], [0, _CERTAIN], line))
    print(f"Errors in pixels: the face's {face:.3f}, the region's {region:.3f}, their blend's {blend:.3f}")
    return line


def with_shares(model: Model, lines: dict[Stage, Floats]) -> Model:
    """lines: for each region's stage, the gain and the shift of its share's log odds."""
    stages = {}
    for stage, (gain, shift) in lines.items():
        weights, bias = stage.confidence.weights.copy(), stage.confidence.bias.copy()
        weights[0], bias[0] = gain * weights[0], gain * bias[0] + shift
        stages[stage] = replace(stage, confidence=replace(stage.confidence, weights=weights, bias=bias))
    return replace(model, regions=tuple(replace(one, stage=stages[one.stage]) for one in model.regions))


def calibrate_shares(model: Model, pack: Pack) -> Model:
    """Scale and shift the odds of each region's share, so that the blend lies nearest to the labels.

    The faces must be ones that no network has seen, or the whole face's fit would seem better than it is.
    """
    stages = {region.name: region.stage for region in model.regions}
    unblended = with_shares(model, dict.fromkeys(stages.values(), (0, _CERTAIN))).refiner
    crops, rows = Crops(_LARGE, pack, held_out=True), defaultdict(list)
    for number in range(_N_BATCHES):
        batch = crops.random(torch.full((_BATCH,), 0.4), spoiled=number % 3 == 0)
        for picture, truth in zip(pictures_of(batch), centred(_LARGE)(batch.points.numpy()), strict=True):
            fits = model.cascade.fit(picture, stack([centred(_LARGE)]))
            own = unblended.refine(picture, fits)
            moves, wanted = (own.points - fits.points)[0], truth - fits.points[0]
            for names, regions in own.regions.items():
                stage, points = stages[names[0]], regions.layout.indices
                odds = regions.views.summaries[0] @ stage.confidence.weights[0] + stage.confidence.bias[0]
                rows[stage].append((odds[:, None], moves[points], wanted[points]))
    lines = {stage: best_line(*map(np.array, zip(*some, strict=True))) for stage, some in rows.items()}
    return with_shares(model, lines)


def learn_pose(model: Model, faces: Sequence[Face]) -> RegressedPose:
    """From the model's own fits, so that it allows for their habits. Faces count less the more they stray."""
    mean, rng = model.cascade.mean, np.random.default_rng(0)
    posed = [faces[index] for index in rng.permutation(len(faces)) if np.isfinite(faces[index].place).all()]
    posed = [face for kind, most in _POSED.items() for face in [f for f in posed if f.kind == kind][:most]]
    posed += [mirrored_face(face) for face in posed]
    shapes = []
    for face in posed:
        fits = refined_fit(model, Picture(face.pixels), face.frame.after(jitter(0.5, rng)))
        shapes.append(face.frame.inverse()(fits.points[0]))
    shapes = np.array(shapes, np.complex64)

    offsets = to_pairs(align_shapes(shapes, mean) - mean).reshape(len(shapes), -1)
    axes, variances = principal_components(offsets, _N_POSE_MODES)
    head = RegressedPose(mean, (0.14 * axes / np.sqrt(variances)[:, None]).astype(np.float32), np.zeros(0))
    transforms, design = head.inputs(shapes)
    places = solid.relative(np.array([face.place for face in posed]), *transforms.T[..., None])
    wanted = to_pairs(places).reshape(len(shapes), -1)
    weights, usual = np.ones(len(shapes)), wanted.mean(axis=0)
    for _ in range(3):
        solution = solve_ridge((design.T * weights) @ design, (design.T * weights) @ (wanted - usual), 3e-4)
        strays = np.linalg.norm((design @ solution + usual - wanted)[:, :6], axis=1)
        weights = 1 / strays.clip(np.median(strays))
    solution[-1] += usual
    return replace(head, weights=solution)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("output", type=Path, help="the model file to write")
    parser.add_argument(
        "--runs", type=Path, default=Path("runs"), help="where the labels and checkpoints are"
    )
    parser.add_argument("--start", default="default", help="the model whose detector and encoder it keeps")
    options = parser.parse_args()
    torch.manual_seed(0)
    model = with_networks(load_model(options.start), options.runs)
    model = calibrate_shares(model, Pack(options.runs / "pack", torch.device("cpu")))
    trained = [face for face in load_faces(options.runs) if not face.held_out]
    pose = learn_pose(model, trained)
    examples = [
        (Picture(face.pixels), face.frame(face.points[:68])) for face in trained if face.kind == "300w"
    ]
    model = replace(model, heads=(pose, *model.heads), prior=learn_prior(model.cascade, examples))
    with_measures(model, options.data, options.runs).save(options.output)


if __name__ == "__main__":
    main()
