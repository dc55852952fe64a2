"""Draw the manual's pictures from facefit's results: `python docs/images/make_images.py`.

It needs matplotlib, for its fonts and its portrait of Grace Hopper. Both photos are in the public domain.
"""

from pathlib import Path

import cv2
import numpy as np
from matplotlib import cbook, patheffects
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

import facefit
from facefit.arrays import to_points
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import read_rgb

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
# The overview's size in pixels, and its colours.
WIDTH, ROW, GAP = 1660, 400, 20
GROUND, TRACK, TEXT, FAINT = "#10141c", "#252c3a", "#e8ecf4", "#93a0b5"
MINT, AMBER, BLUE = "#2ef0be", "#ffd640", "#60beff"
BLENDSHAPES = ("mouthSmileLeft", "mouthSmileRight", "eyeSquintLeft", "browDownLeft", "jawOpen")
UNITS = {"06": "cheek raiser", "12": "lip corner puller", "25": "lips part"}


def overview(photos):
    """A row for each photo: the face, its eyes and lips enlarged, and some of its measures."""
    height = len(photos) * (ROW + GAP) + GAP
    figure = Figure((WIDTH / 100, height / 100), facecolor=GROUND)

    def panel(x, y, width, tall):
        axes = figure.add_axes((x / WIDTH, 1 - (y + tall) / height, width / WIDTH, tall / height))
        axes.set_axis_off()
        return axes

    for number, photo in enumerate(photos):
        rgb, face, top = read_rgb(photo), facefit.align(photo, measure="all")[0], GAP + number * (ROW + GAP)
        points, half = to_points(face.points), (ROW - GAP) // 2
        unit = abs(points[45] - points[36])
        views = {
            (GAP, top, 460, ROW): (points[30] - 0.12j * unit, 3.1 * unit),
            (460 + 2 * GAP, top, 560, half): (points[36:48].mean(), 1.4 * unit),
            (460 + 2 * GAP, top + half + GAP, 560, half): (points[48:].mean(), 1.4 * unit),
        }
        for place, (centre, span) in views.items():
            draw_view(panel(*place), rgb, face, centre, span / place[2], place[2:])
        draw_measures(panel(1020 + 4 * GAP, top, WIDTH - 1020 - 6 * GAP, ROW), face)
    return figure


def draw_view(axes, rgb, face, centre, step, size):
    """The photo around `centre`, at `step` of its pixels to one of the view's, with the face's results."""
    corner = centre - step * complex(*size) / 2
    to_view, zoom = Similarity(step, corner).inverse(), 1 / step
    axes.imshow(cv2.warpAffine(rgb, to_view.matrix(), size, flags=cv2.INTER_LANCZOS4), aspect="auto")
    axes.set_autoscale_on(False)
    points = to_view(to_points(face.points))
    scale = abs(points[45] - points[36]) / 400
    curves = [
        to_view(to_points(face.outline(name)))
        for name in face.scheme.regions
        if name.endswith(("eye", "lips"))
    ]
    curves = [np.append(curve, curve[0]) for curve in curves]
    for curve in curves + [points[list(line)] for line in face.scheme.lines if line[0] != line[-1]]:
        axes.plot(curve.real, curve.imag, color=MINT, linewidth=0.6 + 0.8 * scale, alpha=0.85)
    axes.scatter(points.real, points.imag, 4 + 16 * scale, MINT, linewidths=0, zorder=3)
    edge = [patheffects.withStroke(linewidth=2.5 + 1.5 * scale, foreground=GROUND, alpha=0.45)]
    for x, y, radius in face.irises:
        iris = to_view(complex(x, y))
        axes.add_patch(
            Circle((iris.real, iris.imag), radius * zoom, fill=False, color=AMBER, linewidth=0.6 + scale)
        )
        tip = iris + 600 * scale * gaze_in_picture(face)
        style = {"arrowstyle": "-|>", "color": AMBER, "linewidth": 1.2 + scale, "shrinkA": 0, "shrinkB": 0}
        style |= {"mutation_scale": 8 + 8 * scale, "path_effects": edge}
        axes.add_patch(FancyArrowPatch((iris.real, iris.imag), (tip.real, tip.imag), zorder=4, **style))


def gaze_in_picture(face):
    """Which way the gaze runs in the picture, for each unit of depth: 0 for a look into the lens."""
    return complex(*(np.tan(face.gaze_angles) + face.pose[:2] / face.pose[2]))


def draw_measures(axes, face):
    bars = [(name, face.blendshape(name), MINT) for name in BLENDSHAPES]
    bars += [(f"AU{int(unit)} {name}", face.action_unit(f"AU{unit}_p"), BLUE) for unit, name in UNITS.items()]
    axes.set(xlim=(0, 1), ylim=(len(bars) + 1.9, -0.6))
    text = {"fontsize": 15, "va": "center"}
    for row, (name, value, colour) in enumerate(bars):
        y = row + 0.35 * (row >= len(BLENDSHAPES))
        axes.text(0, y, name, color=TEXT, **text)
        axes.barh([y, y], [0.4, 0.4 * value], 0.42, 0.48, color=[TRACK, colour])
        axes.text(1, y, f"{value:.2f}", color=FAINT, ha="right", **text)
    pitch, yaw, roll = (round(float(angle)) for angle in np.degrees(face.view))
    angles = {
        "Head": (f"pitch {pitch}°, yaw {yaw}°, roll {roll}°", TEXT),
        "Gaze": (f"{np.degrees(np.arctan(abs(gaze_in_picture(face)))):.0f}° from the lens", AMBER),
    }
    for row, (name, (words, colour)) in enumerate(angles.items()):
        axes.text(0, len(bars) + 0.65 + 0.9 * row, name, color=colour, **text)
        axes.text(1, len(bars) + 0.65 + 0.9 * row, words.replace("-", "−"), color=FAINT, ha="right", **text)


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
    portraits = facefit.example_photo(), Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    overview(portraits).savefig(HERE / "overview.jpg", dpi=100, pil_kwargs={"quality": 85, "subsampling": 0})
    (HERE / "landmarks.svg").write_text(chart(found))
