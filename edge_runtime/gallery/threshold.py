"""The score that a match must reach."""

import math
from statistics import NormalDist
from typing import Any, Literal

from edge_runtime.bundle.manifest import Impostors, ImpostorsBySpectra, Manifest
from edge_runtime.store.database import Database

# What is compared: a colour frame with any photo, or a grey frame with a colour photo, a grey
# photo, or a colour photo that has a night template added.
Spectra = Literal["day", "night", "mono", "learnt"]

# A photo and a night view that agree just enough to be joined sum to a vector about this long.
_LEAST_SUM_LENGTH = 1.75


class Thresholds:
    """A bundle's statistics of strangers, as this site has calibrated and raised them."""

    def __init__(self, manifest: Manifest, database: Database, fpir: float) -> None:
        self.encoders = encoders_of(manifest)
        self.fpir = fpir
        calibration = database.fact(calibration_fact(manifest))
        self.impostors = with_calibration(manifest.impostors, calibration)
        stored = database.fact(raised_fact(self.encoders)) or {}
        self.raised = {spectra: Impostors(**fields) for spectra, fields in stored.items()}

    def level(self, spectra: Spectra, comparisons: float) -> float:
        """Infinite where strangers' scores were never measured."""
        expected = self.expected(spectra)
        if expected is None:
            return math.inf
        level = threshold(expected, self.fpir, comparisons)
        if raised := self.raised.get(spectra):
            level = max(level, threshold(raised, self.fpir, comparisons))
        return level

    def expected(self, spectra: Spectra) -> Impostors | None:
        """Strangers' scores as the bundle and the site's calibration have them."""
        if spectra != "learnt":
            return getattr(self.impostors, spectra)
        night = self.impostors.night
        mono = self.impostors.mono
        if night is None or mono is None:
            return None
        # Where strangers resemble photos more than expected, they resemble night views more too.
        raised = self.raised.get("night", night)
        rise = max(raised.mean - night.mean, 0)
        return Impostors(
            mean=min((night.mean + mono.mean + 2 * rise) / _LEAST_SUM_LENGTH, 0.99),
            std=max((night.std + mono.std) / 2, raised.std),
            floor=(night.floor + mono.floor) / 2,
            measured_on="between a colour photo and a grey one",
        )


def threshold(impostors: Impostors, fpir: float, comparisons: float) -> float:
    """A stranger reaches it in any of `comparisons` tries with a probability of at most `fpir`.

    That is the union bound, which holds however the comparisons depend on each other.
    """
    return max(impostors.floor, tail_score(impostors, fpir / max(comparisons, 1)))


def tail_score(impostors: Impostors, rate: float) -> float:
    """The score that this share of single comparisons between strangers reaches."""
    return impostors.mean - NormalDist().inv_cdf(rate) * impostors.std


def encoders_of(manifest: Manifest) -> str:
    """What a site measures holds for the encoders that it was measured with, and no others."""
    hashes = (manifest.sha256.get(f"{name}_encoder.onnx", "")[:16] for name in ("photo", "night"))
    return " ".join(hashes)


def calibration_fact(manifest: Manifest) -> str:
    return f"impostors {encoders_of(manifest)}"


def raised_fact(encoders: str) -> str:
    return f"raised {encoders}"


def with_calibration(known: ImpostorsBySpectra, site: dict[str, Any] | None) -> ImpostorsBySpectra:
    """The site's statistics where it has them, never under the bundle's floor."""
    own = {}
    for spectra, fields in (site or {}).items():
        bundled = getattr(known, spectra)
        floor = max(fields["floor"], bundled.floor if bundled else 0)
        own[spectra] = Impostors(**fields | {"floor": floor})
    return known.model_copy(update=own)
