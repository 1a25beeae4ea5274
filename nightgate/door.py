"""Commands that run a door, recognise faces, and pair a door's reader."""

import os
import sys
from contextlib import closing, nullcontext, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightgate.output import HERE, SOURCE_HELP, JsonOption, SiteOption, note, report, scores
from nightgate.terminal import is_journal, keep_stdout_to_ourselves, taking_typed_lines

if TYPE_CHECKING:
    from edge_runtime.access.decision import Decision
    from edge_runtime.access.prompts import Prompt


def identify(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...")],
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Say who is in still images, one line a face. Never opens a door."""
    from edge_runtime import NightgateError, Site
    from edge_runtime.base.reasons import Reason
    from edge_runtime.faces.photos import UnreadableImage, files_under, read_ahead
    from edge_runtime.gallery.identify import Identification

    files = [file for path in images for file in files_under(path)]
    if not files:
        raise NightgateError(f"There are no files in {images[0]}.")
    failed = False
    with Site(site) as opened:
        for file, read in zip(files, read_ahead(files), strict=True):
            try:
                faces = opened.identify(read.result()) or [Identification(Reason.NO_FACE)]
            except UnreadableImage as error:
                note(f"Error: cannot read {file}: {error}.")
                faces, failed = [Identification(Reason.UNREADABLE)], True
            for face in faces:
                text = f"{file}: {face.person or face.reason}{scores(face.score, face.threshold)}"
                if as_json or face.reason is not Reason.UNREADABLE:
                    report(as_json, {"file": file, **asdict(face)}, text)
    raise typer.Exit(int(failed))


def run(
    source: Annotated[
        list[str] | None,
        typer.Option(help=f"{SOURCE_HELP} Repeat it for more cameras."),
    ] = None,
    bundle: Annotated[Path | None, typer.Option(help="Use this bundle for this run.")] = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Decide and log, but never unlock.")
    ] = False,
    prompts: Annotated[
        bool, typer.Option("--prompts", help="Print each change of prompt among the decisions.")
    ] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Run the door: one line and one logged event an attempt."""
    from edge_runtime.door.loop import RestartWanted

    keep_stdout_to_ourselves()
    with suppress(KeyboardInterrupt):
        while True:
            with suppress(RestartWanted):
                _run_once(site, source, bundle, shadow, prompts, as_json)
                return
            note("Restarting, with the settings as they are now.")


def pair_reader(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Give the site's key to an OSDP reader that is in install mode. Stop the door first."""
    from edge_runtime import NightgateError
    from edge_runtime.gallery.site_store import SiteStore
    from edge_runtime.links import osdp_panel

    with SiteStore(site) as store:
        reader = store.config.reader
        key_file = store.path(reader.osdp_key_file)
    if not reader.osdp_device:
        raise NightgateError("Set reader.osdp_device in site.toml to the reader's port.")
    osdp_panel.pair_reader(reader, key_file)
    report(as_json, {"key_file": key_file}, f"The reader is paired. Its key is in {key_file}.")


def _run_once(
    site: Path,
    source: list[str] | None,
    bundle: Path | None,
    shadow: bool,
    prompts: bool,
    as_json: bool,
) -> None:
    from edge_runtime import Site
    from edge_runtime.door.cameras import sources_of
    from edge_runtime.door.loop import run_door

    # A service's log outlives a person's deletion, so it holds ids in place of names.
    logged = is_journal(sys.stdout) or (not as_json and "NOTIFY_SOCKET" in os.environ)
    with Site(site, bundle) as opened:
        sources = sources_of(opened.store, source)
        live = all(each.live for each in sources)

        def show(prompt: "Prompt | None") -> None:
            if prompts and (prompt or as_json):
                report(as_json, {"prompt": prompt}, f"{prompt.text}." if prompt else "")
            elif prompt and live and not is_journal(sys.stderr):
                note(f"{prompt.text}.")

        decisions = run_door(
            opened.store, opened.recogniser, sources, shadow, show, can_restart=True
        )
        pins = taking_typed_lines(partial(_send_pin, site)) if live else nullcontext()
        with pins, closing(decisions):
            for decision in decisions:
                shown = replace(decision, person=decision.person_id) if logged else decision
                report(as_json, asdict(shown), _describe(shown))
                del decision, shown  # or the last name would outlast its person's deletion


def _describe(decision: "Decision") -> str:
    who = f" {decision.person}" if decision.person else ""
    why = f"{decision.reason}{scores(decision.score, decision.threshold)}"
    if not decision.granted:
        why += f": {decision.reason.text}"
    return f"frame {decision.frame}: {decision.decision}{who}: {why}"


def _send_pin(site: Path, line: str) -> None:
    from edge_runtime import NightgateError
    from edge_runtime.base.control import ask

    try:
        ask(site, "pin", pin=line, timeout_sec=2)
    except NightgateError as error:
        note(str(error))
