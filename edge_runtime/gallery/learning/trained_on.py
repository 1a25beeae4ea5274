"""Finds the bundles that were trained on someone who has since withdrawn their consent."""

from pathlib import Path

from edge_runtime.base.layout import ACTIVE, MANIFEST, PREVIOUS
from edge_runtime.bundle.manifest import Manifest
from edge_runtime.gallery.learning.trial import TRIAL
from edge_runtime.gallery.site_store import SiteStore

_ROLES = {ACTIVE: "active", PREVIOUS: "previous", TRIAL: "candidate"}


def identity(site_id: str, person_id: str) -> str:
    """As a manifest lists someone whom it was trained on. It holds no name."""
    return f"site {site_id} person {person_id}"


def read_manifest(bundle: Path) -> Manifest:
    return Manifest.model_validate_json((bundle / MANIFEST).read_bytes())


def marked_bundles(store: SiteStore) -> dict[str, int]:
    """For each of the site's bundles that has any, how many of its people have withdrawn."""
    prefix = identity(store.id, "")
    marked = {}
    for name, role in _ROLES.items():
        if not (store.folder / name / MANIFEST).exists():
            continue
        translator = read_manifest(store.folder / name).translator
        seen = translator.seen if translator else []
        people = [store.people.get(x.removeprefix(prefix)) for x in seen if x.startswith(prefix)]
        withdrawn = sum(not (person and store.people.may_learn(person)) for person in people)
        if withdrawn:
            marked[role] = withdrawn
    return marked
