"""Where things are in a site folder."""

import hashlib
import os
from pathlib import Path

from edge_runtime.base.files import point_link

CONFIG, DATABASE, ENGINES, OWNER, RUN = "site.toml", "site.db", "engines", "owner.pub", "run"
BUNDLES, ACTIVE, PREVIOUS = "bundles", "bundle", "previous"  # the last two link into the first
MANIFEST, SIGNATURE = "manifest.json", "manifest.sig"  # in a bundle


def shelve(site: Path, bundle: Path) -> Path:
    """Moves a bundle folder that is inside the site to its lasting place, and returns that."""
    signed = b"".join(
        (bundle / n).read_bytes() for n in (MANIFEST, SIGNATURE) if (bundle / n).exists()
    )
    place = site / BUNDLES / hashlib.sha256(signed).hexdigest()[:16]
    place.mkdir(parents=True, exist_ok=True)
    for file in bundle.iterdir():  # over any copy that is there, which may be damaged
        file.replace(place / file.name)
    bundle.rmdir()
    return place


def link(site: Path, name: str, bundle: Path) -> None:
    point_link(site / name, os.path.join(BUNDLES, bundle.name))


def pinned_owner(site: Path) -> str | None:
    """The public key, in hex, whose bundles alone may drive this site's outputs."""
    return (site / OWNER).read_text().strip() if (site / OWNER).exists() else None
