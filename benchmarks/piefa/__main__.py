"""Measure the tracker: the PIEFA paper's experiments, and checks on real footage.

    python -m benchmarks.piefa DATA [--only SECTION...] [--clips FOLDER] [--env FOLDER]

Run it from the repository's root. It needs matplotlib and SciPy, prints Markdown tables, and draws
docs/images/piefa-*.svg. The SDM and ESR models are trained on first use, and kept in the work folder.
Only the `boxes` section needs MediaPipe.
"""

import argparse
from pathlib import Path

import cv2

from benchmarks.peers.bench import ROOT, markdown
from benchmarks.piefa import footage, paper
from benchmarks.piefa.setting import Setting

SECTIONS = {
    "kinds": ("The default tracker, by kind of clip", paper.kinds),
    "aligners": ("Each aligner alone, by the paper's method, and by default", paper.aligners),
    "particles": ("The number of particles", paper.particles),
    "length": ("The length of a clip", paper.length),
    "blinks": ("Blinks and speech", footage.blinks),
    "rests": ("The frames that need the cascade", footage.rests),
    "boxes": ("Frames on the right face", footage.boxes),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with 300w, no_faces, moving, footage and clips")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--clips", type=Path, help="for tuning: clips from benchmarks/animate.py, not moving")
    parser.add_argument("--work", type=Path, default=ROOT / "build/peers", help="for models and caches")
    parser.add_argument("--env", type=Path, help="an environment that has MediaPipe; by default one is made")
    options = parser.parse_args()
    data, work = options.data.resolve(), options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    pictures = work if options.clips else ROOT / "docs/images"
    setting = Setting(data, options.clips or data / "moving", work, pictures, options.env)
    cv2.setNumThreads(1)
    for name in options.only:
        title, run = SECTIONS[name]
        print(f"\n### {title}\n\n{markdown(run(setting))}", flush=True)


if __name__ == "__main__":
    main()
