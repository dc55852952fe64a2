"""The pictures that labels belong to, one in memory at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from facefit.errors import FacefitError
from facefit.io.images.files import as_picture, read_rgb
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
    return ((frame.picture, here) for _, frame, here in with_frames(labels) if here)


def with_frames(labels: Iterable[Label]) -> Iterator[tuple[Path, VideoFrame, list[Label]]]:
    """Each photo, as a frame numbered 0, and each frame of a clip up to its last labelled one.

    They come with their source and their labels, if any: a tracker needs the unlabelled frames too.
    """
    for source, frames in by_source(labels).items():
        if None in frames:
            yield source, VideoFrame(0, 0.0, as_picture(source), partial(read_rgb, source)), frames[None]
        else:
            yield from _of_clip(source, frames)


def _of_clip(clip: Path, labels: ByFrame) -> Iterator[tuple[Path, VideoFrame, list[Label]]]:
    last, number = max(number or 0 for number in labels), 0
    for frame in read_frames(clip):
        number = frame.number
        yield clip, frame, labels.get(number, [])
        if number >= last:
            return
    raise FacefitError(f"{labels[last][0].origin}: it labels frame {last}, but {clip} has only {number}")
