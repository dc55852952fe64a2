"""Decoding and encoding in threads of their own, so that the tracker waits for neither."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from facefit.io.video.reader import VideoFrame

# Far enough that decoding carries on through a search for new faces.
_MAX_FRAMES_AHEAD, _MAX_PIXELS_AHEAD = 16, 12_000_000
_POLL_SECONDS = 0.2


def read_ahead(
    frames: Iterator[VideoFrame], should_stop: Callable[[], bool], may_stall: bool, far: bool = True
) -> Generator[VideoFrame]:
    """The same frames, read by another thread. They end early if they have stalled and `should_stop()`.

    No signal gets through to a thread that waits in FFmpeg, so the reader of a source that `may_stall` is
    left behind at the end.
    far: keep several frames ready. That gains nothing when an encoder sets the pace.
    """
    ready: deque[VideoFrame | BaseException | None] = deque()  # An error, or None, comes last.
    changed, is_closed = threading.Condition(), False

    def hand_over(item: VideoFrame | BaseException | None, room: int = 1) -> None:
        with changed:
            ready.append(item)
            changed.notify()
            changed.wait_for(lambda: len(ready) < room or is_closed)

    def read() -> None:
        try:
            for frame in frames:
                room = min(_MAX_PIXELS_AHEAD // frame.picture.pixels.size, _MAX_FRAMES_AHEAD)
                hand_over(frame, max(room, 1) if far else 1)
                if is_closed:
                    return
        except BaseException as error:
            hand_over(error)
        else:
            hand_over(None)

    def take() -> VideoFrame | BaseException | None:
        with changed:
            while not changed.wait_for(lambda: ready, _POLL_SECONDS):
                if should_stop():
                    return None
            changed.notify()
            return ready.popleft()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while (item := take()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        with changed:
            is_closed = True
            changed.notify()
        if not may_stall:
            reader.join()


@contextmanager
def write_behind[**Arguments](write: Callable[Arguments, None]) -> Iterator[Callable[Arguments, None]]:
    """`write`, run by another thread. Each call waits for the one before, and raises its error."""
    pending: list[Future[None]] = []

    def wait() -> None:
        if pending:
            pending.pop().result()

    def submit(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        wait()
        pending.append(thread.submit(write, *args, **kwargs))

    with ThreadPoolExecutor(1) as thread:
        yield submit
        wait()
