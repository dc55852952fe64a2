"""What a section is given: the folders, the peers' files and a cache."""

import csv
import hashlib
import pickle
from dataclasses import dataclass
from pathlib import Path

from facefit.io.atomic import replacing

ROOT = Path(__file__).resolve().parents[2]
_QUICK_STEP = 25


class BenchmarkError(Exception):
    """A section cannot run. The others still do."""


@dataclass(frozen=True)
class Bench:
    """The command's arguments; see its help. pictures: where charts go."""

    data: Path
    work: Path = ROOT / "build/benchmarks"
    pictures: Path = ROOT / "build/benchmarks"
    full: Path | None = None
    fairface: Path | None = None
    env: Path | None = None
    landmarker: Path | None = None
    yunet: Path | None = None
    scrfd: Path | None = None
    dlib: Path | None = None
    ghostone: Path | None = None
    quick: bool = False

    def given(self, name):
        """The path of an optional argument that a section needs."""
        path = getattr(self, name)
        if path is None or not path.exists():
            raise BenchmarkError(f"it needs --{name}" + (f", and there is no {path}" if path else ""))
        return path

    def some(self, items):
        """All the items as a list, or in a quick run a few."""
        return list(items)[:: _QUICK_STEP if self.quick else 1]

    def photos(self, folder):
        return self.some(sorted((self.data / folder).rglob("*.jpg")))

    def clip(self, name):
        return next(path for path in (self.data / "clips").glob(f"{name}.*") if path.suffix != ".csv")

    def cached(self, key, make):
        """A result that does not depend on facefit, by the `repr` of its key."""
        path = self.work / "cache" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.pickle"
        if not path.exists():
            made = make()
            with replacing(path) as draft:
                draft.write_bytes(pickle.dumps(made))
        return pickle.loads(path.read_bytes())

    def file(self, name, write):
        """A file in the work folder, which `write(path)` makes on first use."""
        path = self.work / name
        if not path.exists():
            with replacing(path) as draft:
                write(draft)
        return path

    def save_chart(self, figure, name):
        """As SVG, with the same bytes for the same figure."""
        from matplotlib import rc_context

        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "facefit"}):
            figure.savefig(self.pictures / f"{name}.svg", metadata={"Date": None})


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_points(path, faces):
    """A table that `train` and `evaluate` read. faces: a list of (source, frame or None, points)."""
    n_points = len(faces[0][2]) if faces else 68
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["source", "frame", *(f"{axis}_{i}" for i in range(n_points) for axis in "xy")])
        table.writerows([*place, *(f"{value:.4f}" for value in points.ravel())] for *place, points in faces)
    return path
