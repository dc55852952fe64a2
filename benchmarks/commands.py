"""Time `facefit align` and `facefit track` as whole commands, on small and large inputs.

    python benchmarks/commands.py DATA [--only start formats track long folder]

Needs Linux, two idle cores and the parquet extra. Prints Markdown tables.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

FACEFIT = [sys.executable, "-m", "facefit"]
DECODE = [
    sys.executable,
    "-c",
    "import av, sys\nfile = av.open(sys.argv[1]); file.streams.video[0].thread_type = 'AUTO'\n"
    "for frame in file.decode(video=0): pass",
]
FORMATS = (".csv", ".jsonl", ".parquet", ".json")
N_PHOTOS, N_LARGE_FRAMES = 5000, 2000


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command, repeats=1, cores=2):
    """The fastest of some runs. Memory is the peak of the largest process."""
    allowed, costs = sorted(os.sched_getaffinity(0))[:cores], []
    for _ in range(repeats):
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        costs.append(
            Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        )
    return min(costs)


def row(name, command, count=None, **options):
    cost = measure(command, **options)
    each = f"{1000 * cost.seconds / count:.2f}" if count else ""
    print(
        f"| {name} | {cost.seconds:.2f} | {each} | {cost.cpu_seconds:.2f} | {cost.megabytes:.0f} |",
        flush=True,
    )
    return cost


def write_clip(source, path, size, n_frames, loop):
    """The first `loop` frames of `source` as H.264, at `size` with black bars, repeated up to `n_frames`."""
    import av
    import cv2

    with av.open(source) as original, av.open(path, "w") as clip:
        stream = clip.add_stream("libx264", 25, options={"preset": "veryfast", "crf": "20", "bf": "0"})
        stream.width, stream.height = size
        packets = []
        for frame in islice(original.decode(video=0), loop):
            width = round(frame.width * size[1] / frame.height)
            rgb = cv2.resize(frame.to_ndarray(format="rgb24"), (width, size[1]))
            bar = (size[0] - width) // 2
            rgb = cv2.copyMakeBorder(rgb, 0, 0, bar, size[0] - width - bar, cv2.BORDER_CONSTANT)
            packets += stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24"))
        packets += stream.encode()
        for number, packet in zip(range(n_frames), cycle(packets)):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
            copy.pts = copy.dts = number
            clip.mux(copy)


def clip(data, size, n_frames, loop=1000):
    """Made in another process, because a child's peak memory starts from its parent's."""
    path = Path(f"{size[1]}p-{n_frames}.mp4")
    if not path.exists():
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_clip, data / "clips" / "talking_face.webm", path, size, n_frames, loop).result()
    return path


def photos(data, count):
    folder = Path(f"photos-{count}")
    if not folder.exists():
        folder.mkdir()
        for number, photo in zip(range(count), cycle(sorted((data / "300w").rglob("*.jpg")))):
            shutil.copyfile(photo, folder / f"{number}.jpg")
    return folder


def start(data):
    row("One photo", [*FACEFIT, "align", "--example"], repeats=7)
    row("One photo, drawn", [*FACEFIT, "align", "--example", "--draw", "drawn"], repeats=3)
    row("Ten photos", [*FACEFIT, "align", photos(data, 10)], repeats=3)
    row("One frame of video", [*FACEFIT, "track", clip(data, (360, 288), 1200), "--end", 0.01], repeats=3)


def formats(data):
    folder = photos(data, 1000)
    for ending in FORMATS:
        row(f"1,000 photos to one {ending}", [*FACEFIT, "align", folder, "-o", f"all{ending}"], 1000)
    for name in ("csv", "parquet", "pts"):
        row(
            f"1,000 photos to a .{name} each", [*FACEFIT, "align", folder, "-o", name, "--format", name], 1000
        )
    row("1,000 photos, drawn", [*FACEFIT, "align", folder, "-o", "all.csv", "--draw", "drawn"], 1000)


def track(data):
    for size, count, loop in (((360, 288), 1200, 1000), ((1920, 1080), N_LARGE_FRAMES, 250)):
        video, name = clip(data, size, count, loop), f"{count:,} frames at {size[0]}x{size[1]}"
        row(f"{name}, decoding alone", [*DECODE, video], count)
        for ending in FORMATS if size[1] < 1080 else FORMATS[:1]:
            row(f"{name} to {ending}", [*FACEFIT, "track", video, "-o", f"rows{ending}"], count)
        command = [*FACEFIT, "track", video, "--end", 20, "--draw", "drawn.mp4"]
        row(f"500 frames at {size[0]}x{size[1]}, drawn", command, 500)


def long(data):
    short, video = clip(data, (360, 288), 1200), clip(data, (360, 288), 12000)
    before = row("1,200 frames at 360x288", [*FACEFIT, "track", short, "-o", "rows.csv"], 1200)
    after = row("12,000 frames at 360x288", [*FACEFIT, "track", video, "-o", "rows.csv"], 12000)
    with subprocess.Popen([*FACEFIT, "track", video], stdout=subprocess.PIPE) as process:
        arrivals = [time.perf_counter() for _ in process.stdout][1:]
    # Rows arrive in blocks, so each span runs from the start of one block to the start of another.
    starts = [i for i in range(1, len(arrivals)) if arrivals[i] - arrivals[i - 1] > 0.002]
    spans = [i for i in starts if i <= starts[0] + 1000], [i for i in starts if i >= starts[-1] - 1000]
    first, last = ((arrivals[s[-1]] - arrivals[s[0]]) / (s[-1] - s[0]) for s in spans)
    return {
        "Peak memory, 12,000 frames against 1,200": after.megabytes / before.megabytes,
        "Time per frame, last thousand against first": last / first,
    }


def folder(data):
    command = [*FACEFIT, "align", photos(data, N_PHOTOS), "-o", "all.csv"]
    one = row(f"{N_PHOTOS:,} photos, one core", command, N_PHOTOS, cores=1, repeats=2)
    two = row(f"{N_PHOTOS:,} photos, two cores", command, N_PHOTOS, repeats=2)
    return {"Speed on a folder, two cores against one": one.seconds / two.seconds}


def main():
    parts = {part.__name__: part for part in (start, formats, track, long, folder)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds 300w and clips")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    data, ratios = arguments.data.resolve(), {}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        measure([*FACEFIT, "track", data / "clips" / "carphone.mp4"])  # Compiles the kernels.
        print("| Command | Seconds | ms each | CPU seconds | Peak MB |\n|---|---|---|---|---|")
        for name in arguments.only:
            ratios |= parts[name](data) or {}
    if ratios:
        print("\n| Measure | Ratio |\n|---|---|")
        print("\n".join(f"| {name} | {ratio:.2f} |" for name, ratio in ratios.items()))


if __name__ == "__main__":
    main()
