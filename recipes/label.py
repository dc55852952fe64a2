"""Merge the sets' own labels, facefit's averaged fits and MediaPipe's meshes into one label for each face."""

import argparse
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facefit.arrays import Floats, Pixels, Points, to_pairs
from facefit.descriptors.base import sample_map
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from facefit.model import load_model
from facefit.picture import Picture
from recipes import solid
from recipes.faces import EYES, IRISES, N_POINTS, Face, save_faces
from recipes.sets import read_aflw
from recipes.teachers import PoseRegression, Table, learn_mesh_map, mesh_points, read_table

SETS = ("300w", "aflw", "merl", "shut", "ck", "footage", "fairface", "mtfl", "wider")

_WORST_SPREAD, _WORST_DISAGREEMENT = 0.02, 0.03  # In face sizes.
_MOST_TURN = 42  # In degrees. A model that never saw profiles puts an eye in the hair, and is sure of it.
_LARGEST_FACE, _REACH = 256, 1.3  # Of a stored cut: in pixels, and from its centre in face sizes.


def aflw_labels(table: Table, data: Path) -> tuple[Points, Points, Floats]:
    """AFLW2000's points in 300-W's convention, (n, 68), its placements, (n, 4), and its mean head."""
    labels = {photo.name: label for photo, label in read_aflw(data / "aflw2000/train").items()}
    labels = [labels[Path(photo).name] for photo in table["photo"]]
    heads = np.array([solid.in_head_axes(points, angles) for angles, points in labels])
    places = np.array([solid.placement(points, angles) for angles, points in labels])
    places = solid.relative(places, *table["frame"].T[..., None])
    sure = table["trains"] & (table["confidence"] > 0.9) & (table["spread"] < _WORST_SPREAD)
    heads += solid.convention_offsets(heads[sure], places[sure], table["fit"][sure])
    return solid.project(heads, places), places, heads.mean(axis=0)


def blend(fit: Points, mesh: Points) -> Points:
    """(n, N_POINTS). The mesh counts for more at the eyes and lips, and alone at an eye that it sees shut."""
    shares = np.tile(np.repeat([0.15, 0.3, 0.6, 0.55], [17, 19, 12, 20]), (len(fit), 1))
    for eye, opening in zip(EYES, IBUG_68.measure_openings(to_pairs(mesh[:, :68])).T, strict=False):
        shares[:, eye[:6]] = np.interp(opening, [0.12, 0.22], [1, 0.6])[:, None]
    return np.column_stack(
        [np.where(np.isnan(mesh[:, :68]), fit, fit + shares * (mesh[:, :68] - fit)), mesh[:, 68:]]
    )


def shut(points: Points) -> Points:
    """Bring the lids of eyes that are known to be shut nearly together."""
    for upper, lower in (([37, 38], [41, 40]), ([43, 44], [47, 46])):
        gap = points[:, lower] - points[:, upper]
        excess = gap * (1 - 0.006 / np.abs(gap).clip(0.006))
        points[:, upper] += 0.7 * excess
        points[:, lower] -= 0.3 * excess
    return points


def merge(name: str, table: Table, mesh: Points, turns: Floats) -> tuple[Points, Floats, Any, Any]:
    """Points, their visibility, whether they are fit to train on, and whether a mesh confirms them."""
    fit, own, visible = table["fit"], table["points"], table["fit_visible"]
    confirmed = np.abs(mesh[:, 17:68] - fit[:, 17:]).mean(axis=1) < _WORST_DISAGREEMENT
    points = blend(fit, np.where(confirmed[:, None], mesh, np.nan))
    sure = table["found"] & (table["spread"] < _WORST_SPREAD) & (table["confidence"] > 0.6)
    good = sure & (np.abs(turns) < _MOST_TURN + 10 * confirmed) & (np.abs(fit.mean(axis=1)) < 0.45)
    if name == "300w":  # The models even out the labellers' slips.
        points[:, :68] += 0.7 * (own - points[:, :68]) * table["trains"][:, None]
        points[~table["trains"], :68], good = own[~table["trains"]], np.ones_like(good)
    elif name == "merl":  # Its labels are off by a small shift as a whole.
        own = own - np.nanmean(own - points[:, :68], axis=1, keepdims=True)
        points[:, :68] += 0.3 * np.nan_to_num(own - points[:, :68])
        visible, good = table["visible"], sure
    elif name == "aflw":
        share = np.maximum(np.interp(np.abs(turns), [35, 58], [0, 1]), ~sure)[:, None]
        points[:, :68] += share * (own - points[:, :68])
        visible = np.where(share > 0.9, np.nan, visible)
        visible[:, 27:] = np.nan_to_num(visible[:, 27:], nan=1)
        good, confirmed = np.ones_like(good), confirmed & (share[:, 0] < 0.3)
    elif name == "shut":
        points = shut(points)
    points[~confirmed, 68:] = np.nan
    return points, visible, good, confirmed


