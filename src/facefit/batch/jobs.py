"""Aligning and tracking, each as a stream of rows from one input."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from facefit.aligner import Aligner
from facefit.arrays import Floats
from facefit.batch.boxes import Boxes
from facefit.batch.clip_list import Clip
from facefit.batch.crops import Timing, write_photo_crops
from facefit.batch.inputs import Stamp
from facefit.batch.stopping import Stopped
from facefit.errors import FacefitError
from facefit.io.atomic import is_device
from facefit.io.images.files import as_colour, as_picture, write_photo
from facefit.io.video.reader import VideoFrame, count_frames, read_frames, source_name
from facefit.model import BUNDLED, Model, load_model
from facefit.results.crops import Cropper
from facefit.results.faces import Faces
from facefit.results.rows import Layout, Result

if TYPE_CHECKING:
    from facefit.tracker import Tracker

# Frames become rows in blocks, which is cheaper. A block ends early, so that no reader waits long.
_BLOCK_FRAMES, _BLOCK_SECONDS = 64, 0.05
_MOUTH_RATE = 25  # Frames a second, which lip-reading models expect.


class Picks(NamedTuple):
    """`read_frames`' choice of frames."""

    start: float | None
    end: float | None
    every: int


class Cropping(NamedTuple):
    """`Faces.crops`' options and, for a video, its clips' frames a second and least length."""

    template: str | None
    size: int | None
    rate: float | None = None
    min_seconds: float = 1

    def timing(self, every: int) -> Timing:
        rate = _MOUTH_RATE if self.rate is None and self.template == "mouth" else self.rate
        return Timing(rate, every, self.min_seconds)


class Pictures(NamedTuple):
    """Where one input's drawing goes, and what its crops' paths start with."""

    drawing: Path | None
    crops: Path | None


@dataclass
class Status:
    """How the work on one input is going.

    problems: the faults that leave the rows good.
    crops: the files of faces that are whole. clips: describe those of a video, one for one.
    broke_off, stopped: a video ended early, at a fault or on request.
    left: the share of the input that `advance` has yet to be told of.
    """

    on_advance: Callable[[float], None]
    should_stop: Callable[[], bool]
    problems: list[str] = field(default_factory=list)
    crops: list[Path] = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    broke_off: bool = False
    stopped: bool = False
    left: float = 1.0

    def advance(self, share: float) -> None:
        share = min(share, self.left)  # A video's length is only an estimate.
        self.left -= share
        self.on_advance(share)


