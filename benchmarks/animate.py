"""Animate validation photos into clips with exact landmarks, to tune the tracker on.

    python benchmarks/animate.py DATA OUT

Each clip is a folder in 300-VW's layout. `hidden.csv` has a row for each frame, with 1 for a covered point.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from facefit.arrays import to_pairs, to_points
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import as_picture
from facefit.io.labels import read_labels
from facefit.training.split import held_out

KINDS = ("still", "calm", "fast", "covered", "dark")
WIDTH, HEIGHT, N_FRAMES, RATE = 480, 360, 120, 30
TIMES = np.arange(N_FRAMES) / RATE
PAD, FACE = 400, 140  # Each photo is first turned upright, with its face this large in a square this large.


def wave(rng, hertz):
    """A smooth random curve through the clip, within -1 and 1."""
    rates, phases = hertz * rng.uniform(0.6, 1.4, (2, 1)), rng.uniform(0, 2 * np.pi, (2, 1))
    return np.sin(2 * np.pi * rates * TIMES + phases).mean(axis=0)


def upright(label):
    """The photo as a square around its face, and the face's points there."""
    points = to_points(label.points)
    eyes = points[45] - points[36]
    size = np.sqrt(np.ptp(points.real) * np.ptp(points.imag))
    frame = Similarity(complex(size * eyes / abs(eyes)), complex(points.mean()))
    square = as_picture(label.source).crop(frame, PAD, FACE)
    return square, frame.inverse()(points) * FACE + (PAD - 1) / 2 * (1 + 1j)


def stretch(square, points, middle, width, knots, moved):
    """Move the rows `knots` to `moved`, fading out `width` to each side of the column `middle`."""
    y, x = np.indices(square.shape, np.float32)

    def fade(columns):
        return np.exp(-(((columns - middle) / width) ** 4))

    back = np.interp(y[:, :1], moved, knots - moved, 0, 0) * fade(x[:1])
    rows = points.imag
    for _ in range(40):  # Solve for the row that reads from each point.
        rows = (
            rows + (points.imag - rows - np.interp(rows, moved, knots - moved, 0, 0) * fade(points.real)) / 4
        )
    return cv2.remap(square, x, (y + back).astype(np.float32), cv2.INTER_LINEAR), points.real + 1j * rows


def express(square, points, blink, speech):
    """Lower the eyelids and the jaw, each by a share from 0 to 1."""
    for eye in (36, 42) if blink > 0.01 else ():
        top, bottom = points[eye + 1 : eye + 3].imag.mean() - 1, points[eye + 4 : eye + 6].imag.mean() + 1
        knots = np.array([top - 8, top, bottom])
        moved = knots + np.array([0, 0.75 * blink * (bottom - top), 0])
        square, points = stretch(square, points, points[eye : eye + 6].real.mean(), 20, knots, moved)
    lip = points[62].imag
    knots = np.array([lip, max(points[66].imag, lip + 2), points[8].imag + 5, points[8].imag + 70])
    return stretch(square, points, points[62].real, 45, knots, knots + 12 * speech * np.array([0, 1, 1, 0]))


def turn(square, points, yaw):
    """Imitate a turn of the head, from -1 to 1: the face slides sideways, and its light shifts."""
    y, x = np.indices(square.shape, np.float32)

    def slide(columns, rows):
        return 16 * yaw * np.exp(-(((columns - PAD / 2) / 55) ** 2)) * np.exp(-(((rows - PAD / 2) / 85) ** 2))

    columns = points.real
    for _ in range(12):
        columns = points.real + slide(columns, points.imag)
    turned = cv2.remap(square, (x - slide(x[:1], y[:, :1])).astype(np.float32), y, cv2.INTER_LINEAR)
    shading = 0.9 + 0.2 * yaw * np.tanh((x[:1] - PAD / 2) / 30)
    return (turned * shading).astype(np.float32), columns + 1j * points.imag


