"""Commands that recognise faces, and the log of what the door decided."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report, scores


def identify(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...")],
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Say who is in still images, one line a face. Never opens a door."""
    from edge_runtime import NightgateError, Site
    from edge_runtime.faces.photos import UnreadableImage, files_under
    from edge_runtime.reasons import Reason
    from edge_runtime.site import Identification

    files = [file for path in images for file in files_under(path)]
    if not files:
        raise NightgateError(f"There are no files in {images[0]}.")
    failed = False
    with Site(site) as opened:
        for file in files:
            try:
                faces = opened.identify(file) or [Identification(Reason.NO_FACE)]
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
        str | None,
        typer.Option(
            help="A video file, /dev/videoN, rtsp://... or csi://N. Default: site.toml's."
        ),
    ] = None,
    bundle: Annotated[Path | None, typer.Option(help="Use this bundle for this run.")] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Run the door: one line and one logged event an attempt."""
    from edge_runtime import Site

    with suppress(KeyboardInterrupt), Site(site, bundle) as opened:
        decisions = opened.decisions(source)
        try:
            for made in decisions:
                who = f" {made.person}" if made.person else ""
                why = f"{made.reason}{scores(made.score, made.threshold)}"
                report(as_json, asdict(made), f"frame {made.frame}: {made.decision}{who}: {why}")
        finally:
            decisions.close()


def events(
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many of the newest.")] = 1000,
    person: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check for tampering instead.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Show the event log, oldest first."""
    from edge_runtime import Site

    with Site(site) as opened:
        if verify:
            count = opened.events.verify()
            report(as_json, {"verified": count}, f"{count} events, unaltered.")
            return
        names = {each.id: each.name for each in opened.people.all()}
        for event in opened.events.newest(limit, opened.people.find(person).id if person else None):
            when = datetime.fromtimestamp(event.time).astimezone().isoformat(timespec="seconds")
            name = names.get(event.person_id or "")
            fields = event.details | asdict(event) | {"time": when, "person": name}
            del fields["details"]
            who = f" {name or '(deleted)'}" if event.person_id else ""
            replay = " [replay]" if event.details.get("replay") else ""
            text = f"{event.sequence} {when} {event.decision}{who}: {event.reason}{replay}"
            report(as_json, fields, text)
