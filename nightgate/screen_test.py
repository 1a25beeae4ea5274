"""`nightgate calibrate screens`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, SourceOption, note, report

_WATCH_EVERY_SEC = 0.15


def screens(
    source: SourceOption = None,
    recordings: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="A folder of this camera's own recordings, to share the result.",
        ),
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Find out whether a camera is blind to screens."""
    from edge_runtime import Site
    from edge_runtime.access.screen_blind import set_screen_blind
    from edge_runtime.access.screen_test import INSTRUCTIONS, ScreenTest
    from edge_runtime.capture.sources import FileSource

    note(INSTRUCTIONS)
    with Site(site) as opened:
        camera = opened.source(source)
        test = ScreenTest(opened.models.detector)
        result = None
        announced = None
        due_sec = -float("inf")
        with closing(opened.frames(camera)) as frames:
            for frame in filter(None, frames):
                if test.step is not announced:
                    announced = test.step
                    note(announced.value)
                if frame.time_sec >= due_sec:
                    due_sec = frame.time_sec + _WATCH_EVERY_SEC
                    result = test.watch(frame.picture, frame.time_sec)
                if result:
                    break
        result = result or test.end()
        set_screen_blind(opened.database, camera, result.blind)
        if recordings:
            set_screen_blind(opened.database, FileSource(recordings), result.blind)
    text = result.text if result.blind else f"{result.text} The door will ask for a challenge."
    report(
        as_json, {"source": str(camera), "screen_blind": result.blind, "text": result.text}, text
    )
    raise typer.Exit(0 if result.blind else 1)
