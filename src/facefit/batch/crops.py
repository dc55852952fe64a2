"""What --crops writes: a picture for each face of a photo, or a steady video for each track."""

import cmath
import math
import re
import struct
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from facefit.arrays import Pixels, Points, to_points
from facefit.geometry.scheme import IBUG_68
from facefit.geometry.similarity import Similarity
from facefit.io.images.files import encode_photo
from facefit.io.video.reader import VideoFrame, VideoLike
from facefit.picture import Picture
from facefit.results.collect import LONGEST_ABSENCE
from facefit.results.crops import Cropper
from facefit.results.faces import Faces
from facefit.results.templates import STABLE_POINTS

if TYPE_CHECKING:
    from facefit.io.video.writer import VideoWriter

_MOST_ENCODERS = 4  # Each holds two open files, and for large crops tens of megabytes.
_CRF, _JPEG_QUALITY = 14, 98  # Other models read these crops, so little may be lost.
_TIME_CONSTANT = 0.15  # Of a cut's smoothing, in seconds.
_HEADER = struct.Struct("dq")  # Of a crop that waits: its time, and its length in bytes.
_NO_PIXELS = np.zeros((0, 0), np.uint8)


def stem_of(path: Path, videos: bool) -> Path | None:
    """What a crop's path starts with, before its face's id; None if no crop could have this name."""
    match = re.fullmatch(rf"(.+)_face[0-9]+(-[0-9]+)?\.{'mp4' if videos else 'png'}", path.name, re.DOTALL)
    return match and path.parent / match[1]


def existing_crops(folder: Path, videos: bool) -> dict[str, list[Path]]:
    """The files in a folder that are named as crops, by the name of their input."""
    found = defaultdict(list)
    for path in sorted(folder.glob("*_face*")):
        if stem := stem_of(path, videos):
            found[stem.name].append(path)
    return found


def write_photo_crops(stem: Path, cropper: Cropper, faces: Faces, rgb: Pixels) -> list[Path]:
    paths = [Path(f"{stem}_face{face_id}.png") for face_id in faces.ids.tolist()]
    for path, cut in zip(paths, cropper.cuts(faces.points, faces.boxes), strict=True):
        path.write_bytes(encode_photo(cropper.crop(rgb, cut), ".png"))
    return paths


class SteadyCut:
    """A cut that goes with the head at once, but follows the lips, and changes its size and roll, slowly."""

    def __init__(self) -> None:
        self._turn, self._offset, self.time = 1 + 0j, 0j, -math.inf

    def update(self, cut: Similarity, anchor: complex, time: float) -> Similarity:
        """anchor: a place on the head that no expression moves."""
        share, self.time = 1 - math.exp(-abs(time - self.time) / _TIME_CONSTANT), time
        self._turn *= cmath.exp(share * cmath.log(cut.turn / self._turn))
        self._offset += share * ((cut.shift - anchor) / cut.turn - self._offset)
        return Similarity(self._turn, anchor + self._offset * self._turn)


@dataclass
class _Track:
    """first: its first frame, without pixels. With no `writer`, its crops wait in a file until it ends."""

    path: Path
    first: VideoFrame
    cut: SteadyCut
    writer: VideoWriter | None

    def write(self, time: float, crop: Pixels) -> None:
        if self.writer:
            self.writer.write(replace(self.first, time=time), crop)
            return
        jpeg = cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1]
        with self._waiting.open("ab") as file:
            file.write(_HEADER.pack(time, len(jpeg)) + jpeg.tobytes())

    def encode_waiting(self) -> None:
        """Give the crops that have waited to the writer."""
        if self._waiting.exists():
            with self._waiting.open("rb") as file:
                while header := file.read(_HEADER.size):
                    time, length = _HEADER.unpack(header)
                    jpeg = np.frombuffer(file.read(length), np.uint8)
                    self.write(time, np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)))
            self._waiting.unlink()

    @property
    def _waiting(self) -> Path:
        return self.path.with_name(f".{self.path.name}.frames")


class TrackVideos:
    """Writes a video for each track, in a `with` block. Memory and open files do not grow with the crowd.

    paths: is given each video once it is whole. Their names start with `stem`.
    """

    def __init__(self, stem: Path, cropper: Cropper, source: VideoLike, paths: list[Path]) -> None:
        self._stem, self._cropper, self._source, self._paths = stem, cropper, source, paths
        self._tracks: dict[int, _Track] = {}
        self._n_videos: Counter[int] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with ExitStack() as unfinished:  # Which discards those that an error leaves open.
            for track in self._tracks.values():
                if track.writer:
                    unfinished.callback(track.writer.discard)
            for face_id in [] if kind else list(self._tracks):
                self._finish(face_id)

    def write(self, frame: VideoFrame, faces: Faces) -> None:
        ids = faces.ids.tolist()
        for face_id, track in list(self._tracks.items()):
            if face_id not in ids and frame.time - track.cut.time > LONGEST_ABSENCE:
                self._finish(face_id)
        if not ids:
            return
        rgb, cuts = frame.rgb(), self._cropper.cuts(faces.points, faces.boxes)
        for face_id, cut, anchor in zip(ids, cuts, _anchors(faces).tolist(), strict=True):
            track = self._tracks.get(face_id) or self._begin(face_id, frame)
            track.write(frame.time, self._cropper.crop(rgb, track.cut.update(cut, anchor, frame.time)))

    def _begin(self, face_id: int, frame: VideoFrame) -> _Track:
        self._n_videos[face_id] += 1
        again = f"-{n}" if (n := self._n_videos[face_id]) > 1 else ""  # An id that returns very late.
        path = Path(f"{self._stem}_face{face_id}{again}.mp4")
        crowded = sum(track.writer is not None for track in self._tracks.values()) >= _MOST_ENCODERS
        first = replace(frame, picture=Picture(_NO_PIXELS), rgb=_NO_PIXELS.copy)
        self._tracks[face_id] = _Track(path, first, SteadyCut(), None if crowded else self._writer(path))
        return self._tracks[face_id]

    def _finish(self, face_id: int) -> None:
        track = self._tracks.pop(face_id)
        track.writer = track.writer or self._writer(track.path)
        with track.writer:
            track.encode_waiting()
        if track.path.exists():  # One that failed has been reported.
            self._paths.append(track.path)

    def _writer(self, path: Path) -> VideoWriter:
        from facefit.io.video.writer import VideoWriter

        return VideoWriter(path, self._source, _CRF)


def _anchors(faces: Faces) -> Points:
    """(n,): a place on each head that expressions move little."""
    points = to_points(faces.points)
    return np.asarray(
        (points[:, STABLE_POINTS] if faces.scheme.name == IBUG_68.name else points).mean(axis=1)
    )
