"""dlib's imglab XML: whole pixels from 0, and named parts, of which a box may lack some."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from facefit.errors import FacefitError
from facefit.io.labels.label import Label, check_count, make_label
from facefit.io.labels.problems import NotLabels, Problems
from facefit.io.labels.sources import Sources


def read_imglab(path: Path, sources: Sources, problems: Problems) -> list[Label]:
    try:
        dataset = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # The last two: a bad encoding name.
        raise FacefitError(f"not valid XML: {error}") from error
    # dlib numbers the parts in the order of their names as text, so "10" comes before "2".
    names = sorted({part.get("name", "") for part in dataset.iterfind("images/image/box/part")})
    if dataset.tag != "dataset" or not names:
        raise NotLabels("not an imglab data set with parts")
    check_count(len(names))
    places = {name: index for index, name in enumerate(names)}
    labels = []
    for image in dataset.iterfind("images/image"):
        name = image.get("file", "")
        for number, box in enumerate(image.iterfind("box"), 1):
            if box.get("ignore") == "1" or box.find("part") is None:
                continue
            origin = f"{path}, box {number} of {name!r}"
            with problems.at(origin):
                labels.append(_label(box, places, sources.named_in(path, name), origin))
    return labels


def _label(box: ElementTree.Element, places: dict[str, int], source: Path, origin: str) -> Label:
    points = np.full((len(places), 2), np.nan)
    for part in box.iterfind("part"):
        place = places[part.get("name", "")]
        if not np.isnan(points[place, 0]):
            raise FacefitError(f"the part {part.get('name')!r} is given twice")
        points[place] = _numbers(part, "x", "y")
    left, top, width, height = _numbers(box, "left", "top", "width", "height")
    return make_label(source, points, origin, box=(left, top, left + width - 1, top + height - 1))


def _numbers(element: ElementTree.Element, *names: str) -> list[float]:
    try:
        return [float(element.attrib[name]) for name in names]
    except KeyError, ValueError:
        raise FacefitError(f"a <{element.tag}> needs numbers for {', '.join(names)}") from None
