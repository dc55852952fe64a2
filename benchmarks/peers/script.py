"""What a peer's user would write for the job of `facefit align` and `facefit track`.

    python -m benchmarks.peers.script TOOL OPTIONS_AS_JSON INPUT OUT.csv
    python -m benchmarks.peers.script VIDEO

The second form only decodes.
"""

import json
import sys
from pathlib import Path


def decode(path):
    import av

    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        yield from container.decode(video=0)


def write_landmarks(name, options, source, out):
    from benchmarks.peers.tools import TOOLS, read_photo

    tool = TOOLS[name.lower()](**options)
    if options.get("video"):
        pictures = (frame.to_ndarray(format="rgb24") for frame in decode(source))
    else:
        pictures = map(read_photo, sorted(source.iterdir()) if source.is_dir() else [source])
    with out.open("w") as table:
        for number, rgb in enumerate(pictures, 1):
            for face in tool.faces(rgb).points[..., :2].tolist():
                print(number, *(f"{x:.2f},{y:.2f}" for x, y in face), sep=",", file=table)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [video]:
            for _ in decode(video):
                pass
        case [name, options, source, out]:
            write_landmarks(name, json.loads(options), Path(source), Path(out))
        case _:
            sys.exit(__doc__)
