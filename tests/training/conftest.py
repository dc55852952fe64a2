"""Generated labelled photos: warps of the astronaut, and drawings of a long, lopsided arrow."""

import csv
import json

import cv2
import numpy as np
import pytest

import facefit
from facefit.io.images.files import write_photo

ARROW = np.array([[-45, -6], [15, -6], [15, -15], [45, 0], [15, 9], [-45, 9]], float)


@pytest.fixture(scope="session")
def draw_arrow():
    def draw(seed):
        """A grey picture, the arrow's corners, and a rough box."""
        rng = np.random.default_rng(seed)
        warp = np.eye(2) * rng.uniform(0.9, 1.2) + rng.normal(0, 0.05, (2, 2))
        points = (ARROW + rng.normal(0, 1.2, ARROW.shape)) @ warp + rng.normal(90, 8, 2)
        picture = cv2.resize(rng.integers(0, 110, (9, 9), np.uint8), (180, 180))
        cv2.fillPoly(picture, [np.round(16 * points).astype(np.int32)], 220, cv2.LINE_AA, 4)
        return picture, points, np.r_[points.min(axis=0), points.max(axis=0)] + rng.normal(0, 2, 4)

    return draw


@pytest.fixture(scope="session")
def arrows(tmp_path_factory, draw_arrow):
    """A COCO file with boxes. Every third arrow has one point unlabelled, and one box is a slip."""
    folder, images, annotations = tmp_path_factory.mktemp("arrows"), [], []
    for number in range(30):
        picture, points, box = draw_arrow(number)
        write_photo(folder / f"{number}.png", np.dstack([picture] * 3))
        keypoints = np.column_stack([points, np.full(6, 2)])
        if number % 3 == 0:
            keypoints[number // 3 % 6] = 0
        images.append({"id": number, "file_name": f"{number}.png"})
        bbox = [*box[:2], *box[2:] - box[:2]]
        if number == 4:
            bbox = [0, 0, 2, 2]
        annotations.append({"image_id": number, "keypoints": keypoints.ravel().tolist(), "bbox": bbox})
    (folder / "arrows.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return folder / "arrows.json"


@pytest.fixture(scope="session")
def five_points(astronaut):
    """Model-labelled: the outer eye corners, the tip of the nose and the corners of the mouth."""
    return facefit.align(astronaut).points[0, [36, 45, 30, 48, 54]]


@pytest.fixture(scope="session")
def portraits(tmp_path_factory, astronaut, five_points):
    """A CSV file of ten warps of the astronaut."""
    folder, rng = tmp_path_factory.mktemp("portraits"), np.random.default_rng(0)
    with (folder / "points.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["source", *(f"{axis}_{index}" for index in range(5) for axis in "xy")])
        for number in range(10):
            warp = np.eye(2) + rng.normal(0, 0.06, (2, 2))
            warp = np.c_[warp, (128, 100) - warp @ five_points.mean(axis=0)]
            write_photo(folder / f"{number}.jpg", cv2.warpAffine(astronaut, warp, (256, 300)))
            table.writerow([f"{number}.jpg", *cv2.transform(five_points[None], warp).ravel()])
    return folder / "points.csv"
