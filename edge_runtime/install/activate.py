"""Switches a site to another bundle. The switch is the last step, so any failure leaves the old."""

import shutil
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from edge_runtime.base import layout
from edge_runtime.base.control import NotRunning, asking
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import exclusively, write_atomically
from edge_runtime.base.layout import ACTIVE, BUNDLES, OWNER, PREVIOUS, RUN
from edge_runtime.bundle.store import FILES, Bundle, copy_bundle
from edge_runtime.install.engines import take_prebuilt
from edge_runtime.site import Site

_MAX_FILE_BYTES = 2 << 30  # ONNX's own limit
_TRIAL_SEC = 600


def receive(stream: BinaryIO, folder: Path) -> None:
    """From a tar stream. Only a bundle's own file names are taken, so no entry can escape."""
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for entry in archive:
                known = entry.name in FILES and entry.isreg() and entry.size <= _MAX_FILE_BYTES
                if not known or (content := archive.extractfile(entry)) is None:
                    raise NightgateError(
                        f"The archive holds {entry.name!r}, which is no part of a bundle."
                    )
                write_atomically(folder / entry.name, content.read())
    except tarfile.TarError as error:
        raise NightgateError(f"The bundle did not arrive whole ({error}).") from error


@contextmanager
def changing(site: Path) -> Iterator[None]:
    """One change at a time. Afterwards only the active and the previous bundle remain."""
    Site(site).close()
    with exclusively(site / RUN / "activate.lock", "Another activation is under way"):
        layout.adopt_bundles(site)
        try:
            yield
        finally:
            kept = [(site / name).resolve() for name in (ACTIVE, PREVIOUS)]
            for folder in (site / BUNDLES).iterdir():
                if folder.resolve() not in kept:
                    shutil.rmtree(folder, ignore_errors=True)


def stage(site: Path, source: Path | BinaryIO, owner: str | None = None) -> Path:
    """Brings a bundle into the site, and checks who signed it. A pinned key overrules `owner`."""
    incoming = site / BUNDLES / "incoming"
    shutil.rmtree(incoming, ignore_errors=True)
    copy_bundle(source, incoming) if isinstance(source, Path) else receive(source, incoming)
    signer, owner = Bundle.load(incoming).signer, layout.pinned_owner(site) or owner
    if owner and signer != owner:
        cause = "signed by another key than this site's owner's" if signer else "not signed"
        raise NightgateError(
            f"The bundle is {cause}. Make it with `nightgate export` on the owner's workstation."
        )
    take_prebuilt(site, incoming, owner)
    return layout.shelve(site, incoming)


def prepare(site: Path, bundle: Path) -> None:
    """Builds its engines, runs its self-test, and embeds the stored photos in its space."""
    with Site(site, bundle) as trial:
        if not trial.recogniser.trusted:
            raise NightgateError("The site's owner did not sign this bundle.")
        if lacking := trial.people.lacking(trial.matcher.index.space):
            names = ", ".join(trial.people.find(each).name for each in lacking[:3])
            raise NightgateError(
                f"The new bundle cannot embed the photos of {names}. Enrol them again."
            )


def switch(site: Path, bundle: Path, owner: str | None = None) -> None:
    """A running door tries the bundle first, and goes back by itself unless the link moves."""
    with ExitStack() as trial:
        with suppress(NotRunning):
            request = {"command": "try", "bundle": str(bundle.resolve())}
            trial.enter_context(asking(site, request, _TRIAL_SEC))
        if (site / ACTIVE).resolve() != bundle.resolve():
            layout.switch_to(site, bundle)
        # Last: pinned earlier, a kill could leave an unsigned bundle that opens no door.
        if owner and not layout.pinned_owner(site):
            write_atomically(site / OWNER, f"{owner}\n".encode())


def activate(site: Path, source: Path | BinaryIO | None, owner: str | None = None) -> Path:
    """With no `source`, goes back to the previous bundle. Returns the bundle's folder."""
    with changing(site):
        if source is None and not (site / PREVIOUS).is_dir():
            raise NightgateError("There is no previous bundle to go back to.")
        bundle = (site / PREVIOUS).resolve() if source is None else stage(site, source, owner)
        prepare(site, bundle)
        switch(site, bundle, owner)
    return bundle
