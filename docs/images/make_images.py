"""Draw the manual's pictures of the bundled photo: `python docs/images/make_images.py`."""

from pathlib import Path

import cv2
import numpy as np

import facefit
from facefit.arrays import to_points
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb, write_photo

HERE = Path(__file__).parent
CHART_SIDE = 760
# The regions that the chart colours, and whether their numbers stand outside (1) or inside (-1).
CHART_REGIONS = {
    "jaw": ("#475569", 1),
    "right_brow": ("#b45309", 1),
    "left_brow": ("#b45309", 1),
    "nose": ("#047857", 1),
    "right_eye": ("#1d4ed8", 1),
    "left_eye": ("#1d4ed8", 1),
    "outer_lips": ("#be123c", 1),
    "inner_lips": ("#7e22ce", -1),
}


def headline(faces: facefit.Faces, zoom: int = 3) -> np.ndarray:
    """The head and shoulders, enlarged before the points are drawn."""
    cut = read_rgb(facefit.example_photo())[10:230, 40:410]
    photo = cv2.resize(cut, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    return faces.scaled(zoom, origin=(40, 10)).draw(photo)


def chart(faces: facefit.Faces) -> str:
    """An SVG of the numbered points, upright."""
    points = to_points(faces.points[0])
    points = Similarity.between(faces.mean, points).inverse()(points) * 0.86 * CHART_SIDE
    points += (1 + 1j) * CHART_SIDE / 2
    parts = [f'<rect width="{CHART_SIDE}" height="{CHART_SIDE}" rx="12" fill="#fff"/>']
    for line in faces.scheme.lines:
        path = " ".join(f"{point.real:.0f},{point.imag:.0f}" for point in points[list(line)])
        parts.append(f'<polyline points="{path}" fill="none" stroke="#cbd5e1" stroke-width="2"/>')
    for region, (colour, side) in CHART_REGIONS.items():
        for index in faces.scheme.regions[region]:
            point = points[index]
            label = point + 16 * side * outward(points, faces.scheme.lines, index)
            parts.append(
                f'<g fill="{colour}"><circle cx="{point.real:.0f}" cy="{point.imag:.0f}" r="4"/>'
                f'<text x="{label.real:.0f}" y="{label.imag + 5:.0f}">{index}</text></g>'
            )
    for text, x in (("The person's right", 110), ("The person's left", CHART_SIDE - 110)):
        parts.append(f'<text x="{x}" y="{CHART_SIDE - 24}" fill="#475569">{text}</text>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {CHART_SIDE} {CHART_SIDE}" '
        f'width="{CHART_SIDE}" font-family="sans-serif" font-size="14" text-anchor="middle">'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def outward(points: np.ndarray, lines: tuple[tuple[int, ...], ...], index: int) -> complex:
    """The direction across a point's line, away from the line's middle."""
    line = next(line for line in lines if index in line)
    at, closed = line.index(index), line[0] == line[-1]
    before = line[at - 1] if at else line[-2 if closed else 0]
    across = 1j * (points[line[min(at + 1, len(line) - 1)]] - points[before])
    area = (points[list(line)].conj() * np.roll(points[list(line)], -1)).imag.sum()
    return complex(-np.sign(area) * across / abs(across))


if __name__ == "__main__":
    found = facefit.align(facefit.example_photo())
    write_photo(HERE / "astronaut.jpg", headline(found))
    (HERE / "landmarks.svg").write_text(chart(found))
