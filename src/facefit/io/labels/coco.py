"""COCO keypoints: x, y, v for each point, from 0; v is 0 unlabelled, 1 hidden, 2 visible."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facefit.errors import FacefitError
from facefit.io.labels.documents import as_numbers, member, read_json
from facefit.io.labels.label import Label, check_count, make_label, plain_placeholders
from facefit.io.labels.problems import NotLabels, Problems
from facefit.io.labels.sources import Sources, is_clip


def read_coco(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    document = read_json(path)
    if not isinstance(document, dict) or "annotations" not in document:
        raise NotLabels('not COCO keypoints: it has no "annotations"')
    annotations = member(document, "annotations", list)
    if not any(isinstance(annotation, dict) and annotation.get("keypoints") for annotation in annotations):
        raise NotLabels('none of its annotations has "keypoints"')
    images = _by_id(member(document, "images", list))
    labels = []
    for number, annotation in enumerate(annotations, 1):
        origin = f"{path}, annotation {number}"
        with problems.at(origin):
            image_id = str(member(annotation, "image_id", object))
            if annotation.get("iscrowd") in (1, "1") or not annotation.get("keypoints"):
                continue
            points, states = _keypoints(annotation)
            # COCO lists objects that nobody has put points on.
            if np.count_nonzero((states > 0) & ~plain_placeholders(points)) < 2:
                continue
            if image_id not in images:
                raise FacefitError(f"no image has the id {image_id[:40]}")
            source, frame = _source(images[image_id], path, sources)
            box = _box(annotation)
            labels.append(make_label(source, points, origin, hidden=states == 1, box=box, frame=frame))
    info = document.get("info")
    if any(label.visible.any() for label in labels) or (isinstance(info, dict) and "facefit_version" in info):
        return labels
    # MMPose's face sets, among others, have v = 1 for every labelled point.
    return [replace(label, visible=label.labelled) for label in labels]


def _by_id(images: list[Any]) -> dict[str, Any]:
    by_id: dict[str, Any] = {}
    for image in images:
        key = str(member(image, "id", object))
        if by_id.setdefault(key, image) != image:
            raise FacefitError(f"two images have the id {key[:40]}")
    return by_id


def _keypoints(annotation: dict[str, Any]) -> tuple[Any, Any]:
    values = as_numbers(annotation["keypoints"], '"keypoints"')
    if values.size % 3:
        raise FacefitError(f'"keypoints" has {values.size} numbers; it needs x, y, v for each point')
    values = values.reshape(-1, 3)
    check_count(len(values))
    states = values[:, 2]
    if not np.isin(states, (0, 1, 2)).all():
        raise FacefitError('every third number of "keypoints" must be 0, 1 or 2')
    return np.where(states[:, None] > 0, values[:, :2], np.nan), states


def _source(image: dict[str, Any], path: Path, sources: Sources) -> tuple[Path, int | None]:
    source = sources.named_in(path, member(image, "file_name", str))
    stated = as_numbers([image.get("width"), image.get("height")], '"width" and "height"')
    width, height = sources.size(source)
    if stated.shape == (2,) and (stated > 0).all() and (stated != (width, height)).any():
        raise FacefitError(
            f"{source} is {width}x{height}, but was labelled at {stated[0]:g}x{stated[1]:g}; "
            "it has been resized or turned since"
        )
    return source, member(image, "frame", int) if is_clip(source) else None


def _box(annotation: dict[str, Any]) -> list[float] | None:
    if not annotation.get("bbox"):
        return None
    values = as_numbers(annotation["bbox"], '"bbox"')
    if values.shape != (4,):
        raise FacefitError('"bbox" must be x, y, width, height')
    x, y, width, height = values.tolist()
    return [x, y, x + width, y + height]
