"""What a whole command costs, from start to exit."""

import os
import subprocess
import sys
from typing import NamedTuple

from benchmarks.harness.bench import ROOT, BenchmarkError

FACEFIT = [sys.executable, "-m", "facefit"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# A process's peak memory starts from its parent's, so the command gets a small parent.
_PARENT = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    """megabytes: the peak of the largest process."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command, cores=2, environment=()):
    """Run a command as a user would, with no limit on its libraries' threads."""
    usual = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    run = subprocess.run(
        [sys.executable, "-S", "-c", _PARENT, *map(str, command)],
        cwd=ROOT,
        env=usual | dict(environment),
        capture_output=True,
        text=True,
        preexec_fn=on_cores(cores),
    )
    if run.returncode:
        raise BenchmarkError(f"{' '.join(map(str, command))} failed:\n{run.stderr[-2000:]}")
    return Cost(*map(float, run.stdout.split()))


def on_cores(n):
    """For `preexec_fn`: every tool gets the same cores."""
    cores = sorted(os.sched_getaffinity(0))[-n:]
    return lambda: os.sched_setaffinity(0, cores)