def path(kind, rng):
    """For each frame, the affine map from the square to the frame, (2, 3), and where the face jumps to."""
    hertz, reach = {"still": (0, 0), "fast": (1.0, 0.8), "dark": (0.35, 0.7)}.get(kind, (0.3, 0.45))
    size = rng.uniform(70, 90) if kind == "dark" else rng.uniform(105, 135)
    centres = complex(WIDTH, HEIGHT) / 2 + size * reach * (wave(rng, hertz) + 0.6j * wave(rng, hertz))
    turns = size / FACE * np.exp(0.15 * wave(rng, hertz) + 1j * (0.1 + 0.45 * reach) * wave(rng, hertz))
    squeezes = (0.05 if kind == "fast" else 0.03) * (wave(rng, hertz) + 1j * wave(rng, hertz))
    maps = []
    for centre, turn, squeeze in zip(centres, turns, squeezes, strict=True):
        across, down = turn * (1 + squeeze), turn * 1j * (1 - squeeze)
        corner = centre - (across + down) * (PAD - 1) / 2
        maps.append(to_pairs(np.array([across, down, corner])).T.astype(np.float64))
    jump = 0.55 * size * np.exp(1j * rng.normal(0, 0.6)) * (kind == "fast")
    return np.array(maps), jump * ((np.arange(N_FRAMES) + rng.integers(10)) // 20 % 2 - 0.5)


def place(square, affine):
    return cv2.warpAffine(square, affine, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE).astype(np.float32)


def disc(centre, radius):
    """A mask with a soft edge."""
    distance = np.hypot(np.arange(WIDTH) - centre.real, np.arange(HEIGHT)[:, None] - centre.imag)
    return np.clip((radius - distance) / 2 + 0.5, 0, 1).astype(np.float32)


def animate(kind, lively, label, scenery, rng) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each frame, with its points and which of them are covered.

    lively: the face also blinks, talks and turns, before a background that stays behind.
    scenery: a photo without faces.
    """
    still_square, still_points = upright(label)
    maps, jumps = path(kind, rng)
    scenery = cv2.resize(scenery, (WIDTH, HEIGHT))
    blinks = np.exp(-((((TIMES + rng.uniform(0, 0.5)) % 1.1 - 0.8) / 0.07) ** 2))
    speech, light = np.clip(wave(rng, 2.5) + 0.3, 0, 1), 0.17 * np.exp(0.9 * wave(rng, 0.5))
    yaws = wave(rng, 0.5)
    sweep = np.exp(1j * rng.normal(0, 0.5)) * (
        0.9 * np.cos(2 * np.pi * TIMES / 4) + 1j * rng.uniform(-0.2, 0.2)
    )
    radius, grain = rng.uniform(0.25, 0.36), rng.standard_normal((2 * HEIGHT, 2 * WIDTH), np.float32)
    for n, affine in enumerate(maps):
        square, points = still_square, still_points
        if lively:
            square, points = turn(*express(square, points, blinks[n], speech[n]), yaws[n])
        speed = (maps[min(n + 1, N_FRAMES - 1)] - maps[max(n - 1, 0)]) / 2
        affine = affine + np.array([[0, 0, jumps[n].real], [0, 0, jumps[n].imag]])
        shutter = np.linspace(-0.3, 0.3, 5) if kind == "fast" else [0]
        frame = sum(place(square, affine + moment * speed) for moment in shutter) / len(shutter)
        points = to_points(to_pairs(points) @ affine[:, :2].T + affine[:, 2])
        size, hidden = FACE * np.sqrt(np.linalg.det(affine[:, :2])), np.zeros(len(points), bool)
        if lively:
            frame = scenery + disc(points.mean(), 0.72 * size) * (frame - scenery)
        if kind == "covered":
            centre = points.mean() + size * sweep[n]
            shift = np.array([[1, 0, centre.real - WIDTH / 2], [0, 1, centre.imag - HEIGHT / 2]], np.float64)
            frame += disc(centre, radius * size) * (place(scenery, shift) - frame)
            hidden = np.abs(points - centre) < radius * size
        top, left = rng.integers(HEIGHT), rng.integers(WIDTH)
        noise = grain[top : top + HEIGHT, left : left + WIDTH]
        frame = frame * light[n] + 3 * noise if kind == "dark" else frame + 2 * noise
        yield np.clip(frame + 0.5, 0, 255).astype(np.uint8), points, hidden


def write_clip(folder, frames):
    (folder / "annot").mkdir(parents=True, exist_ok=True)
    covered = []
    with av.open(str(folder / "vid.avi"), "w") as video:
        stream = video.add_stream("libx264", RATE, {"crf": "25", "preset": "veryfast", "bf": "0"})
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for number, (frame, points, hidden) in enumerate(frames, 1):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
            header = f"version: 1\nn_points: {len(points)}\n{{"
            name = folder / "annot" / f"{number:06}.pts"
            np.savetxt(name, to_pairs(points) + 1, "%.3f", header=header, footer="}", comments="")
            covered.append(hidden)
        video.mux(stream.encode())
    if np.any(covered):
        np.savetxt(folder / "hidden.csv", covered, "%d", ",")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds 300w/ and no_faces/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--each", type=int, default=10, help="clips of each kind; the even ones are lively")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    labels = [label for label in read_labels([arguments.data / "300w/train"]) if held_out(label.source)]
    chosen = iter(rng.permutation(len(labels)))
    sceneries = iter(sorted((arguments.data / "no_faces/train").iterdir()))
    for index in range(1, arguments.each + 1):
        for kind in KINDS:
            frames = animate(
                kind, index % 2 == 0, labels[next(chosen)], as_picture(next(sceneries)).pixels, rng
            )
            write_clip(arguments.out / f"{kind}_{index}", frames)


if __name__ == "__main__":
    main()
