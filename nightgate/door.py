"""Commands that recognise faces."""

from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from nightgate.output import HERE, SOURCE_HELP, JsonOption, SiteOption, note, report, scores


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
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Run the door: one line and one logged event an attempt."""
    from edge_runtime import Site

    with (
        suppress(KeyboardInterrupt),
        Site(site, bundle) as opened,
        closing(opened.decisions(source, shadow)) as decisions,
    ):
        for made in decisions:
            who = f" {made.person}" if made.person else ""
            why = f"{made.reason}{scores(made.score, made.threshold)}"
            why += "" if made.granted else f": {made.reason.text}"
            report(as_json, asdict(made), f"frame {made.frame}: {made.decision}{who}: {why}")
