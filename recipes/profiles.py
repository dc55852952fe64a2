"""Label the faces that `label` left out, most of them far turned, by a descriptor that knows profiles."""

import argparse
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from facefit import load_model
from facefit.arrays import to_points
from facefit.cascade.fitting import Cascade
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from recipes import solid
from recipes.crops import FACE
from recipes.descriptor import MILLIMETRES
from recipes.export import export_stage
from recipes.faces import N_POINTS, save_faces
from recipes.fitter import Fitter
from recipes.gather import averaged_fit
from recipes.label import aflw_labels, make_faces
from recipes.teachers import read_table

_WORST_SPREAD, _LEAST_CONFIDENCE = 0.028, 0.3
_STARTS = Similarity(1, 0), Similarity(0.85, 0)  # A profile's frame is smaller than a box says.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("checkpoint", type=Path, help="of the face's descriptor")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where the labels are")
    options = parser.parse_args()
    fitter, model = Fitter.load(FACE, options.checkpoint), load_model("default")
    stage, mean = replace(export_stage(fitter), n_passes=3), model.cascade.mean
    model, read = replace(model, cascade=Cascade(mean, (stage,))), lru_cache(1)(as_picture)
    head = aflw_labels(read_table(options.runs, "aflw"), options.data)[2]
    for name in ("fairface", "mtfl", "wider"):
        table, labels = read_table(options.runs, name), []
        left_out = ~np.load(options.runs / "labels" / f"{name}.kept.npy")
        table = {column: values[left_out] for column, values in table.items()}
        for number, (photo, given) in enumerate(
            zip(table["photo"], map(Similarity._make, table["frame"].tolist()), strict=True)
        ):
            picture = read(photo)
            fit = max(
                (model.cascade.fit(picture, given.after(start)) for start in _STARTS),
                key=lambda fit: fit.confidence_and_visibility()[0],
            )
            points, visible, confidence, spread = averaged_fit(model, picture, fit.frame)
            axes = (
                to_points((fitter.axes.numpy() @ np.append(fit.view.summary, 1)).reshape(3, 2))
                * fit.view.frame.turn
                / MILLIMETRES
            )
            shape = np.append(given.inverse()(points), np.full(N_POINTS - 68, np.nan))
            place = np.append(axes / given.turn, np.nan)
            visible = np.minimum(visible, solid.unhidden(head, solid.turn_of(place[None]))[0].round())
            good = (
                spread < _WORST_SPREAD
                and confidence > _LEAST_CONFIDENCE
                and given.inverse().after(fit.frame).departure() < 0.6
            )
            table["spread"][number] = spread
            labels.append((shape, visible, good, False, place))
        faces = make_faces(name, table, tuple(zip(*labels, strict=True)), mean)
        faces = [face._replace(kind="turned") for face in faces]
        save_faces(faces, options.runs / "labels" / f"turned-{name}")
        print(f"{name}: {len(faces)} of {len(labels)} faces", flush=True)


if __name__ == "__main__":
    main()
