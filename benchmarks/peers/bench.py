"""What every section needs: the data, the peers' environment, workers, a cache and tables."""

import os
import pickle
import re
import subprocess
import sys
import venv
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import facefit
from facefit.io.atomic import replacing

ROOT = Path(__file__).resolve().parents[2]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path
    peers_python: Path
    dlib_model: Path
    cpu_time: bool
    full: Path | None = None
    fairface: Path | None = None

    @contextmanager
    def worker(self, tool, environment=(), **options):
        """A function `call(method, *arguments)` of a class in `tools`, in a process pinned to one core."""
        python = sys.executable if tool == "Facefit" else self.peers_python
        log = self.work / f"{tool}.log"
        with (
            log.open("w") as chatter,
            subprocess.Popen(
                [python, "-m", "benchmarks.peers.tools"],
                cwd=ROOT,
                env=os.environ | ONE_THREAD | dict(environment),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=chatter,
                preexec_fn=on_cores(1),
            ) as process,
        ):

            def call(*request):
                try:
                    pickle.dump(request, process.stdin, protocol=4)
                    process.stdin.flush()
                    return pickle.load(process.stdout)
                except (EOFError, BrokenPipeError):
                    raise SystemExit(f"{tool} failed:\n{log.read_text()[-2000:]}") from None

            call(tool, self.cpu_time, options | ({"model": str(self.dlib_model)} if tool == "Dlib" else {}))
            yield call

    def cached(self, name, make):
        """A peer's results, which do not change. Delete the work folder to take them again."""
        path = self.work / f"{name}.pickle"
        if not path.exists():
            made = make()
            with replacing(path) as draft:
                draft.write_bytes(pickle.dumps(made))
        return pickle.loads(path.read_bytes())


def on_cores(n):
    """For `preexec_fn`: every tool gets the same cores."""
    cores = sorted(os.sched_getaffinity(0))[-n:]
    return lambda: os.sched_setaffinity(0, cores)


def peers_python(given, work):
    """The interpreter of the `given` environment, or of one that is set up in the work folder."""
    if given is not None:
        return given.absolute() / "bin/python"
    folder, wanted = work / "env", Path(__file__).with_name("requirements.txt")
    python, done = folder / "bin/python", folder / wanted.name
    if not done.exists() or done.read_text() != wanted.read_text():
        if sys.version_info >= (3, 13):
            raise SystemExit(
                f"this MediaPipe needs Python 3.12 or older: install {wanted} there, and use --env"
            )
        print(f"Installing the peers in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", wanted], check=True, stdout=sys.stderr)
        done.write_text(wanted.read_text())
    return python


def describe_machine(bench):
    ask = "from importlib.metadata import version; print(version('mediapipe'), version('dlib-bin'))"
    mediapipe, dlib = subprocess.check_output([bench.peers_python, "-c", ask], text=True).split()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"facefit {facefit.__version__}, MediaPipe {mediapipe} and dlib {dlib}, "
        f"on {processor[1] if processor else os.uname().machine}, "
        f"by {'CPU' if bench.cpu_time else 'wall-clock'} time."
    )


def at_most(value, target, form=".2f"):
    """A target's cell, which says if it is missed."""
    return f"at most {target:{form}}" + ("" if value <= target else " (**missed**)")


def at_least(value, target, form=".2f"):
    return f"at least {target:{form}}" + ("" if value >= target else " (**missed**)")


def markdown(rows):
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
