"""One set of labels, written by hand in every format. All stand for `POINTS` on a 64x48 photo, a.png."""

import json

import numpy as np
import pytest
from PIL import Image

POINTS = [[10.0, 20.0], [30.0, 21.0], [19.0, 35.0]]

COCO = {
    "images": [{"id": 7, "file_name": "a.png", "width": 64, "height": 48}],
    "annotations": [{"image_id": 7, "bbox": [5, 6, 40, 35], "keypoints": [10, 20, 2, 30, 21, 1, 19, 35, 2]}],
}
SAMPLES = {
    "a.pts": "version: 1\nn_points: 3\n{\n11 21\n31 22\n20 36\n}\n",
    "a.ljson": json.dumps({"version": 2, "landmarks": {"points": [[20, 10], [21, 30], [35, 19]]}}),
    "coco.json": json.dumps(COCO),
    "imglab.xml": """<?xml version='1.0' encoding='ISO-8859-1'?>
<dataset><images><image file='a.png'><box top='6' left='5' width='41' height='36'>
<part name='00' x='10' y='20'/><part name='01' x='30' y='21'/><part name='02' x='19' y='35'/>
</box></image></images></dataset>""",
    "points.csv": "source,x_0,y_0,x_1,y_1,x_2,y_2\na.png,10.0,20.0,30.0,21.0,19.0,35.0\n",
}


@pytest.fixture
def points():
    return np.array(POINTS)


@pytest.fixture
def samples():
    return SAMPLES


@pytest.fixture
def coco():
    return json.loads(SAMPLES["coco.json"])


@pytest.fixture
def write(tmp_path):
    """`write(name, content)` makes a file beside a.png and returns its path. No content makes a photo."""

    def write(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("L", (64, 48)).save(path)
        elif isinstance(content, dict):
            path.write_text(json.dumps(content))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    write("a.png")
    return write
