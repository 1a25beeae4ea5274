"""Gathers the commands, and turns a user's fault into one line and an exit status."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from edge_runtime.base.errors import NightgateError
from nightgate import (
    backup,
    commissioning,
    console,
    door,
    evaluating,
    exporting,
    fleet,
    log,
    operating,
    people,
    sites,
    training,
)
from nightgate.output import printable

_EXTRAS = {
    **dict.fromkeys(("torch", "safetensors", "scipy", "tensorboard", "matplotlib"), "train"),
    **dict.fromkeys(("onnxruntime", "onnxscript"), "export"),
    **dict.fromkeys(("gpiod", "osdp", "prometheus_client"), "links"),
    **dict.fromkeys(("fastapi", "uvicorn", "jinja2", "python_multipart"), "console"),
}

app = typer.Typer(
    help="Night-time door access for near-infrared cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: list[Callable[..., None]] = [
    *(sites.init, people.enroll, door.identify, door.run, log.events, log.report, sites.doctor),
    *(operating.status, operating.unlock, operating.lockdown, operating.reload, console.serve),
    *(backup.backup, backup.restore, commissioning.record, commissioning.bench),
    *(training.train, evaluating.evaluate, training.compare, training.translate),
    *(exporting.export, exporting.deploy, exporting.activate),
]
for command in _COMMANDS:
    app.command()(command)
app.add_typer(people.app, name="people")
app.add_typer(console.users, name="users")
app.add_typer(fleet.app, name="doors")
app.add_typer(commissioning.calibrate, name="calibrate")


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
    # numpy's and OpenCV's threads would spin against OpenVINO's for the same cores.
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")
    logging.basicConfig(format="%(message)s")
    for package in ("edge_runtime", "calibration", "train", "export"):
        logging.getLogger(package).setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="nightgate")
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        sys.exit(f"Error: this needs {error.name}. In a clone, run: pip install '.[{extra}]'")
    except (NightgateError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
