"""Where things are in a site folder."""

import hashlib
import os
import uuid
from pathlib import Path

from edge_runtime.base.files import point_link, remove, sync_folder

CONFIG = "site.toml"
DATABASE = "site.db"
ENGINES = "engines"
OWNER = "owner.pub"
RUN = "run"
UNFINISHED = ".restoring"  # while this file is there, the folder is not yet a site
BUNDLES = "bundles"
# Two links into BUNDLES. Both lead through switch/current, so one rename changes them together.
ACTIVE = "bundle"
PREVIOUS = "previous"
_SWITCH = "switch"
_CURRENT = f"{_SWITCH}/current"
BUNDLE_FOLDERS = (BUNDLES, _SWITCH)
# In a bundle
MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig"


def shelve(site: Path, bundle: Path) -> Path:
    """Moves a bundle folder that is inside the site to its lasting place, and returns that."""
    signed = b"".join(
        (bundle / n).read_bytes() for n in (MANIFEST, SIGNATURE) if (bundle / n).exists()
    )
    place = site / BUNDLES / hashlib.sha256(signed).hexdigest()[:16]
    place.mkdir(parents=True, exist_ok=True)
    for file in bundle.iterdir():  # over any copy that is there, which may be damaged
        file.replace(place / file.name)
    sync_folder(place)
    bundle.rmdir()
    return place


def link(site: Path, name: str, bundle: Path) -> None:
    """Points `name`, a path within the site, at a shelved bundle."""
    way_up = [os.pardir] * (len(Path(name).parts) - 1)
    point_link(site / name, os.path.join(*way_up, BUNDLES, bundle.name))


def adopt_bundles(site: Path) -> None:
    """Shelves the bundles of a restore, or of a copy of the site that followed its links."""
    for name in (ACTIVE, PREVIOUS):
        if (site / name).is_dir() and not (site / name).is_symlink():
            link(site, name, shelve(site, site / name))
    if not (site / _CURRENT).is_symlink():
        remove(site / _SWITCH)


def switch_to(site: Path, bundle: Path) -> None:
    """Makes a shelved bundle the active one, and the active one the previous, in one step."""
    active = (site / ACTIVE).resolve()
    # The two links may still lead straight to their bundles. Rerouting them changes neither end.
    _set_pair(site, active, (site / PREVIOUS).resolve() if (site / PREVIOUS).is_dir() else None)
    for name in (ACTIVE, PREVIOUS):
        point_link(site / name, f"{_CURRENT}/{name}")
    _set_pair(site, bundle, active)


def _set_pair(site: Path, active: Path, previous: Path | None) -> None:
    pair = Path(_SWITCH, uuid.uuid4().hex[:8])
    (site / pair).mkdir(parents=True)
    link(site, f"{pair}/{ACTIVE}", active)
    if previous:
        link(site, f"{pair}/{PREVIOUS}", previous)
    point_link(site / _CURRENT, pair.name)
    for entry in (site / _SWITCH).iterdir():
        if entry not in (site / pair, site / _CURRENT):
            remove(entry)


def pinned_owner(site: Path) -> str | None:
    """The public key, in hex, whose bundles alone may drive this site's outputs."""
    return (site / OWNER).read_text().strip() if (site / OWNER).exists() else None
