"""Commands that change which bundle a site runs, at once or after a shadow trial."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report

trial = typer.Typer(help="Let a candidate bundle score attempts beside the active one.")
_BUNDLE_HELP = "A bundle's folder, or - for a tar of it on stdin."


def activate(
    bundle: Annotated[str | None, typer.Argument(help=_BUNDLE_HELP)] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back one bundle.")] = False,
    recognizer: Annotated[
        Path | None,
        typer.Option(help='Move to this recogniser: "auraface", or an InsightFace-style file.'),
    ] = None,
    models: Annotated[
        Path | None, typer.Option(help="With --recognizer: a folder in place of a download.")
    ] = None,
    owner: Annotated[str | None, typer.Option(help="Pin this public key, if none is.")] = None,
    service: Annotated[bool, typer.Option("--service", hidden=True)] = False,  # deploy's own
    config: Annotated[Path | None, typer.Option(hidden=True)] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Switch this site to another bundle or recogniser, without stopping its door."""
    if [bool(bundle), rollback, bool(recognizer)].count(True) != 1:
        raise typer.BadParameter("Give one of BUNDLE, --rollback and --recognizer.")
    if models and not recognizer:
        raise typer.BadParameter("--models goes with --recognizer.")
    if owner and recognizer:
        raise typer.BadParameter("--owner does not go with --recognizer.")
    from edge_runtime.install.activate import activate as switch_to
    from edge_runtime.install.service import deploy_here

    if service and owner:
        active = deploy_here(site, sys.stdin.buffer, owner, config)
    elif recognizer:
        from calibration.recognizer_bundle import write_calibrated

        with tempfile.TemporaryDirectory() as scratch:
            made = write_calibrated(site, recognizer, models, Path(scratch), _signer_for(site))
            active = switch_to(site, made)
    else:
        active = switch_to(site, _source(bundle) if bundle else None, owner)
    report(as_json, {"bundle": active.name}, f"The bundle {active.name} is active.")


def _signer_for(site: Path) -> Callable[[bytes], bytes] | None:
    """None if the site takes unsigned bundles."""
    from edge_runtime.base.errors import NightgateError
    from edge_runtime.base.layout import ACTIVE, pinned_owner
    from edge_runtime.bundle.signing import sign
    from export.owner import owned_bundle, owner_key

    if not pinned_owner(site):
        return None
    try:
        owned_bundle(site / ACTIVE)
    except NightgateError as error:
        raise NightgateError(
            "This site takes only bundles that its owner signed, and that key is not here. Restore "
            "a backup at the workstation, change the recogniser there, then `export` and `deploy`."
        ) from error
    return partial(sign, owner_key())


def _source(bundle: str) -> Path | BinaryIO:
    return sys.stdin.buffer if bundle == "-" else Path(bundle)


@trial.command()
def show(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Count the attempts on which the two bundles agree and differ."""
    from edge_runtime.gallery.learning.trial import candidate_folder, summary
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore(site) as store:
        found = summary(store.database)
    if candidate_folder(site) is None:
        report(as_json, {"running": False}, "No trial is under way.")
    else:
        report(as_json, {"running": True, **asdict(found)}, found.text)


listing_by_default(trial, show)


@trial.command()
def start(
    bundle: Annotated[str, typer.Argument(help=_BUNDLE_HELP)],
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Start a trial. The candidate decides nothing."""
    from edge_runtime.gallery.site_store import SiteStore
    from edge_runtime.install.trial import start_trial

    with SiteStore(site) as store:
        start_trial(store, _source(bundle))
    report(
        as_json,
        {"running": True},
        "The trial has started. While the door runs, both bundles score its attempts.",
    )
    note("See the results with `nightgate trial`, or on the console's Learning page.")


@trial.command()
def promote(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Make the candidate the active bundle."""
    from edge_runtime.gallery.site_store import SiteStore
    from edge_runtime.install.trial import promote as promote_candidate

    with SiteStore(site) as store:
        active = promote_candidate(store)
    report(as_json, {"bundle": active.name}, f"The bundle {active.name} is active.")
    note("To go back: nightgate activate --rollback")


@trial.command()
def stop(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """End the trial, and remove its candidate."""
    from edge_runtime.gallery.site_store import SiteStore
    from edge_runtime.install.trial import stop_trial

    with SiteStore(site) as store:
        stop_trial(store)
    report(as_json, {"running": False}, "The trial has ended.")
