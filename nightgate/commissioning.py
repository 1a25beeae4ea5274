"""Commands that fit a site to its camera and its people."""

import re
from contextlib import closing
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from nightgate import screen_test
from nightgate.output import HERE, JsonOption, SiteOption, SourceOption, note, report, show_table

calibrate = typer.Typer(help="Measure this site's thresholds or its camera.", no_args_is_help=True)
calibrate.command()(screen_test.screens)
Seconds = Annotated[float, typer.Option(min=1, max=600, help="How long to watch.")]


def record(
    person: Annotated[str, typer.Option(help="Who is before the camera, and has agreed to this.")],
    out: Annotated[
        Path | None, typer.Option(help="Write UNENCRYPTED files to this folder instead.")
    ] = None,
    seconds: Seconds = 10,
    source: SourceOption = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Keep views of one person in the site, encrypted, for `adapt` to train on."""
    from calibration.record import record as save_frames
    from calibration.record import record_views
    from edge_runtime import Site

    with Site(site) as opened:
        if out:
            for file in save_frames(opened, person, out, source, seconds):
                report(as_json, {"file": file, "person": person}, str(file))
            note(f"The files in {out} are not encrypted, and deleting the person leaves them.")
            return
        for view in record_views(opened, person, source, seconds):
            text = f"Kept a {'day' if view.colour else 'night'} view."
            report(as_json, {"view": view.id, "person": person, "colour": view.colour}, text)


@calibrate.command()
def threshold(
    frames: Annotated[
        Path | None,
        typer.Argument(help="A subfolder of frames per person. Default: the enrolled photos."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show, and store nothing.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Fit strangers' scores, to the enrolled photos or to labelled frames."""
    from calibration.frame_thresholds import fit_to_frames
    from calibration.photo_thresholds import fit_to_photos
    from calibration.thresholds import store_fits
    from edge_runtime import Site
    from edge_runtime.access.attempt import TRIES

    with Site(site) as opened:
        fits = fit_to_frames(opened, frames) if frames else fit_to_photos(opened)
        in_force = opened.matcher.site_thresholds
        comparisons = len(opened.index) * TRIES
        if not dry_run:
            store_fits(opened, fits)
    for fit in fits:
        fields = asdict(fit) | {"impostors": fit.impostors and fit.impostors.model_dump()}
        report(as_json, fields, fit.text(before=in_force.level(fit.spectra, comparisons)))
    if not any(fit.impostors for fit in fits):
        raise typer.Exit(1)
    if not dry_run:
        note("Stored. A running door takes it on `nightgate reload`.")


@calibrate.command()
def camera(
    board: Annotated[str, typer.Option(help="The chessboard's inner corners.")] = "9x6",
    seconds: Seconds = 20,
    out: Annotated[Path, typer.Option(help="The report.")] = Path("camera.html"),
    source: SourceOption = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Measure lens, bit depth, strobe and exposure, while you move a chessboard about."""
    corners = re.fullmatch(r"([3-9]|[1-4]\d)x([3-9]|[1-4]\d)", board.lower())
    if not corners:
        raise typer.BadParameter("--board is like 9x6.")
    from calibration.camera import calibrate_camera
    from edge_runtime import Site

    with Site(site) as opened:
        size = int(corners[1]), int(corners[2])
        survey = calibrate_camera(opened, opened.source(source), size, seconds, out)
    report(as_json, asdict(survey) | {"report": out}, " ".join([*survey.advice, f"See {out}."]))


def bench(
    frames: Annotated[int, typer.Option(min=10, max=2000, help="How many to time.")] = 100,
    source: Annotated[str | None, typer.Option(help="Default: a simulated 640x480 clip.")] = None,
    bundle: Annotated[Path | None, typer.Option(help="In place of the site's.")] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Time each stage on this device."""
    from calibration.bench import power_mode, sample_frames, stage_times
    from edge_runtime import Site

    with Site(site, bundle) as opened:
        if source:
            with closing(opened.frames(opened.source(source))) as read:
                times = stage_times(opened, islice(filter(None, read), frames))
        else:
            times = stage_times(opened, sample_frames(opened, frames))
        setting = {
            "backend": opened.config.inference.backend,
            "precision": opened.models.manifest.precision["night_encoder"],
            "templates": len(opened.matcher.index),
            "power_mode": power_mode(),
        }
    if as_json:
        for stage, figures in times.items():
            report(True, {"stage": stage, **figures, **setting}, "")
    else:
        title = ", ".join(f"{key} {value}" for key, value in setting.items() if value is not None)
        rows = [
            [stage, *(f"{x:.2f}" for x in figures.values())] for stage, figures in times.items()
        ]
        show_table(title, ["Milliseconds", "Median", "99th percentile"], rows)
