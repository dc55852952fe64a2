"""Eyes, lips and pupils against labels."""

import numpy as np

import facefit
from benchmarks.harness.bench import read_rows
from benchmarks.peers import mesh
from benchmarks.peers.results import MESHES, ON_PHOTOS, in_photos, to_68
from benchmarks.peers.workers import setup
from facefit.evaluation import measures
from facefit.evaluation.matching import match
from facefit.geometry.scheme import IBUG_68
from facefit.io.labels import read_labels

EYES, LIPS = slice(36, 48), slice(48, 68)
SHUT = 0.2  # The usual threshold on the eye aspect ratio.
TOOLS = ("facefit", *MESHES, "dlib", "YuNet")


def eyes_and_lips(bench):
    """YuNet has only its two points for the eyes, and dlib's pupils are the middles of its eyes."""
    labels, aligner = bench.some(read_labels(bench.given("full") / "helen/testset")), facefit.Aligner()
    regions = [region_errors(labels, lambda photo: aligner(photo).points)]
    # Helen's faces are large enough for dlib as they are.
    for chosen in (*(ON_PHOTOS[peer] for peer in MESHES), setup("dlib")):
        found, convert = (
            in_photos(bench, chosen, [label.source for label in labels]),
            to_68(bench, chosen.tool),
        )
        regions.append(region_errors(labels, {photo: convert(faces) for photo, faces in found.items()}.get))
    pupils = [pupil_error(bench, lambda photo: aligner(photo).irises[..., :2])]
    for peer in TOOLS[1:]:
        found = in_photos(bench, ON_PHOTOS[peer], bench.photos("pupils/test"))
        pupils.append(
            pupil_error(bench, {photo: _pupils(faces.points) for photo, faces in found.items()}.get)
        )
    shares = [openings(bench, lambda photo: aligner(photo).eye_opening)]
    for peer in TOOLS[1:-1]:
        photos = bench.photos("closed_eyes/test") + bench.photos("pupils/test")
        found = in_photos(bench, ON_PHOTOS[peer], photos)
        shares.append(openings(bench, {photo: _openings(faces.points) for photo, faces in found.items()}.get))
    rows = {
        "Helen at full size: error of the eyes": [f"{eyes:.2f}" for eyes, _, _ in regions],
        "Helen at full size: error of the lips": [f"{lips:.2f}" for _, lips, _ in regions],
        "Helen at full size: faces found": [f"{share:.1%}" for _, _, share in regions],
        "Pupils: error, in percent of their distance": [f"{error:.2f}" for error, _ in pupils],
        "Pupils: given": [f"{share:.1%}" for _, share in pupils],
        f"Shut eyes with an opening under {SHUT}": [f"{shut:.1%}" for shut, _ in shares],
        "Open eyes over it": [f"{opened:.1%}" for _, opened in shares],
    }
    return [["", *TOOLS], *([name, *cells, ""][: len(TOOLS) + 1] for name, cells in rows.items())]


def region_errors(labels, find):
    """The mean error of the eyes and of the lips, over the faces that are found, and their share."""
    errors = []
    for label in labels:
        (points,) = match(find(label.source), label.points[None])
        unit = measures.outer_eye_distance(label.points)
        errors.append([measures.errors(points[part], label.points[part], unit) for part in (EYES, LIPS)])
    return *np.nanmean(errors, axis=0), np.isfinite(errors).mean()


def pupil_error(bench, find):
    """The mean error of the pupils that are given, and their share."""
    rows, errors = {row["source"]: row for row in read_rows(bench.data / "pupils/test/labels.csv")}, []
    for photo in bench.photos("pupils/test"):
        row = rows[photo.name]
        truth = np.array([[float(row[f"{side}_{axis}"]) for axis in "xy"] for side in ("right", "left")])
        errors.append(
            np.linalg.norm(_first(find(photo)) - truth, axis=1) / np.linalg.norm(truth[0] - truth[1])
        )
    return 100 * np.nanmean(errors), np.isfinite(errors).mean()


def openings(bench, find):
    """The shares of shut eyes that read as shut, and of open ones as open. One that is not given is wrong."""
    shut, opened = (
        np.array([_first(find(photo)) for photo in bench.photos(folder)])
        for folder in ("closed_eyes/test", "pupils/test")
    )
    return (shut < SHUT).mean(), (opened > SHUT).mean()


def _pupils(points):
    """(n, 2, 2), from a peer's points."""
    if points.shape[1] == 68:
        return points[:, EYES].reshape(-1, 2, 6, 2).mean(axis=2)
    return points[:, mesh.PUPILS, :2] if points.shape[1] == 478 else points[:, :2]


def _openings(points):
    """(n, 2), from a peer's points. A mesh keeps its own lids, which close further than mapped ones."""
    shapes = np.zeros((len(points), 68, 2))
    shapes[:, EYES] = points[:, EYES] if points.shape[1] == 68 else points[:, mesh.LIDS, :2]
    return IBUG_68.measure_openings(shapes)[:, :2]


def _first(values):
    return values[0] if len(values) else np.full(values.shape[1:], np.nan)
