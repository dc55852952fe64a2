"""Aligning and tracking, each as a stream of rows from one input."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facefit.aligner import Aligner
from facefit.arrays import Floats
from facefit.batch.boxes import Boxes
from facefit.batch.frames import read_ahead, until_broken, until_stopped
from facefit.batch.inputs import Stamp
from facefit.errors import FacefitError
from facefit.io.atomic import is_device
from facefit.io.images.files import as_picture, read_rgb, write_photo
from facefit.io.model_file import BUNDLED, load_model
from facefit.io.video.reader import count_frames, read_frames, source_name
from facefit.model import Model
from facefit.results.rows import Layout, Result

if TYPE_CHECKING:
    from facefit.tracker import Tracker

# Frames become rows in blocks, which is cheaper. A block is cut short sooner than keep a reader waiting.
_BLOCK_FRAMES, _BLOCK_SECONDS = 64, 0.05


@dataclass(frozen=True)
class Picks:
    """`read_frames`' choice of frames."""

    start: float | None
    end: float | None
    every: int


@dataclass(frozen=True)
class Job:
    """What is done to every input. It is small, so that it can be sent with each batch of tasks.

    model: a bundled model's name, or a file's path and its stamp.
    options: the `Tracker`'s if there are `picks`, or else the `Aligner`'s.
    """

    model: str | tuple[Path, Stamp]
    options: dict[str, Any]
    picks: Picks | None = None

    @classmethod
    def checked(cls, model: str, options: dict[str, Any], picks: Picks | None = None) -> "Job":
        """A job whose model and options are known to work, so that a fault is not reported for each input."""
        if model not in BUNDLED and not Path(model).is_file():
            load_model(model)  # It says what is wrong.
        job = cls(
            model if model in BUNDLED else (Path(model).absolute(), Stamp.of(Path(model))), options, picks
        )
        if picks:
            read_frames(Path(), picks.start, picks.end, picks.every)
            job._tracker()
        else:
            job._aligner()
        return job

    @property
    def layout(self) -> Layout:
        return self._opened[1]

    @property
    def _opened(self) -> tuple[Model, Layout]:
        return _open(self.model, self.picks is not None)

    def rows(
        self,
        place: Path | str | int,
        boxes: Boxes | None,
        drawing: Path | None,
        advance: Callable[[float], None],
        report: Callable[[str], None],
    ) -> Generator[Floats, None, None]:
        """At least one block of rows, or an error. A fault that leaves the rows good is only reported."""
        if self.picks:
            with closing(self._track(place, self.picks, drawing, advance, report)) as results:
                yield from map(self.layout.rows, _in_blocks(results))
        else:
            yield self.layout.rows([self._align(Path(str(place)), boxes, drawing, report)])

    def _aligner(self) -> Aligner:
        return Aligner(self._opened[0], **self.options)

    def _tracker(self) -> "Tracker":
        from facefit.tracker import Tracker

        return Tracker(self._opened[0], **self.options)

    def _align(
        self, photo: Path, boxes: Boxes | None, drawing: Path | None, report: Callable[[str], None]
    ) -> Result:
        picture = as_picture(photo)
        try:
            faces = self._aligner()(picture, boxes)
        except FacefitError as error:
            raise FacefitError(f"{photo}: {error}") from error
        if drawing:
            try:
                write_photo(drawing, faces.draw(read_rgb(photo)))
            except FacefitError as error:
                report(f"{error}; the rows are kept")
        return Result(faces, (picture.width, picture.height))

    def _track(
        self,
        video: Path | str | int,
        picks: Picks,
        drawing: Path | None,
        advance: Callable[[float], None],
        report: Callable[[str], None],
    ) -> Generator[Result, None, None]:
        tracker, frames = self._tracker(), read_frames(video, picks.start, picks.end, picks.every)
        with ExitStack() as stack:
            writer = None
            if drawing:
                from facefit.io.video.writer import VideoWriter

                writer = stack.enter_context(VideoWriter(drawing, video))
            if not isinstance(video, Path):
                frames = stack.enter_context(closing(until_stopped(frames)))
            # A pipe may stall, and Ctrl-C cannot reach another thread. An encoder needs the memory.
            elif not is_device(video) and not drawing:
                frames = stack.enter_context(closing(read_ahead(frames)))
            for done, frame in enumerate(until_broken(frames, source_name(video), report), 1):
                picture = frame.picture
                faces = tracker.update(picture, frame.time)
                if writer:
                    try:
                        writer.write(frame, faces.draw(frame.rgb(), ids=True))
                    except FacefitError as error:
                        report(f"{error}; the rows are kept")
                        writer = None
                if done % 16 == 0:
                    advance(16 * _share(video, picks))
                yield Result(faces, (picture.width, picture.height), frame.number, frame.time)


@lru_cache(maxsize=4)
def _open(model: str | tuple[Path, Stamp], timed: bool) -> tuple[Model, Layout]:
    """A worker may outlive a command, and a model file may change: hence the stamp in the cache's key."""
    loaded = load_model(model if isinstance(model, str) else model[0])
    return loaded, Layout(loaded.scheme, loaded.name, timed)


@lru_cache(maxsize=64)
def _share(video: Path | str | int, picks: Picks) -> float:
    """How much of its video one frame is; 0 if that is unknown."""
    total = count_frames(video, picks.start, picks.end, picks.every)
    return 1 / total if total else 0


def _in_blocks(results: Iterable[Result]) -> Iterator[list[Result]]:
    block, due = [], 0.0
    for result in results:
        block.append(result)
        if len(block) == _BLOCK_FRAMES or time.monotonic() >= due:
            yield block
            block, due = [], time.monotonic() + _BLOCK_SECONDS
    if block:
        yield block
