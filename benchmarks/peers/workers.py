"""A tool in a process of its own: facefit in this environment, and a peer in the peers'."""

import fcntl
import json
import os
import pickle
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.bench import ROOT, BenchmarkError
from benchmarks.harness.processes import ONE_THREAD, on_cores

_MODEL_ARGUMENTS = {"FaceLandmarker": "landmarker", "dlib": "dlib", "YuNet": "yunet", "SCRFD": "scrfd"}


class Setup(NamedTuple):
    """The name of one of `tools`, and its options as sorted pairs."""

    tool: str
    options: tuple

    def arguments(self, bench):
        """The options, with the tool's model file."""
        if self.tool == "GhostOne":
            return {"model": str(bench.given("ghostone")), "detector": str(bench.given("yunet"))}
        argument = _MODEL_ARGUMENTS.get(self.tool)
        return dict(self.options) | ({"model": str(bench.given(argument))} if argument else {})


def setup(tool, **options):
    return Setup(tool, tuple(sorted(options.items())))


@contextmanager
def worker(bench, chosen, timed=False):
    """A function `call(method, *arguments)` of a `Setup`'s tool. Timed workers all share one core."""
    python = sys.executable if chosen.tool in ("facefit", "Pillow") else peers_python(bench)
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [python, "-m", "benchmarks.peers.tools"],
            cwd=ROOT,
            env=os.environ | ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            preexec_fn=on_cores(1) if timed else None,
        ) as process,
    ):

        def call(*request):
            try:
                pickle.dump(request, process.stdin, protocol=4)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except EOFError, BrokenPipeError:
                log.seek(0)
                raise BenchmarkError(f"{chosen.tool} failed:\n{log.read()[-2000:]}") from None

        call(chosen.tool, chosen.arguments(bench))
        yield call


def script(bench, chosen):
    """The start of a command that does the job of `facefit align` or `track` with a peer."""
    options = json.dumps(chosen.arguments(bench))
    return [peers_python(bench), "-m", "benchmarks.peers.script", chosen.tool, options]


def peers_python(bench):
    """The interpreter of the given environment, or of one that is set up in the work folder."""
    if bench.env is not None:
        return bench.given("env") / "bin/python"
    folder, wanted = bench.work / "env", Path(__file__).with_name("requirements.txt")
    python, done = folder / "bin/python", folder / wanted.name
    with wanted.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Sections may run side by side.
        if not done.exists() or done.read_text() != wanted.read_text():
            raise BenchmarkError(f"MediaPipe needs Python 3.12 or older: install {wanted}, and use --env")
            print(f"Installing the peers in {folder}", file=sys.stderr)
            venv.create(folder, with_pip=True)
            install = [python, "-m", "pip", "install", "-q", "-r", wanted]
            subprocess.run(install, check=True, stdout=sys.stderr)
            done.write_text(wanted.read_text())
    return python
