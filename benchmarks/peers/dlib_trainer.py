"""Train dlib's shape predictor at its defaults, and fit boxes with it. Runs in the peers' environment.

python -m benchmarks.peers.dlib_trainer LABELS.xml BOXES.csv POINTS.csv
"""

import csv
import sys
import tempfile
from pathlib import Path

import dlib


def main(labels, boxes, points):
    with tempfile.TemporaryDirectory() as folder:
        dlib.train_shape_predictor(
            str(labels), f"{folder}/model.dat", dlib.shape_predictor_training_options()
        )
        predictor = dlib.shape_predictor(f"{folder}/model.dat")
    with boxes.open(newline="") as given, points.open("w", newline="") as fitted:
        table = csv.writer(fitted)
        table.writerow(["source", *(f"{axis}_{index}" for index in range(68) for axis in "xy")])
        for source, *box in list(csv.reader(given))[1:]:
            photo = str(boxes.parent / source)
            shape = predictor(dlib.load_rgb_image(photo), dlib.rectangle(*(round(float(x)) for x in box)))
            table.writerow([photo, *(value for part in shape.parts() for value in (part.x, part.y))])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
