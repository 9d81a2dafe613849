"""The `rig` command: thin shells over `rig.pipeline`, which each imports only when it runs."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from capture.errors import BadInputError, CaptureError
from rig.cli import (
    angles,
    browse,
    calibrate,
    capture,
    convert,
    demo,
    export,
    gait,
    opensim,
    plan,
    plate,
    replay,
    score,
)
from rig.cli.terminal import log_to_terminal
from rig.errors import InputError, RigError
from rig.opencv import check_opencv
from rig.problems import Problem

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _commands in (
    demo,
    capture,
    browse,
    calibrate,
    plate,
    replay,
    angles,
    plan,
    gait,
    opensim,
    convert,
    export,
    score,
):
    app.add_typer(_commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("surround-rig"))
        raise typer.Exit


@app.callback()
def _common(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log the details too.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure human movement with ordinary cameras. Start with `rig demo`. Not a medical device."""
    log_to_terminal(verbose)
    check_opencv()


def main() -> None:
    """Run the command. Exit 0 is success, 1 a failed job or check, 2 bad usage or input."""
    # Our matrices are small, and BLAS threads spin while they wait for each other: on a busy machine a
    # background replay could take minutes, and starve the recording. Set before NumPy loads, and inherited.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries make half a million objects that never die. Searching them for garbage, as they load and
    # again at exit, took a fifth of a short replay.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)
    # Redirected on Windows, stdout can't spell every name, and that must not fail finished work.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="rig")
    except (RigError, CaptureError) as error:
        _fail(str(Problem.of(error)), 2 if isinstance(error, InputError | BadInputError) else 1)
    except ImportError as error:
        if error.name == "cv2" and "OpenCV" in str(error):
            _fail(str(error), 1)
        if "cannot open shared object file" not in str(error):
            raise
        _fail(f"A system library is missing ({error}). Install it with `apt install libgl1 libglib2.0-0`.", 1)
    except OSError as error:
        _fail(str(Problem("system_error", path=error.filename, cause=error.strerror or str(error))), 1)


def _fail(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
