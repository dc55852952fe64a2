"""Take the manual's figures, for facefit, MediaPipe, dlib and YuNet.

Run it from the repository's root, on Linux. It prints Markdown tables. The peers' untimed results are cached
in the work folder; delete that after changing a peer.
"""

import argparse
import multiprocessing
import os
import sys
import textwrap
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from benchmarks.harness.bench import ROOT, Bench, BenchmarkError
from benchmarks.harness.processes import ONE_THREAD
from benchmarks.harness.tables import markdown, write_table
from benchmarks.sections import GROUPS, SECTIONS, tables_of

_PATHS = {
    "work": (Bench.work, "for caches, and inputs that are made once"),
    "full": (None, "the folder with Helen at full size"),
    "fairface": (None, "FairFace's folder"),
    "env": (None, "an environment with benchmarks/peers/requirements.txt; by default one is made"),
    "landmarker": (None, "MediaPipe's face_landmarker.task"),
    "yunet": (None, "YuNet's ONNX file"),
    "scrfd": (None, "scrfd_2.5g_kps.onnx"),
    "dlib": (Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat"), "dlib's 68-point model"),
    "ghostone": (None, "PFLD_GhostOne_112_1_opt_sim.onnx"),
}


def parse_arguments():
    groups = (
        textwrap.fill(f"{name}: {' '.join(group)}", 100, subsequent_indent="  ", break_on_hyphens=False)
        for name, group in GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(groups),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*GROUPS, *SECTIONS],
        default=GROUPS,
        metavar="NAME",
        help="groups or sections",
    )
    for name, (default, meaning) in _PATHS.items():
        parser.add_argument(f"--{name}", type=Path, default=default, metavar="PATH", help=meaning)
    parser.add_argument("--jobs", type=int, default=1, help="how many untimed sections run at once")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--update", action="store_true", help="rewrite the manual's tables and charts")
    mode.add_argument("--quick", action="store_true", help="try the sections on a few inputs")
    options = parser.parse_args()
    if not (options.data / "300w/test").is_dir():
        parser.error(f"{options.data} has no 300w/test folder")
    return options


def run(names, bench, n_jobs, update):
    """Run each section in a new process, and return the names of those that fail."""
    failed, context = [], multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(n_jobs, context, max_tasks_per_child=1) as pool:
        futures = {pool.submit(tables_of, name, bench): name for name in names}
        start = time.monotonic()
        for future in as_completed(futures):
            name, error = futures[future], future.exception()
            if error:
                failed.append(name)
                cause = (
                    error if isinstance(error, BenchmarkError) else "".join(traceback.format_exception(error))
                )
                print(f"`{name}` failed: {cause}", file=sys.stderr)
                continue
            print(f"`{name}` is done, after {time.monotonic() - start:.0f} s", file=sys.stderr)
            for title, rows in future.result().items():
                print(f"### {title}\n\n{markdown(rows)}\n", flush=True)
                if update and not write_table(title, rows):
                    print(f"No page has `<!-- figures: {title} -->`", file=sys.stderr)
    return failed


def main():
    options = parse_arguments()
    paths = {name: path.resolve() for name in ("data", *_PATHS) if (path := getattr(options, name))}
    pictures = ROOT / "docs/images" if options.update else paths["work"]
    bench, failed = Bench(**paths, pictures=pictures, quick=options.quick), []
    bench.work.mkdir(parents=True, exist_ok=True)
    os.environ.update(ONE_THREAD)
    chosen = {*options.only, *(["summaries"] if options.update else [])}
    for group, sections in GROUPS.items():
        names = [name for name in sections if chosen & {group, name}]
        failed += run(names, bench, 1 if group == "timed" else options.jobs, options.update)
    if failed:
        sys.exit(f"These sections failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
