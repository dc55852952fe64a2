"""Run facefit, MediaPipe and dlib in turn, on the same inputs and the same core.

    python -m benchmarks.peers DATA [--full FOLDER] [--fairface FOLDER] [--only SECTION...] [--env FOLDER]

Run it from the repository's root, on Linux, with two idle cores. It needs matplotlib, and dlib's 68-point
model (Debian's libdlib-data). It prints Markdown tables and saves them in the work folder, where the peers'
landmarks are cached too. The `photos` section also draws docs/images/error-and-time.svg.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.peers import accuracy, commands, confidence, details, detection, speed, video
from benchmarks.peers.bench import ROOT, Bench, describe_machine, markdown, peers_python

SECTIONS = {
    "photos": ("Landmarks in photos", accuracy.photos),
    "eyes": ("Eyes, lips and irises", details.eyes_and_lips),
    "angles": ("Head pose in photos", details.pose),
    "groups": ("Faces found, by group", details.groups),
    "rolled": ("Rolled faces", accuracy.rolled),
    "detector": ("Finding faces", detection.finding),
    "confidence": ("Confidence", confidence.calibration),
    "video": ("Tracking", video.tracking),
    "pose": ("Head pose in video", video.pose),
    "speed": ("Speed on one core, through Python", speed.usual),
    "large": ("Large pictures", speed.large),
    "plain": ("Speed without AVX-512 or tuned BLAS kernels, as far as they can be turned off", speed.plain),
    "commands": ("Whole commands on two cores", commands.whole),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder with 300w, wider, no_faces, moving and clips")
    parser.add_argument("--full", type=Path, help="Helen at full size, for the `eyes` section")
    parser.add_argument("--fairface", type=Path, help="FairFace, for the `groups` section")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--work", type=Path, default=ROOT / "build/peers", help="for caches and the tables")
    parser.add_argument("--env", type=Path, help="an environment that has the peers; by default one is made")
    parser.add_argument(
        "--dlib-model", type=Path, default=Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
    )
    parser.add_argument("--cpu-time", action="store_true", help="time by CPU use, for a machine that is busy")
    options = parser.parse_args()
    if not (options.data / "300w/test").is_dir():
        parser.error(f"{options.data} has no 300w/test folder")
    if not options.dlib_model.is_file():
        parser.error(f"{options.dlib_model} is missing: install libdlib-data, or give --dlib-model")
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    python = peers_python(options.env, work)
    extras = {"eyes": options.full, "groups": options.fairface}
    folders = (folder and folder.resolve() for folder in extras.values())
    bench = Bench(
        options.data.resolve(), work, python, options.dlib_model.resolve(), options.cpu_time, *folders
    )
    parts = [describe_machine(bench)]
    print(parts[0], flush=True)
    for name in options.only:
        if not extras.get(name, True):
            print(f"Leaving out `{name}`, whose folder was not given", file=sys.stderr)
            continue
        title, run = SECTIONS[name]
        parts.append(f"\n### {title}\n\n{markdown(run(bench))}")
        print(parts[-1], flush=True)
    (work / "tables.md").write_text("\n".join(parts) + "\n", "utf-8")
    print(f"\nSaved as {work / 'tables.md'}", file=sys.stderr)


if __name__ == "__main__":
    main()
