"""Results as labels, to be corrected in a labelling tool and trained on: COCO keypoints and .pts."""

import json
import math
import shutil
from collections.abc import Iterator
from itertools import groupby, pairwise
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np

from facefit.arrays import Floats
from facefit.cascade.confidence import FOUND
from facefit.results.faces import FIELDS
from facefit.results.rows import Blocks, Layout
from facefit.results.table_writers import provenance

_MAX_BYTES_IN_MEMORY = 1024**2


def write_coco(file: IO[bytes], layout: Layout, blocks: Blocks) -> None:
    """One image for each photo or frame, with or without faces, and one annotation for each face."""
    info = {"description": "Model-labelled landmarks", **provenance(layout)}
    file.write(b'{"info": %b,\n"categories": [%b],\n"annotations": [' % (_json(info), _category(layout)))
    n_points, spans, n_faces = layout.scheme.n_points, layout.spans, 0
    annotation = (
        b'{"id": %d, "image_id": %d, "category_id": 1, "iscrowd": 0, "face_id": %d, "score": %.4f, '
        b'"bbox": [%.3f, %.3f, %.3f, %.3f], "area": %.1f, '
        + b'"num_keypoints": %d, "keypoints": [%b]'
        % (n_points, b", ".join([b"%.3f,%.3f,%d"] * n_points))
    )
    with SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY) as images:
        for image_id, (source, when, size, faces) in enumerate(_pictures(layout, blocks), 1):
            image = {"id": image_id, "file_name": source, "width": size[0], "height": size[1]}
            images.write(_comma(image_id) + _json(image | when))
            for row in faces:
                n_faces += 1
                x0, y0, x1, y1 = row[spans["boxes"]].tolist()
                state = 1 + (row[spans["visibility"]] >= FOUND)
                keypoints = np.stack([*row[spans["points"]].reshape(2, -1), state], axis=1).ravel().tolist()
                head = n_faces, image_id, row[spans["ids"].start], row[spans["confidence"].start]
                box = x0, y0, x1 - x0, y1 - y0, (x1 - x0) * (y1 - y0)
                file.write(
                    _comma(n_faces) + annotation % (*head, *box, *keypoints) + _extras(layout, row) + b"}"
                )
        file.write(b'\n],\n"images": [')
        images.seek(0)
        shutil.copyfileobj(images, file)
    file.write(b"\n]}\n")


def pts_files(layout: Layout, blocks: Blocks) -> Iterator[tuple[int, list[bytes]]]:
    """For each picture: its frame, and a .pts file for each of its faces."""
    n_points, spans = layout.scheme.n_points, layout.spans
    text = b"version: 1\nn_points: %d\n{\n%b}\n" % (n_points, b"%.3f %.3f\n" * n_points)
    for _, when, _, faces in _pictures(layout, blocks):
        points = (row[spans["points"]].reshape(2, -1).T + 1 for row in faces)  # .pts counts pixels from 1.
        yield when.get("frame", 1), [text % tuple(xy.ravel().tolist()) for xy in points]


def _pictures(
    layout: Layout, blocks: Blocks
) -> Iterator[tuple[str, dict[str, int], list[int], list[Floats]]]:
    """The source, a video's frame and shot, the size and the faces' rows of each photo or frame."""
    spans = layout.spans
    named = ((source, row) for source, rows in blocks for row in rows)
    when = spans.get("frame", slice(0))
    for (source, _), group in groupby(named, lambda pair: (pair[0], pair[1][when].tolist())):
        rows = [row for _, row in group]
        faces = [row for row in rows if row[spans["ids"].start] >= 0]
        numbers: dict[str, int] = {
            key: int(rows[0][spans[key].start]) for key in ("frame", "shot") if key in spans
        }
        yield source, numbers, rows[0][spans["size"]].astype(int).tolist(), faces


def _extras(layout: Layout, row: Floats) -> bytes:
    """An annotation's further keys: the person, and the columns of the measures."""
    spans, values = layout.spans, row.tolist()
    person = values[spans["person_ids"].start] if layout.timed else math.nan
    text = b', "person_id": %d' % person if person >= 0 else b""
    measured = {
        name: None if math.isnan(value) else round(value, decimals or None)
        for key, span in spans.items()
        if key in FIELDS and FIELDS[key].only in layout.measures
        for (name, decimals), value in zip(layout.columns[span], values[span], strict=True)
    }
    return text + b', "measures": ' + _json(measured) if measured else text


def _category(layout: Layout) -> bytes:
    scheme = layout.scheme
    return _json(
        {
            "id": 1,
            "name": "face",
            "supercategory": "face",
            "keypoints": [str(i) for i in range(scheme.n_points)],
            "skeleton": [[a + 1, b + 1] for line in scheme.lines for a, b in pairwise(line)],
        }
    )


def _json(value: Any) -> bytes:
    return json.dumps(value).encode()


def _comma(number: int) -> bytes:
    return b"\n" if number == 1 else b",\n"
