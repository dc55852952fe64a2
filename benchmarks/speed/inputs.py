"""What is timed: decoded pictures, and files that are made once in the work folder."""

import shutil
from itertools import cycle, islice

import av
import cv2
import numpy as np

from benchmarks.harness.bench import read_rows
from benchmarks.peers.tools import within
from facefit.io.images.files import read_rgb, write_photo
from facefit.io.video.reader import read_frames

ONE_FACE = (
    *("book_over_face", "carphone", "grimaces", "hand_over_face", "lighting", "signing"),
    *("stage_cuts", "talking_face", "toddler_fast", "turning_away", "ytc_0686", "ytc_1034"),
)
N_FRAMES = 150
FULL_HD = (1920, 1080)


def one_face_clips(bench):
    return [bench.clip(name) for name in bench.some(ONE_FACE)]


def frames(bench, clip, n_frames=N_FRAMES):
    """The clip's first frames, at 640x480."""
    return [within(frame.rgb()) for frame in islice(read_frames(clip), 10 if bench.quick else n_frames)]


def portraits(bench):
    """At 640x480. Half are test photos, and half are frames from the clips, with their whole scenes."""
    scenes = [rgb for clip in one_face_clips(bench) for rgb in frames(bench, clip)[::15]]
    return scenes + [within(read_rgb(path)) for path in bench.photos("300w/test")[::6]]


def boxed(bench):
    """Each test photo with its box."""
    rows = (row.values() for row in bench.some(read_rows(bench.data / "300w/test/boxes.csv")))
    return [(read_rgb(bench.data / "300w/test" / name), list(map(float, box))) for name, *box in rows]


def crowd(bench):
    """A 1080p JPEG of 60 portraits."""

    def write(path):
        photos = sorted((bench.data / "portraits/test").glob("*.jpg"))[:60]
        tiles = [cv2.resize(read_rgb(photo), (160, 216), interpolation=cv2.INTER_AREA) for photo in photos]
        write_photo(path, np.vstack([np.hstack(tiles[n : n + 12]) for n in range(0, 60, 12)]))

    return bench.file("crowd.jpg", write)


def large_photos(bench):
    """Validation photos at 24 megapixels, with a sensor's grain so that they cost what a camera's do."""

    def enlarged(source):
        def write(path):
            pixels = cv2.resize(read_rgb(source), (6000, 4000), interpolation=cv2.INTER_CUBIC)
            grain = np.random.default_rng(0).integers(0, 7, (4000, 6000, 1), np.uint8).repeat(3, axis=2)
            write_photo(path, cv2.add(pixels, grain))

        return bench.file(f"large-{source.name}", write)

    return [enlarged(source) for source in bench.photos("wider/val")[::60]]


def photo_folder(bench, count):
    """300-W's test photos, in one folder."""
    folder = bench.work / f"photos-{count}"
    folder.mkdir(exist_ok=True)
    for number, photo in enumerate(islice(cycle(bench.photos("300w/test")), count)):
        shutil.copyfile(photo, folder / f"{number}.jpg")
    return folder


def video(bench, names, size, n_frames):
    """The named clips one after another, stretched to `size`, as H.264."""

    def write(path):
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", 30, options={"preset": "veryfast"})
            stream.codec_context.width, stream.codec_context.height = size
            pictures = (frame.rgb() for name in names for frame in read_frames(bench.clip(name)))
            for rgb in islice(pictures, n_frames):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(rgb, size), "rgb24")))
            container.mux(stream.encode())

    return bench.file(f"{names[0]}-{size[1]}p-{n_frames}.mp4", write)
