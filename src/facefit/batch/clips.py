"""A video's crops: a clip at a constant rate, with sound, for each stretch in which a face is followed."""

import math
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from facefit.arrays import Pixels, Points, to_points
from facefit.batch.clip_list import Clip
from facefit.batch.crops import SteadyCut, Timing
from facefit.geometry.scheme import IBUG_68
from facefit.io.video.reader import VideoFrame, VideoLike
from facefit.io.video.sound import Bookmark, SoundFinder
from facefit.io.video.writer import VideoWriter
from facefit.results.crops import Cropper
from facefit.results.faces import Face, Faces
from facefit.results.templates import STABLE_POINTS

_MOST_ENCODERS = 4  # Each holds two open files, and for large crops tens of megabytes.
_CRF, _JPEG_QUALITY = 14, 98  # Other models read these crops, so little may be lost.
_LENGTH_BYTES = 4  # Before each crop that waits.
# In seconds. A clip ends if its face is missing for longer, or if the video itself has no frame for longer.
_LONGEST_MISS, _LONGEST_FREEZE = 0.15, 1.0
_TOLERANCE = 1e-6  # Seconds.


class _Encoder:
    """Writes a clip's crops, one for each of its frames. Until it is started, they wait in a file."""

    def __init__(self, path: Path, source: VideoLike, first: VideoFrame, bookmark: Bookmark | None) -> None:
        self.path, self.is_started, self.n_frames = path, False, 0
        self._writer, self._first = VideoWriter(path, source, _CRF, bookmark), first
        self._waiting = path.with_name(f".{path.name}.frames")

    def start(self) -> None:
        self.is_started = True
        if not self._waiting.exists():
            return
        self.n_frames = 0
        with self._waiting.open("rb") as file:
            while length := int.from_bytes(file.read(_LENGTH_BYTES)):
                jpeg = np.frombuffer(file.read(length), np.uint8)
                self.write(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)))
        self._waiting.unlink()

    @property
    def next_time(self) -> float:
        """That of the next frame, in the source."""
        return self._first.time + self.n_frames * self._first.interval

    def write(self, crop: Pixels) -> None:
        if self.is_started:
            self._writer.write(replace(self._first, time=self.next_time, rgb=lambda: crop))
        else:
            jpeg = cv2.imencode(".jpg", crop, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1]
            with self._waiting.open("ab") as file:
                file.write(len(jpeg).to_bytes(_LENGTH_BYTES) + jpeg.tobytes())
        self.n_frames += 1

    def finish(self) -> None:
        with self._writer:
            self.start()

    def discard(self) -> None:
        self._writer.discard()
        self._waiting.unlink(missing_ok=True)


class _OpenClip:
    """A clip under way. Each of its frames shows the crop that is nearest in time."""

    def __init__(self, encoder: _Encoder, rate: float) -> None:
        self.encoder, self.rate, self.cut = encoder, rate, SteadyCut()
        self._crop: Pixels | None = None
        self.first_frame, self.last_frame, self.first_time, self.last_time = 0, 0, 0.0, 0.0
        self._n_faces, self._total_size, self._n_mouths_hidden = 0, 0.0, 0
        self._max_yaw, self._min_confidence = math.nan, math.inf

    def add(self, frame: VideoFrame, face: Face, crop: Pixels) -> None:
        if self._crop is None:
            self.first_frame, self.first_time = frame.number, frame.time
        else:
            self.fill(until=(self.last_time + frame.time) / 2)
        self._crop, self._face = crop, face
        self.last_frame, self.last_time = frame.number, frame.time
        x0, y0, x1, y1 = face.box.tolist()
        self._n_faces += 1
        self._total_size += math.sqrt(abs((x1 - x0) * (y1 - y0)))
        self._n_mouths_hidden += self._has_mouth and math.isnan(face.mouth_opening)
        self._max_yaw = float(np.fmax(self._max_yaw, abs(face.view[1])))
        self._min_confidence = min(self._min_confidence, face.confidence)

    def fill(self, until: float) -> None:
        """Give the latest crop to the clip's frames up to that time in the source."""
        while self._crop is not None and self.encoder.next_time < until + _TOLERANCE:
            self.encoder.write(self._crop)

    def summary(self) -> Clip:
        return Clip(
            face_id=self._face.id,
            person_id=self._face.person_id,
            first_frame=self.first_frame,
            last_frame=self.last_frame,
            first_time=self.first_time,
            last_time=self.last_time,
            n_frames=self.encoder.n_frames,
            fps=self.rate,
            face_size=self._total_size / self._n_faces,
            max_yaw_degrees=math.degrees(self._max_yaw),
            min_confidence=self._min_confidence,
            mouth_hidden=self._n_mouths_hidden / self._n_faces if self._has_mouth else math.nan,
        )

    @property
    def _has_mouth(self) -> bool:
        return "mouth_opening" in self._face.scheme.openings


