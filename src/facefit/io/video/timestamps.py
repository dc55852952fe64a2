"""Rising frame times from timestamps that may repeat, step back or start over."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

# Frames to look ahead. Encoders seldom put more B-frames than this in a row.
LOOKAHEAD = 8


def rising_times[Frame](
    stamped: Iterable[tuple[Frame, float | None]],
    interval: float,
    lookahead: int = LOOKAHEAD,
    on_join: Callable[[float], None] = lambda offset: None,
) -> Iterator[tuple[Frame, float]]:
    """Each frame with a time in seconds: its own timestamp, unless the frames around it contradict that.

    A frame whose timestamp is missing, repeated or out of order is placed after the frame before, and moves
    no other. Only a clock that steps back and runs on from there, as in joined files, shifts all that follow.
    Frames are read ahead only at the start and where a step is not the usual `interval`.

    on_join: is told what is added to the timestamps from there on.
    """
    source = iter(stamped)
    waiting: deque[tuple[Frame, float | None]] = deque()
    last, previous, offset = None, 0.0, 0.0

    def upcoming() -> list[float]:
        waiting.extend(islice(source, lookahead - len(waiting)))
        return [stamp + offset for _, stamp in waiting if stamp is not None]

    while item := waiting.popleft() if waiting else next(source, None):
        frame, stamp = item
        if stamp is None:
            last = 0.0 if last is None else last + interval
            yield frame, last
            continue
        time = stamp + offset
        if last is None or time > last + 1.5 * interval:
            floor = (time if last is None else last) - LOOKAHEAD * interval  # Any lower is a new clock.
            if earlier := [other for other in upcoming() if floor < other < time]:
                time = time - len(earlier) * interval if last is None else last + interval
        elif time < last + interval / 1000:
            step = _step_to_resume(last, upcoming(), interval)
            if step is None and stamp < previous:
                offset = last + interval - stamp
                on_join(offset)
            time = last + (step or interval)
        last, previous = time, stamp
        yield frame, time


def _step_to_resume(last: float, upcoming: Sequence[float], interval: float) -> float | None:
    """The step that spaces frames evenly until the timestamps pass `last` again.

    None if they do not, or do so only by counting up from an earlier time.
    """
    for n_between, time in enumerate(upcoming):
        if time > last + interval / 1000:
            resumes = time - last > 0.75 * n_between * interval or upcoming[0] >= last
            return min((time - last) / (n_between + 2), interval) if resumes else None
    return None
