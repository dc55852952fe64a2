"""The `facefit` command. Each subcommand is a function in the module of its name.

Those modules import NumPy and the rest of facefit only inside their functions, so that one command does not
wait for another's libraries, and so that thread counts can be set before the libraries load.
"""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from facefit.cli.console import say
from facefit.errors import OUT_OF_MEMORY, FacefitError, explain, is_out_of_memory
from facefit.version import __version__

_COMMANDS = ("align", "track", "train", "evaluate", "live")
_THREAD_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "VECLIB_MAXIMUM_THREADS",
)


def main(arguments: list[str] | None = None) -> None:
    """Run a command line and exit: 0 if all went well, 1 for bad input, 2 for bad usage, 130 if stopped."""
    app = typer.Typer(
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_prepare)
    for name in _COMMANDS:
        app.command(name)(getattr(import_module(f"facefit.cli.{name}"), name))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A polite kill tidies up as Ctrl-C does.
    atexit.register(gc.freeze)  # Else Python spends a third of a second on numba's objects as it exits.
    try:
        app(arguments, prog_name="facefit")  # Typer itself ends quietly on Ctrl-C and on a closed pipe.
    except (FacefitError, OSError) as error:
        say(explain(error))
        sys.exit(1)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        say(OUT_OF_MEMORY)
        sys.exit(1)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"facefit {__version__}")
        raise typer.Exit


def _prepare(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find facial landmarks in photos and track them through video."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # Whatever fails there gets a message of our own.
    # Only training multiplies large matrices. Elsewhere, thread pools cost time to start and then just spin.
    if context.invoked_subcommand != "train":
        for name in _THREAD_VARIABLES:
            os.environ.setdefault(name, "1")
