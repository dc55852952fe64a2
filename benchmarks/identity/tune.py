"""Run the sections on ids with other people than the test's. Choose the tracker's constants by these."""

import argparse
from pathlib import Path

from benchmarks.harness.bench import Bench
from benchmarks.harness.tables import markdown
from benchmarks.identity import ids
from benchmarks.identity.cast import TuningCast

SECTIONS = {
    "id-groups": ids.groups,
    "portraits": ids.portraits,
    "kept-ids": ids.kept,
    "links": ids.links,
    "cuts": ids.hard_cuts,
    "people": ids.people,
    "delays": ids.delays,
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.identity.tune", description=__doc__)
    for name in ("data", "fairface", "lfw", "london"):
        parser.add_argument(name, type=Path, help="a folder")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    options = parser.parse_args()
    bench = Bench(options.data, fairface=options.fairface)
    cast = TuningCast(bench, options.lfw, options.london)
    for name in options.only:
        tables = SECTIONS[name](bench, cast)
        for rows in tables.values() if isinstance(tables, dict) else [tables]:
            print(f"{markdown(rows)}\n", flush=True)


if __name__ == "__main__":
    main()