class ClipWriter:
    """Writes a video's clips, in a `with` block. Memory and open files do not grow with the crowd.

    paths, clips: are given each clip's file and description once it is whole. Names start with `stem`.
    """

    def __init__(
        self,
        stem: Path,
        cropper: Cropper,
        source: VideoLike,
        timing: Timing,
        paths: list[Path],
        clips: list[Clip],
    ) -> None:
        self._stem, self._cropper, self._source, self._timing = stem, cropper, source, timing
        self._paths, self._clips = paths, clips
        self._open: dict[int, _OpenClip] = {}
        self._n_kept: Counter[int] = Counter()
        self._sound = SoundFinder(source)
        self._size, self._step = (0, 0), 0.0  # The last frame's pixels, and seconds to the next.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with ExitStack() as unfinished:  # Which discards those that an error leaves open.
            unfinished.callback(self._sound.close)
            for clip in self._open.values():
                unfinished.callback(clip.encoder.discard)
            for face_id in [] if kind else list(self._open):
                self._finish(face_id)

    def write(self, frame: VideoFrame, faces: Faces) -> None:
        ids, size = faces.ids.tolist(), (frame.picture.width, frame.picture.height)
        self._step = frame.interval * self._timing.every
        for face_id, clip in list(self._open.items()):
            longest = self._step + _LONGEST_FREEZE if face_id in ids else _LONGEST_MISS
            if frame.time - clip.last_time > longest:
                self._finish(face_id)
            elif size != self._size:  # The cut that was being smoothed is in other pixels.
                clip.cut = SteadyCut()
        self._size = size
        if not ids:
            return
        rgb, cuts = frame.rgb(), self._cropper.cuts(faces.points, faces.boxes)
        for face, cut, anchor in zip(faces, cuts, _anchors(faces).tolist(), strict=True):
            clip = self._open.get(face.id) or self._begin(face.id, frame)
            clip.add(frame, face, self._cropper.crop(rgb, clip.cut.update(cut, anchor, frame.time)))

    def _begin(self, face_id: int, frame: VideoFrame) -> _OpenClip:
        again = f"-{n + 1}" if (n := self._n_kept[face_id]) else ""
        path = Path(f"{self._stem}_face{face_id}{again}.mp4")
        rate = self._timing.rate or 1 / self._step
        first = replace(frame.without_pixels(), interval=1 / rate)
        encoder = _Encoder(path, self._source, first, self._sound.bookmark(frame))
        if sum(clip.encoder.is_started for clip in self._open.values()) < _MOST_ENCODERS:
            encoder.start()
        self._open[face_id] = _OpenClip(encoder, rate)
        return self._open[face_id]

    def _finish(self, face_id: int) -> None:
        clip = self._open.pop(face_id)
        end = clip.last_time + self._step
        clip.fill(until=max(end - 0.5 / clip.rate, clip.first_time))  # To the nearest whole frame.
        if clip.encoder.n_frames / clip.rate < self._timing.min_seconds - _TOLERANCE:
            clip.encoder.discard()
            return
        clip.encoder.finish()
        if clip.encoder.path.exists():  # One that failed has been reported.
            self._n_kept[face_id] += 1
            self._paths.append(clip.encoder.path)
            self._clips.append(clip.summary())


def _anchors(faces: Faces) -> Points:
    """(n,): a place on each head that expressions move little."""
    points = to_points(faces.points)
    return np.asarray(
        (points[:, STABLE_POINTS] if faces.scheme.name == IBUG_68.name else points).mean(axis=1)
    )
