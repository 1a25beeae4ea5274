"""The score that a match must reach."""

from statistics import NormalDist
from typing import Any

from edge_runtime.bundle.manifest import Impostors, ImpostorsBySpectra, Manifest


def threshold(impostors: Impostors, fpir: float, comparisons: float) -> float:
    """A stranger reaches it in any of `comparisons` tries with a probability of at most `fpir`.

    That is the union bound, which holds however the comparisons depend on each other.
    """
    return max(impostors.floor, tail_score(impostors, fpir / max(comparisons, 1)))


def tail_score(impostors: Impostors, rate: float) -> float:
    """The score that this share of single comparisons between strangers reaches."""
    return impostors.mean - NormalDist().inv_cdf(rate) * impostors.std


def calibration_fact(manifest: Manifest) -> str:
    """A site's calibration holds for the encoders that it was measured with, and no others."""
    hashes = (manifest.sha256.get(f"{name}_encoder.onnx", "")[:16] for name in ("photo", "night"))
    return f"impostors {' '.join(hashes)}"


def with_calibration(known: ImpostorsBySpectra, site: dict[str, Any] | None) -> ImpostorsBySpectra:
    """The site's statistics where it has them, never under the bundle's floor."""
    own = {}
    for spectra, fields in (site or {}).items():
        floor = max(fields["floor"], bundle.floor if (bundle := getattr(known, spectra)) else 0)
        own[spectra] = Impostors(**fields | {"floor": floor})
    return known.model_copy(update=own)
