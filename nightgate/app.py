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
    adapting,
    backup,
    bundles,
    cameras,
    commissioning,
    console,
    door,
    engines,
    enrolling,
    evaluating,
    exporting,
    fleet,
    learning,
    log,
    operating,
    people,
    screens,
    service,
    sites,
    training,
)
from nightgate.help import CommandGroup
from nightgate.output import printable

# The modules that each optional extra brings.
_EXTRAS = {
    "train": ("torch", "safetensors", "scipy", "tensorboard", "matplotlib"),
    "export": ("onnxruntime", "onnxscript"),
    "links": ("gpiod", "osdp", "prometheus_client", "serial", "evdev"),
    "console": ("fastapi", "uvicorn", "python_multipart", "segno"),
}

app = typer.Typer(
    cls=CommandGroup,
    help="Night-time door access for near-infrared cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# By the heading that `--help` puts them under. A group of commands comes with its name.
_COMMANDS: dict[str, list[Callable[..., None] | tuple[str, typer.Typer]]] = {
    "Door": [
        door.run,
        door.identify,
        door.pair_reader,
        operating.status,
        operating.unlock,
        operating.lockdown,
        operating.reload,
        ("cameras", cameras.app),
        ("screens", screens.app),
        ("calibrate", commissioning.calibrate),
        commissioning.bench,
    ],
    "People": [
        enrolling.enroll,
        commissioning.record,
        ("people", people.app),
        ("learning", learning.app),
    ],
    "Site": [
        sites.init,
        sites.doctor,
        console.serve,
        log.events,
        log.report,
        backup.backup,
        backup.restore,
        backup.confirm,
        bundles.activate,
        ("trial", bundles.trial),
        ("users", console.users),
        ("doors", fleet.app),
        ("service", service.app),
    ],
    "Workstation": [
        adapting.adapt,
        training.train,
        evaluating.evaluate,
        training.compare,
        training.translate,
        exporting.export,
        ("engines", engines.app),
        exporting.deploy,
    ],
}
for heading, commands in _COMMANDS.items():
    for command in commands:
        if isinstance(command, tuple):
            name, group = command
            app.add_typer(group, name=name, cls=CommandGroup, rich_help_panel=heading)
        else:
            app.command(rich_help_panel=heading)(command)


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
        missing = (error.name or "").partition(".")[0]
        extra = next((name for name, modules in _EXTRAS.items() if missing in modules), None)
        if extra is None:
            raise
        sys.exit(f"Error: this needs {error.name}. In a clone, run: pip install '.[{extra}]'")
    except (NightgateError, OSError) as error:
        sys.exit(f"Error: {printable(error)}")