def darkness(photo: Pixels, frame: Similarity, points: Points) -> float:
    """How bright the skin just around the eyes is, against the cheeks and the nose. Dark glasses dim it."""
    grid = (np.linspace(-1, 1, 5) + 1j * np.linspace(-1, 1, 5)[:, None]).ravel()
    eyes = [points[eye[:6]].mean() for eye in EYES]
    cheeks = [(eye + corner) / 2 + 0.05j for eye, corner in zip(eyes, points[[48, 54]], strict=True)]
    places = (
        np.array([*(eye + 0.05j for eye in eyes), *cheeks, points[30]])[:, None]
        + 0.05 * grid.real
        + 0.02j * grid.imag
    )
    values = np.median(sample_map(photo, frame(places)), axis=1) + 4
    return values[:2].max() / np.median(values[2:])


def stored_cut(picture: Picture, frame: Similarity) -> tuple[Pixels, Similarity]:
    """The grey pixels around a face, shrunk if it is large, and the similarity from the photo's to theirs."""
    x0, y0, x1, y1 = (max(round(side), 0) for side in frame.after(Similarity(2 * _REACH, 0)).box())
    pixels, factor = Picture(picture.pixels[y0:y1, x0:x1]), min(_LARGEST_FACE / frame.size, 1)
    grey = pixels.resize(pixels.width, pixels.height)
    grey = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return grey, Similarity(factor, factor * complex(0.5 - x0, 0.5 - y0) - 0.5 - 0.5j)


def eyes_seen(name: str, photo: Pixels, frame: Similarity, points: Points, visible: Floats) -> Floats:
    """(68,) -> (N_POINTS,): with the irises, which shut lids hide, and without eyes behind dark glasses."""
    visible = np.r_[visible, np.ones(N_POINTS - 68)]
    # Deep-set eyes are dark too, so the fit must also doubt them; what lies between is left unknown.
    dark = darkness(photo, frame, points) - 0.7 * (1 - max(visible[36:42].mean(), visible[42:48].mean()))
    openings = IBUG_68.measure_openings(to_pairs(points[:68]))
    for eye, iris, opening in zip(EYES, IRISES, openings[:2], strict=True):
        if dark < 0.42 and name not in ("merl", "shut", "ck"):
            visible[eye[:6]] *= 0 if dark < 0.22 else np.nan
        visible[iris] = visible[eye[:6]].mean() * np.interp(opening, [0.09, 0.15], [0, 1])
    return visible


def make_faces(name: str, table: Table, labels: tuple[Any, ...], mean: Points) -> list[Face]:
    """labels: what `merge` gives, and the placements."""
    read, faces = lru_cache(1)(as_picture), []
    for index, (points, visible, good, confirmed, place) in enumerate(zip(*labels, strict=True)):
        if not good:
            continue
        photo, given = table["photo"][index], Similarity(*table["frame"][index])
        own = Similarity.between(mean, points[:68])
        grey, to_cut = stored_cut(read(photo), given.after(own))
        frame, points = to_cut.after(given).after(own), own.inverse()(points).astype(np.complex64)
        labelled = points, eyes_seen(name, grey, frame, points, visible), solid.relative(place, *own)
        spread = 0.015 if name == "aflw" and not confirmed else table["spread"][index] * (name != "300w")
        blendshapes = np.where(confirmed, table["blendshapes"][index], np.nan)
        faces.append(
            Face(name, not table["trains"][index], grey, frame, *labelled, spread, photo, blendshapes)
        )
    return faces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the gathered faces are")
    options = parser.parse_args()
    mean = load_model("default").cascade.mean
    aflw = read_table(options.runs, "aflw")
    aflw["points"], aflw_places, head = aflw_labels(aflw, options.data)
    poser, mesh_map = PoseRegression(aflw, aflw_places), learn_mesh_map(read_table(options.runs, "300w"))
    for name in options.sets:
        table = aflw if name == "aflw" else read_table(options.runs, name)
        rough, places = (aflw_places, aflw_places) if name == "aflw" else poser(table)
        turns = solid.turn_of(np.where(np.isnan(places), rough, places))
        points, visible, good, confirmed = merge(name, table, mesh_points(table, mesh_map), turns)
        unhidden = solid.unhidden(head, turns)
        visible = np.where(unhidden < 0.5, unhidden * np.nan_to_num(visible, nan=1), visible)
        places = np.where((confirmed | (name == "aflw"))[:, None], places, np.nan)
        faces = make_faces(name, table, (points, visible, good, confirmed, places), mean)
        save_faces(faces, options.runs / "labels" / name)
        np.save(options.runs / "labels" / f"{name}.kept.npy", good)
        print(f"{name}: {len(faces)} of {len(good)} faces, {confirmed[good].sum()} with a mesh", flush=True)


if __name__ == "__main__":
    main()
