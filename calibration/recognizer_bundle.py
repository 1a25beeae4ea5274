"""Makes a site a bundle with another recogniser, and gives that its threshold."""

from dataclasses import replace
from pathlib import Path

from calibration.photo_thresholds import fit_to_photos
from edge_runtime import Site
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import pinned_owner
from edge_runtime.bundle.manifest import ImpostorsBySpectra
from edge_runtime.faces.default_bundle import default_bundle


def write_calibrated(site: Path, recognizer: Path, models: Path | None, scratch: Path) -> Path:
    """Returns its folder, inside `scratch`.

    The statistics go into the manifest before the switch, so the door never runs without a
    threshold, and the bundle also serves at doors that hold no photos.
    """
    if pinned_owner(site):
        raise NightgateError(
            "This site takes only bundles that its owner signed. Change the recogniser on a copy "
            "of the site at the workstation, and then `export` and `deploy` that."
        )
    bundle = default_bundle(models, recognizer)
    bundle.save(scratch / "uncalibrated")
    with Site(site, scratch / "uncalibrated") as trial:
        fits = fit_to_photos(trial)
    impostors = ImpostorsBySpectra(**{each.spectra: each.impostors for each in fits})
    manifest = bundle.manifest.model_copy(update={"impostors": impostors})
    replace(bundle, manifest=manifest).save(scratch / "calibrated")
    return scratch / "calibrated"
