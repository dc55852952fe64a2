"""Put the trained networks and steps together as the default model."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from facefit.arrays import Floats, Points, to_pairs
from facefit.cascade.fitting import Cascade
from facefit.cascade.regions import FittedFace, Region, fit_regions, refine
from facefit.geometry.pca import principal_components
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.shape_model import align_shapes
from facefit.heads.irises import IrisHead
from facefit.heads.pose import RegressedPose
from facefit.model import Model, load_model
from facefit.picture import Picture
from facefit.tracking.embedding import Embedding
from facefit.training.prior import learn_prior
from facefit.training.regression import solve_ridge
from recipes.crops import EYE, FACE, LIPS, Crop, Crops, centred, read_backgrounds
from recipes.descriptor import mean_face
from recipes.embedding import learn_embedding
from recipes.export import export_stage
from recipes.faces import EYES, MOUTH, Face, load_faces
from recipes.fitter import Fitter
from recipes.heads import with_measures
from recipes.identity import read_encoder
from recipes.restore import read_detector

N_PASSES, SETTLED = 3, 0.1
SMALLEST = 30.0  # On a smaller face, in pixels, the finer stages add nothing.
# Whole faces, large enough for the regions to be cut from.
LARGE = FACE._replace(side=288, face=176.0)
_N_POSE_MODES = 6


def read_model(runs: Path, start: Model, identity: Embedding) -> Model:
    face, eye, mouth = (
        export_stage(Fitter.load(part, runs / f"{part.name}-polished.pt")) for part in (FACE, EYE, LIPS)
    )
    regions = (
        Region("right_eye", tuple(EYES[0][:6]), eye.guess.shape.mean, eye, smallest=SMALLEST),
        Region("left_eye", tuple(EYES[1][:6]), eye.guess.shape.mean, eye, mirrored=True, smallest=SMALLEST),
        Region("mouth", tuple(MOUTH), mouth.guess.shape.mean, mouth, smallest=SMALLEST),
    )
    detector = replace(read_detector(runs / "detector.onnx"), gate=read_detector(runs / "gate.onnx").network)
    cascade = Cascade(start.cascade.mean, (replace(face, n_passes=N_PASSES, settled=SETTLED),))
    info = {"descriptor": "learned", "method": "pocr", "licence": "non-commercial use only"}
    return Model(
        "default",
        IBUG_68,
        cascade,
        info,
        detector=detector,
        regions=regions,
        heads=(IrisHead(("right_eye", "left_eye")),),
        identity=identity,
    )


def fit_all(cascade: Cascade, crops: Sequence[Crop]) -> list[tuple[Picture, FittedFace]]:
    pictures = [Picture(crop.pixels) for crop in crops]
    return [(picture, FittedFace.of(cascade.fit(picture, centred(LARGE)))) for picture in pictures]


def calibrate_shares(model: Model, crops: Sequence[Crop]) -> tuple[Region, ...]:
    """Scale and shift the odds of each region's share, so that the blend lies nearest to the labels.

    The crops must be of faces that no network has seen, or the whole face's fit would seem better than it is.
    """
    fits, stages = fit_all(model.cascade, crops), {}
    for stage in dict.fromkeys(region.stage for region in model.regions):
        rows = []
        for region in (region for region in model.regions if region.stage is stage):
            for (picture, face), crop in zip(fits, crops, strict=True):
                rough, truth = (
                    points[list(region.points)] for points in (face.points, centred(LARGE)(crop.points))
                )
                ((_, _, own, share, _),) = fit_regions(face, [region], picture)
                rows.append((logit(np.clip(share, 1e-6, 1 - 1e-6)), own[: len(rough)] - rough, truth - rough))
        odds, moves, wanted = map(np.array, zip(*rows, strict=True))

        def error(line: Floats, odds: Floats = odds, moves: Points = moves, wanted: Points = wanted) -> float:
            return (
                100
                / 0.6
                / LARGE.face
                * np.abs(expit(line[0] * odds + line[1])[:, None] * moves - wanted).mean()
            )

        gain, shift = line = minimize(error, [1, 0], method="Nelder-Mead").x
        print(f"Face {error([0, -99]):.3f}, region {error([0, 99]):.3f}, blend {error(line):.3f}")
        weights, bias = stage.confidence.weights.copy(), stage.confidence.bias.copy()
        weights[0], bias[0] = gain * weights[0], gain * bias[0] + shift
        stages[stage] = replace(stage, confidence=replace(stage.confidence, weights=weights, bias=bias))
    return tuple(replace(region, stage=stages[region.stage]) for region in model.regions)


def learn_pose(model: Model, crops: Sequence[Crop]) -> RegressedPose:
    """From the model's own fits, so that it allows for their habits. Faces count less the more they stray."""
    mean = model.cascade.mean
    fits = np.array(
        [refine(face, model.regions, picture).points for picture, face in fit_all(model.cascade, crops)]
    )
    offsets = to_pairs(align_shapes(fits, mean) - mean).reshape(len(fits), -1)
    axes, variances = principal_components(offsets, _N_POSE_MODES)
    head = RegressedPose(mean, (0.14 * axes / np.sqrt(variances)[:, None]).astype(np.float32), np.zeros(0))
    inputs, targets = [], []
    for points, crop in zip(fits, crops, strict=True):
        frame, terms = head.inputs(points)
        move = frame.inverse().after(centred(LARGE))
        inputs.append(terms)
        targets.append([*move.turn * crop.place[:3], move(crop.place[3])])
    design, wanted = np.array(inputs), to_pairs(np.array(targets)).reshape(len(fits), -1)
    weights, usual = np.ones(len(fits)), wanted.mean(axis=0)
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
    options = parser.parse_args()
    faces, backgrounds = load_faces(options.runs), read_backgrounds(options.data)
    identity = learn_embedding(read_encoder(options.runs), faces, backgrounds)
    model, rng = read_model(options.runs, load_model("default"), identity), np.random.default_rng(0)
    mean = mean_face(faces, model.cascade.mean)

    def cut(chosen: Sequence[Face], shares: dict[str, float], n: int) -> list[Crop]:
        crops = Crops(LARGE._replace(shares=shares), chosen, mean, backgrounds)
        return [crops.random(0.4, rng, harshness=0.4) for _ in range(n)]

    held_out, trained = ([face for face in faces if face.held_out == kind] for kind in (True, False))
    model = replace(model, regions=calibrate_shares(model, cut(held_out, {"300w": 0.85, "aflw": 0.15}, 1500)))
    posed = [face for face in trained if np.isfinite(face.place).all()]
    pose = learn_pose(model, cut(posed, {"aflw": 0.6, "fairface": 0.28, "shut": 0.06, "footage": 0.06}, 6000))
    examples = [
        (Picture(face.pixels), face.frame(face.points[:68])) for face in trained if face.kind == "300w"
    ]
    model = replace(model, heads=(pose, *model.heads), prior=learn_prior(model.cascade, examples))
    with_measures(model, options.data, options.runs).save(options.output)


if __name__ == "__main__":
    main()
