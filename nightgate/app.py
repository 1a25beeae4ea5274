"""Gathers the commands, and turns a user's fault into one line and an exit status."""

import logging
import os
import signal
import sys
from importlib import metadata
from typing import Annotated

import typer

from edge_runtime.errors import NightgateError
from nightgate import door, people, sites
from nightgate.output import printable

app = typer.Typer(
    help="Night-time door access for near-infrared cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (sites.init, people.enroll, door.identify, door.run, door.events, sites.doctor):
    app.command()(command)
app.add_typer(people.app, name="people")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(metadata.version("nightgate"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # numpy's BLAS threads would spin against OpenVINO's for the same cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    for package in ("edge_runtime", "calibration"):
        logging.getLogger(package).setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="nightgate")
    except (NightgateError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
