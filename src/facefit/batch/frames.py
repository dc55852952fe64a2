"""A video's frames as a command takes them: read ahead, and ended without losing what is done."""

import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from facefit.errors import FacefitError
from facefit.io.video.reader import VideoFrame

_MOST_FRAMES_AHEAD, _MOST_PIXELS_AHEAD = 16, 24_000_000


def read_ahead(frames: Iterator[VideoFrame]) -> Generator[VideoFrame, None, None]:
    """Decode in another thread, far enough ahead that it carries on through a search for new faces."""
    with ThreadPoolExecutor(1) as reader:
        ahead = deque([reader.submit(next, frames, None)])
        while (frame := ahead.popleft().result()) is not None:
            room = min(_MOST_PIXELS_AHEAD // frame.picture.pixels.size, _MOST_FRAMES_AHEAD)
            while len(ahead) < max(room, 1):
                ahead.append(reader.submit(next, frames, None))
            yield frame


def until_broken(
    frames: Iterator[VideoFrame], name: str, report: Callable[[str], None]
) -> Iterator[VideoFrame]:
    """An error after the first frame is reported, and ends the frames."""
    first = next(frames, None)
    if first is None:
        raise FacefitError(f"{name}: it has no frame between --start and --end")
    yield first
    try:
        yield from frames
    except FacefitError as error:
        report(f"{error}; the rows up to there are kept")


def until_stopped(frames: Iterator[VideoFrame]) -> Generator[VideoFrame, None, None]:
    """Ctrl-C is how a camera or stream is meant to end, so here it ends the frames and not the command."""
    stopped = False

    def stop(number: int, _: object) -> None:
        nonlocal stopped
        stopped = True
        signal.signal(number, signal.default_int_handler)  # A second one breaks off a stream that stalls.

    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        for frame in frames:
            yield frame
            if stopped:
                return
    except KeyboardInterrupt:
        return
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
