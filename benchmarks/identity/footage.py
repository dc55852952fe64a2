"""Real clips in memory, with the faces that `align` finds in them."""

from functools import cache, cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import facefit
from facefit.io.video.reader import VideoFrame, read_frames
from facefit.picture import Picture
from facefit.tracker import follow

SURE, MOST_FRAMES = 0.9, 500
# Clips that show one person, and so are never paired as strangers. Model-labelled.
ONE_PERSON = [{"makeup_39", "makeup_43"}]


class Clip:
    """step: `align` is run on one frame in this many."""

    def __init__(self, path, step):
        self.name, self._path, self._step = path.stem, path, step

    def read(self):
        return islice(read_frames(self._path, ahead=False), MOST_FRAMES)

    @cached_property
    def greys(self):
        return [frame.picture.pixels.copy() for frame in self.read()]

    @cached_property
    def aligned(self):
        """By a frame's index: its faces."""
        aligner = facefit.Aligner()
        return {n: aligner(frame.picture) for n, frame in enumerate(self.read()) if n % self._step == 0}

    def lone_faces(self, before, after):
        """The indices of frames that show one face, a sure one, and have this many frames on each side."""
        return [
            n
            for n, faces in self.aligned.items()
            if len(faces) == 1 and faces.confidence[0] >= SURE and before <= n < len(self.greys) - after
        ]

    def tile(self, index, frames, side, face):
        """Squares of `side` pixels from `frames`, placed so that frame `index` has its face in the middle."""
        x0, y0, x1, y1 = self.aligned[index].boxes[0].tolist()
        scale = face / np.sqrt((x1 - x0) * (y1 - y0))
        middle = scale * (x0 + x1) / 2, scale * (y0 + y1) / 2
        scaled = (
            cv2.resize(self.greys[n], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for n in frames
        )
        return [cv2.getRectSubPix(grey, (side, side), middle) for grey in scaled]


@cache
def clips_in(folder, step):
    return [Clip(path, step) for path in sorted(folder.iterdir()) if path.suffix != ".csv"]


def are_strangers(clips):
    return not any(len(group & {clip.name for clip in clips}) > 1 for group in ONE_PERSON)


def as_frames(greys, rate):
    return (VideoFrame(n + 1, n / rate, Picture(grey), None) for n, grey in enumerate(greys))


def tracked(frames, causal=False, **options):
    """A `TrackedFrame` for each, as from a file, or if `causal` as from a camera."""
    return [result for _, result in follow(facefit.Tracker(**options), frames, 0 if causal else Path())]
