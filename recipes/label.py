"""Merge the sets' own labels, facefit's fits and the teachers' points into one label for each face."""

import argparse
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facefit.arrays import Floats, Pixels, Points, to_pairs
from facefit.descriptors.base import sample_maps
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from facefit.model import load_model
from recipes import solid, teachers
from recipes.faces import Face, cut_around, save_faces
from recipes.parts import EYES, IRISES, N_POINTS
from recipes.sets import SETS, read_aflw
from recipes.teachers import Table, read_table

# GhostOne's shares in the jaw, brows and nose, and in the eyes and lips, which it sees smaller than we do.
_GHOST_SHARES = np.repeat([0.45, 0.3], [36, 32])
_SURE_SPREAD, _WORST_SPREAD = 0.02, 0.03  # In face sizes.
_LEAST_CONFIDENCE = 0.3
_TURNED = 45  # In degrees. Faces of the large sets that are turned further are a kind of their own.
_SMALLEST_FOR_IRISES = 70  # In pixels.
_LARGEST_FACE, _REACH = 256, 1.3  # Of a stored cut: in pixels, and from its centre in face sizes.


class Labels(NamedTuple):
    """One set's, as in `Face`, but in the coordinates of each face's rough frame.

    visible: (n, 68). turns: (n,), in degrees. good: (n,), whether a face is fit to train on.
    """

    points: Points
    visible: Floats
    places: Points
    turns: Floats
    spread: Floats
    blendshapes: Floats
    good: NDArray[np.bool_]


def aflw_labels(table: Table, data: Path) -> tuple[Points, Points, Floats]:
    """AFLW2000's points in 300-W's convention, (n, 68), its placements, (n, 4), and its mean head."""
    labels = {photo.name: label for photo, label in read_aflw(data / "aflw2000/train").items()}
    labels = [labels[Path(photo).name] for photo in table["photo"]]
    heads = np.array([solid.in_head_axes(points, angles) for angles, points in labels])
    places = np.array([solid.placement(points, angles) for angles, points in labels])
    places = solid.relative(places, *table["frame"].T[..., None])
    sure = table["trains"] & (table["confidence"] > 0.9) & (table["spread"] < _SURE_SPREAD)
    heads += solid.convention_offsets(heads[sure], places[sure], table["fit"][sure])
    return solid.project(heads, places), places, heads.mean(axis=0)


def blend(fit: Points, ghost: Points, turns: Floats, head: Floats) -> tuple[Points, Floats]:
    """The points, (n, 68), and how far the two teachers lie apart, (n,).

    GhostOne counts for less where it has lost the face, in full profile, and at eyes that are nearly shut.
    It has no say in the points that the head hides, which it puts on the outline. head: the mean one.
    """
    unhidden = solid.unhidden(head, turns)
    apart = np.average(np.abs(ghost - fit)[:, 27:], axis=1, weights=unhidden[:, 27:] + 1e-6)
    trust = np.interp(apart, [0.04, 0.08], [1, 0]) * np.interp(np.abs(turns), [55, 80], [1, 0.6])
    shares = trust[:, None] * unhidden * _GHOST_SHARES
    for eye, opening in zip(EYES, IBUG_68.measure_openings(to_pairs(fit)).T, strict=False):
        shares[:, eye[:6]] *= np.interp(opening, [0.08, 0.16], [0, 1])[:, None]
    return (fit + shares * (ghost - fit)).astype(np.complex64), apart


def shut(points: Points) -> Points:
    """Bring the lids of eyes that are known to be shut nearly together."""
    for upper, lower in (([37, 38], [41, 40]), ([43, 44], [47, 46])):
        gap = points[:, lower] - points[:, upper]
        excess = gap * (1 - 0.006 / np.abs(gap).clip(0.006))
        points[:, upper] += 0.7 * excess
        points[:, lower] -= 0.3 * excess
    return points


