"""The pictures that labels belong to, one in memory at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from facefit.errors import FacefitError
from facefit.io.images.files import as_picture
from facefit.io.labels.label import Label
from facefit.io.video.reader import VideoFrame, read_frames
from facefit.picture import Picture

ByFrame = dict[int | None, list[Label]]


def by_source(labels: Iterable[Label]) -> dict[Path, ByFrame]:
    """Labels by their photo or clip, then by frame; a photo's one frame is None."""
    groups: dict[Path, ByFrame] = defaultdict(dict)
    for label in labels:
        groups[label.source].setdefault(label.frame, []).append(label)
    return dict(groups)


def with_pictures(labels: Iterable[Label]) -> Iterator[tuple[Picture, list[Label]]]:
    """Each labelled photo or frame, with its labels. Every file is decoded once."""
    for source, frames in by_source(labels).items():
        if None in frames:
            yield as_picture(source), frames[None]
        else:
            yield from ((frame.picture, here) for frame, here in with_frames(source, frames) if here)


def with_frames(clip: Path, labels: ByFrame) -> Iterator[tuple[VideoFrame, list[Label]]]:
    """Every frame of `clip` up to its last labelled one, with its labels, if any."""
    last, number = max(number or 0 for number in labels), 0
    for frame in read_frames(clip):
        number = frame.number
        yield frame, labels.get(number, [])
        if number >= last:
            return
    raise FacefitError(f"{labels[last][0].origin}: it labels frame {last}, but {clip} has only {number}")
