"""Makes a site a bundle with another recogniser, and gives that its threshold."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from calibration.photo_thresholds import fit_to_photos, require_enough
from edge_runtime import Site
from edge_runtime.bundle.manifest import ImpostorsBySpectra
from edge_runtime.bundle.store import bundle_at
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.gallery.site_store import SiteStore


def write_calibrated(
    site: Path,
    recognizer: Path,
    models: Path | None,
    scratch: Path,
    sign: Callable[[bytes], bytes] | None,
) -> Path:
    """Returns its folder, inside `scratch`.

    The statistics go into the manifest before the switch, so the door never runs without a
    threshold, and the bundle also serves at doors that hold no photos.
    """
    with SiteStore(site) as store:
        require_enough(sum(bool(person.photos) for person in store.people.all()))
    active = bundle_at(site)
    in_fp32 = active.manifest.precision["detector"] == "fp32"
    bundle = default_bundle(models, recognizer, active.graphs["detector"] if in_fp32 else None)
    bundle.save(scratch / "uncalibrated")
    with Site(site, scratch / "uncalibrated") as trial:
        fits = fit_to_photos(trial)
    impostors = ImpostorsBySpectra(**{each.spectra: each.impostors for each in fits})
    manifest = bundle.manifest.model_copy(update={"impostors": impostors})
    replace(bundle, manifest=manifest).save(scratch / "calibrated", sign)
    return scratch / "calibrated"
