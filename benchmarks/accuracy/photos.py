"""Landmark error on the 300-W test photos. A miss, or an error over 20, counts as 20."""

import cmath
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import facefit
from benchmarks.harness.bench import write_points
from benchmarks.peers.results import MESHES, ON_PHOTOS, in_photos, to_68
from facefit.arrays import to_pairs, to_points
from facefit.evaluation import measures
from facefit.evaluation.matching import match
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb
from facefit.io.labels import read_labels

MODELS = {"facefit": "default", "facefit, `sift`": "sift"}
SUBSETS = ("common", "challenging")


def landmarks(bench):
    photos, peers, tables = bench.photos("300w/test"), (*MESHES, "dlib", "GhostOne"), []
    for peer in peers:
        convert, found = to_68(bench, peer), in_photos(bench, ON_PHOTOS[peer], photos)
        faces = [(photo, None, face) for photo in photos for face in convert(found[photo])]
        tables.append(write_points(bench.work / f"{peer}-300w.csv", faces))
    labels = label_files(bench)
    whole = facefit.evaluate(labels, [*MODELS.values(), *tables])
    boxed = facefit.evaluate(labels, list(MODELS.values()), boxes=bench.data / "300w/test/boxes.csv")
    means, boxed_means = ([subset_means(run, score) for score in run.scores] for run in (whole, boxed))
    return [
        ["300-W", *MODELS, *peers],
        *([f"Error, {name}", *(f"{mean[name]:.2f}" for mean in means)] for name in SUBSETS),
        ["Error, all", *(f"{score.mean:.2f}" for score in whole.scores)],
        ["Faces missed", *(str(score.n_missed) for score in whole.scores)],
        ["Missed, or error over 8", *(f"{score.failure_rate:.1%}" for score in whole.scores)],
        ["AUC up to 8", *(f"{score.auc:.3f}" for score in whole.scores)],
        *(
            [f"From `boxes.csv`, {name}", *(f"{mean[name]:.2f}" for mean in boxed_means), *[""] * len(peers)]
            for name in SUBSETS
        ),
    ]


def stages(bench):
    """The default model, with its stages added one at a time."""
    model = facefit.load_model("default")
    steps_only = replace(model, regions=(), heads=())
    guesses = tuple(replace(stage, steps=()) for stage in model.cascade.stages)
    models = {
        "The network's guess": replace(steps_only, cascade=replace(model.cascade, stages=guesses)),
        "With PO-CR's steps": steps_only,
        "With the stages for eyes and lips": model,
    }
    run = facefit.evaluate(
        label_files(bench), list(models.values()), boxes=bench.data / "300w/test/boxes.csv"
    )
    rows = (
        [name, *(f"{mean:.2f}" for mean in subset_means(run, score).values())]
        for name, score in zip(models, run.scores, strict=True)
    )
    return [["Error on 300-W, from `boxes.csv`", "Common", "Challenging"], *rows]


def label_files(bench):
    return [photo.with_suffix(".pts") for photo in bench.photos("300w/test")]


def subset_means(evaluation, score):
    """Helen and LFPW are "common", and iBUG is "challenging"."""
    hard = np.array([label.source.parent.name == "ibug" for label in evaluation.labels])
    errors = measures.capped(score.errors)
    return {"common": errors[~hard].mean(), "challenging": errors[hard].mean()}


class Rolled(NamedTuple):
    """A photo, turned on a canvas that holds all of it."""

    path: Path
    degrees: float

    def read(self):
        """The pixels, and the `Similarity` that takes the photo's points onto them."""
        rgb, turn = read_rgb(self.path), cmath.rect(1, np.radians(self.degrees))
        size = complex(rgb.shape[1] - 1, rgb.shape[0] - 1)
        reach = to_pairs(np.array([size, size.conjugate()]) * turn)
        width, height = np.abs(reach).max(axis=0).round().astype(int).tolist()
        move = Similarity(turn, (complex(width, height) - turn * size) / 2)
        return cv2.warpAffine(rgb, move.matrix(), (width + 1, height + 1)), move


def rolled(bench):
    """The mean error end to end. dlib's detector is for upright faces only."""
    labels, aligner = read_labels(label_files(bench)), facefit.Aligner()
    rolls = {"Any angle": np.random.default_rng(0).uniform(-180, 180, len(labels))}
    rolls |= {f"{degrees}°": np.full(len(labels), degrees) for degrees in (45, 90, 180)}
    converters, rows = (
        [to_68(bench, peer) for peer in MESHES],
        [["Error on 300-W, rolled by", "facefit", *MESHES]],
    )
    for name, angles in rolls.items():
        photos = [Rolled(label.source, float(angle)) for label, angle in zip(labels, angles, strict=True)]
        theirs = [in_photos(bench, ON_PHOTOS[peer], photos, lambda photo: photo.read()[0]) for peer in MESHES]
        errors = []
        for photo, label in zip(photos, labels, strict=True):
            rgb, move = photo.read()
            truth = to_pairs(move(to_points(label.points)))[None]
            meshes = (convert(found[photo]) for convert, found in zip(converters, theirs, strict=True))
            fits = np.vstack([match(faces, truth) for faces in (aligner(rgb).points, *meshes)])
            errors.append(measures.errors(fits, truth[0], measures.outer_eye_distance(truth[0])))
        rows.append([name, *(f"{error:.2f}" for error in measures.capped(np.array(errors)).mean(axis=0))])
    return rows
