"""The `facefit` command. Each subcommand is a function in the module of its name.

Those modules import NumPy and the rest of facefit only inside their functions, so that one command does not
wait for another's libraries, and so that thread counts can be set before the libraries load.
"""

import atexit
import gc
import os
import sys
from typing import Any

import click

from facefit.batch.stopping import interrupt_on_signals
from facefit.cli import align, evaluate, live, track, train
from facefit.cli.console import say
from facefit.errors import (
    OUT_OF_MEMORY,
    FacefitError,
    MissingRuntime,
    explain,
    is_out_of_memory,
    naming_missing_runtime,
)
from facefit.version import __version__

_THREAD_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "VECLIB_MAXIMUM_THREADS",
)


def main(arguments: list[str] | None = None) -> None:
    """Run a command line and exit: 0 if all went well, 1 for bad input, 2 for bad usage, 130 if stopped."""
    interrupt_on_signals()
    atexit.register(gc.freeze)  # Else Python spends a third of a second on numba's objects as it exits.
    try:
        with naming_missing_runtime():
            _facefit(arguments, prog_name="facefit")  # Click itself ends quietly on a closed pipe.
    except (FacefitError, OSError) as error:
        say(explain(error))
        sys.exit(1)
    except MissingRuntime as error:
        say(str(error))
        sys.exit(1)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        say(OUT_OF_MEMORY)
        sys.exit(1)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would call it a failure.
            sys.exit(130)


@click.group(
    cls=_Commands,
    commands=[align.align, track.track, train.train, evaluate.evaluate, live.live],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, message="facefit %(version)s", help="Show the version.")
@click.pass_context
def _facefit(context: click.Context) -> None:
    """Find facial landmarks in photos and track them through video."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # Whatever fails there gets a message of our own.
    # Only training multiplies large matrices. Elsewhere, thread pools cost time to start and then just spin.
    if context.invoked_subcommand != "train":
        for name in _THREAD_VARIABLES:
            os.environ.setdefault(name, "1")