def merge(name: str, table: Table, ghost: Points, poses: list[Points], head: Floats) -> Labels:
    """poses: each face's placement from its fit alone, and with its mesh."""
    fit, own, visible, trains = table["fit"], table["points"], table["fit_visible"], table["trains"]
    meshed, turns = teachers.mesh_agrees(table), solid.turn_of(poses[0])
    points, apart = blend(fit, ghost, turns, head)
    spread = np.maximum(table["spread"], (apart / 3).clip(max=_SURE_SPREAD))
    good = table["found"] & (spread < _WORST_SPREAD) & (table["confidence"] > _LEAST_CONFIDENCE)
    good &= np.abs(fit.mean(axis=1)) < 0.45
    if name == "300w":  # The models even out the labellers' slips.
        points += np.where(trains, 0.7, 1)[:, None] * (own - points)
        good, spread = np.ones_like(good), np.zeros_like(spread)
    elif name == "merl":  # Its labels are off by a small shift as a whole.
        own = own - np.nanmean(own - points, axis=1, keepdims=True)
        points += 0.3 * np.nan_to_num(own - points)
        visible = table["visible"]
    elif name == "aflw":
        share = np.maximum(np.interp(np.abs(turns), [40, 70], [0, 0.7]), ~good)
        points += share[:, None] * (own - points)
        good, meshed = np.ones_like(good), meshed & (share < 0.3)
        spread = np.where(share > 0.3, 0.015, spread)
    elif name == "shut":
        points = shut(points)
    irises = np.where(meshed[:, None], teachers.mesh_irises(table), table["fit_irises"])
    places = np.where((meshed | (name == "aflw"))[:, None], poses[1], np.nan)
    blendshapes = np.where(meshed[:, None, None], table["blendshapes"], np.nan)
    return Labels(np.column_stack([points, irises]), visible, places, turns, spread, blendshapes, good)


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
    values = np.median(sample_maps(photo[..., None], frame(places).astype(np.complex64)), axis=1) + 4
    return values[:2].max() / np.median(values[2:])


def eyes_seen(name: str, photo: Pixels, frame: Similarity, points: Points, visible: Floats) -> Floats:
    """(68,) -> (N_POINTS,): with the irises, which shut lids hide, and without eyes behind dark glasses."""
    visible = np.r_[visible, np.ones(N_POINTS - 68)]
    brightness = darkness(photo, frame, points)
    doubt = 1 - max(visible[36:42].mean(), visible[42:48].mean())
    openings = IBUG_68.measure_openings(to_pairs(points[:68]))
    for eye, iris, opening in zip(EYES, IRISES, openings[:2], strict=True):
        if name not in ("merl", "shut", "ck"):
            # Deep-set eyes are dark too, so the fit must also doubt them.
            if brightness - 0.7 * doubt < 0.22 and brightness < 0.6:
                visible[eye[:6]] = 0
            # A fit may take glare for a cover, and a mirrored lens for a clear one, so these stay unknown.
            elif brightness - 0.7 * doubt < 0.42 or doubt > 0.15:
                visible[eye[:6]] = np.nan
        visible[iris] = visible[eye[:6]].mean() * np.interp(opening, [0.09, 0.15], [0, 1])
    return visible


def make_faces(name: str, table: Table, labels: Labels, mean: Points, head: Floats) -> list[Face]:
    """head: the mean one, (68, 3), which says what a turned head hides."""
    read, faces, unhidden = lru_cache(1)(as_picture), [], solid.unhidden(head, labels.turns)
    for index in np.flatnonzero(labels.good):
        photo, given = table["photo"][index], Similarity(*table["frame"][index])
        own = Similarity.between(mean, labels.points[index, :68])
        grey, to_cut = cut_around(read(photo), given.after(own), _LARGEST_FACE, _REACH)
        frame = to_cut.after(given).after(own)
        points = own.inverse()(labels.points[index]).astype(np.complex64)
        if frame.size < _SMALLEST_FOR_IRISES:
            points[68:] = np.nan
        visible = eyes_seen(name, grey, frame, points, labels.visible[index])
        behind = np.flatnonzero(unhidden[index] < 0.5)
        visible[behind] = unhidden[index, behind] * np.nan_to_num(visible[behind], nan=1)
        turned = name in ("fairface", "mtfl", "wider") and abs(labels.turns[index]) > _TURNED
        face = Face(
            kind="turned" if turned else name,
            held_out=not table["trains"][index],
            pixels=grey,
            frame=frame,
            points=points,
            visible=visible,
            place=solid.relative(labels.places[index], *own),
            spread=labels.spread[index],
            photo=photo,
            blendshapes=labels.blendshapes[index],
        )
        faces.append(face)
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
    poser = teachers.PoseRegression(aflw, aflw_places)
    ghost_map = teachers.learn_ghost_map(read_table(options.runs, "300w"))
    for name in options.sets:
        table = aflw if name == "aflw" else read_table(options.runs, name)
        poses = [aflw_places, aflw_places] if name == "aflw" else poser(table)
        labels = merge(name, table, teachers.ghost_points(table, ghost_map), poses, head)
        faces = make_faces(name, table, labels, mean, head)
        save_faces(faces, options.runs / "labels" / name)
        print(f"{name}: {len(faces)} of {len(labels.good)} faces", flush=True)


if __name__ == "__main__":
    main()