@dataclass(frozen=True)
class Job:
    """What is done to every input. It is small, so that it can be sent with each batch of tasks.

    model: a bundled model's name, or a file's path and its stamp.
    options: the `Tracker`'s if there are `picks`, or else the `Aligner`'s.
    """

    model: str | tuple[Path, Stamp]
    options: dict[str, Any]
    picks: Picks | None = None
    cropping: Cropping | None = None

    @classmethod
    def checked(
        cls, model: str, options: dict[str, Any], picks: Picks | None = None, cropping: Cropping | None = None
    ) -> Job:
        """A job whose model and options are known to work, so that a fault is not reported for each input."""
        if model not in BUNDLED and not Path(model).is_file():
            load_model(model)  # It says what is wrong.
        found = model if model in BUNDLED else (Path(model).absolute(), Stamp.of(Path(model)))
        job = cls(found, options, picks, cropping)
        job._cropper()
        if picks:
            read_frames(Path(), *picks)  # It checks them at once, and opens nothing until it is iterated.
            job._tracker()
        else:
            job._aligner()
        return job

    @property
    def tracks(self) -> bool:
        """Whether the inputs are videos."""
        return self.picks is not None

    @property
    def layout(self) -> Layout:
        return self._opened[1]

    @property
    def needs_boxes(self) -> bool:
        """Whether the model may be of something that the face detector does not find."""
        return self._opened[0].info.get("boxes") == "labels"

    @property
    def _opened(self) -> tuple[Model, Layout]:
        return _open(self.model, self.tracks, tuple(self.options.get("measure") or ()))

    def rows(
        self, place: Path | str | int, boxes: Boxes | None, pictures: Pictures, status: Status
    ) -> Generator[Floats]:
        """At least one block of rows, or an error."""
        if self.picks:
            yield from self._track(place, self.picks, pictures, status)
        else:
            yield self.layout.rows([self._align(Path(str(place)), boxes, pictures, status)])

    def _cropper(self) -> Cropper:
        model = self._opened[0]
        cropping = self.cropping or Cropping(None, None)
        return Cropper(model.scheme, model.cascade.mean, cropping.template, cropping.size)

    def _aligner(self) -> Aligner:
        return Aligner(self._opened[0], **self.options)

    def _tracker(self) -> Tracker:
        from facefit.tracker import Tracker

        return Tracker(self._opened[0], **self.options)

    def _align(self, photo: Path, boxes: Boxes | None, pictures: Pictures, status: Status) -> Result:
        picture = as_picture(photo)
        try:
            faces = self._aligner()(picture, boxes)
        except FacefitError as error:
            raise FacefitError(f"{photo}: {error}") from error
        rgb = cache(partial(as_colour, photo))
        try:
            if pictures.crops and faces:
                status.crops += write_photo_crops(pictures.crops, self._cropper(), faces, rgb())
            if pictures.drawing:
                write_photo(pictures.drawing, faces.draw(rgb()))
        except FacefitError as error:
            status.problems.append(f"{error}; the rows are kept")
        return Result(faces, (picture.width, picture.height))

    def _track(
        self, video: Path | str | int, picks: Picks, pictures: Pictures, status: Status
    ) -> Generator[Floats]:
        from facefit.batch.threads import read_ahead
        from facefit.tracker import follow

        def should_stop() -> bool:
            status.stopped = status.should_stop()
            return status.stopped

        tracker, frames = self._tracker(), read_frames(video, *picks, ahead=not any(pictures))
        with ExitStack() as stack:
            write_pictures = self._picture_writer(video, picks, pictures, status, stack)
            if not isinstance(video, int):  # macOS lets only the main thread ask for the camera.
                may_stall = not isinstance(video, Path) or is_device(video)
                ahead = read_ahead(frames, should_stop, may_stall, far=not write_pictures)
                frames = stack.enter_context(closing(ahead))
            block, due = [], 0.0
            for frame, tracked in follow(tracker, _until_broken(frames, source_name(video), status), video):
                if write_pictures:
                    write_pictures(frame, tracked.faces)
                size = frame.picture.width, frame.picture.height
                block.append(Result(tracked.faces, size, frame.number, frame.time, tracked.shot))
                if len(block) == _BLOCK_FRAMES or time.monotonic() >= due:
                    yield self.layout.rows(block)
                    if due:  # Counting a video's frames takes a moment, which a short one is spared.
                        status.advance(len(block) * _share(video, picks))
                    block, due = [], time.monotonic() + _BLOCK_SECONDS
                    if should_stop():
                        break
            if block:
                yield self.layout.rows(block)

    def _picture_writer(
        self, video: Path | str | int, picks: Picks, pictures: Pictures, status: Status, stack: ExitStack
    ) -> Callable[[VideoFrame, Faces], None] | None:
        """What takes each frame besides the table. `stack` closes the files."""
        if not any(pictures):
            return None
        from facefit.batch.clips import ClipWriter
        from facefit.batch.threads import write_behind
        from facefit.io.video.writer import VideoWriter
        from facefit.results.overlay import draw_on_planes

        writers: list[Callable[[VideoFrame, Faces], None]] = []
        if pictures.drawing:
            drawn = stack.enter_context(VideoWriter(pictures.drawing, video))
            writers.append(lambda frame, faces: drawn.write(frame, paint=partial(draw_on_planes, faces)))
        if pictures.crops and self.cropping:
            timing = self.cropping.timing(picks.every)
            clips = ClipWriter(pictures.crops, self._cropper(), video, timing, status.crops, status.clips)
            writers.append(stack.enter_context(clips).write)

        def write_all(frame: VideoFrame, faces: Faces) -> None:
            for write in list(writers):
                try:
                    write(frame, faces)
                except FacefitError as error:
                    status.problems.append(f"{error}; the rows are kept")
                    writers.remove(write)

        return stack.enter_context(write_behind(write_all))


@lru_cache(maxsize=4)
def _open(model: str | tuple[Path, Stamp], timed: bool, measure: tuple[str, ...]) -> tuple[Model, Layout]:
    """A worker may outlive a command, and a model file may change: hence the stamp in the cache's key."""
    loaded = load_model(model if isinstance(model, str) else model[0])
    return loaded, Layout(loaded.scheme, loaded.name, timed, loaded.collector(measure).measures)


@lru_cache(maxsize=64)
def _share(video: Path | str | int, picks: Picks) -> float:
    """How much of its video one frame is; 0 if that is unknown."""
    total = count_frames(video, *picks)
    return 1 / total if total else 0


def _until_broken(frames: Iterator[VideoFrame], name: str, status: Status) -> Iterator[VideoFrame]:
    """After the first frame, an error in the reader only ends the frames."""
    first = next(frames, None)
    if first is None:
        raise (
            Stopped
            if status.should_stop()
            else FacefitError(f"{name}: it has no frame between --start and --end")
        )
    yield first
    try:
        yield from frames
    except FacefitError as error:
        status.broke_off = True
        status.problems.append(f"{error}; the other frames' rows are kept")
    except KeyboardInterrupt:  # A second Ctrl-C, for a camera that has stalled.
        status.stopped = True
