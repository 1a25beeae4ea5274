"""What the door has measured of its own site, for `nightgate report` and the console."""

import math
from dataclasses import dataclass

from edge_runtime.access.attempt import TRIES
from edge_runtime.base.layout import ACTIVE
from edge_runtime.base.words import counted
from edge_runtime.gallery.learning import rates
from edge_runtime.gallery.learning.entry_scores import MIN_PEOPLE, fit_strangers
from edge_runtime.gallery.learning.raising import SPECTRA_TEXTS
from edge_runtime.gallery.learning.trained_on import marked_bundles, read_manifest
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.gallery.threshold import Spectra, Thresholds, threshold
from edge_runtime.store.events import Event

_RECENT_EVENTS = 5000
_FEWEST_FOR_A_SHARE = 3


@dataclass(frozen=True)
class Measured:
    """By day or at night. A figure is None while too few people have entered."""

    when: str
    threshold: float | None  # for a colour photo; None if the recogniser has no statistics
    fpir: rates.Rate | None
    people: int  # whose entries gave that rate
    refused: float | None
    refused_people: int
    room_for: int | None  # more people

    def sentences(self) -> list[str]:
        when = self.when.capitalize()
        if self.fpir is None:
            lines = [
                f"{when}, the false-positive rate is not known yet. It takes entries by "
                f"{MIN_PEOPLE} people or more, and 100 pairs of people."
            ]
        else:
            lines = [
                f"{when}, about {one_in(self.fpir.estimate)} strangers would be taken for someone "
                f"enrolled (95% interval: {one_in(self.fpir.low)} to {one_in(self.fpir.high)}), "
                f"going by the entries of {counted(self.people, 'person', 'people')}."
            ]
        if self.refused is not None and self.refused_people >= _FEWEST_FOR_A_SHARE:
            lines.append(
                f"{when}, at least {self.refused:.1%} of enrolled people's attempts were refused, "
                f"over {self.refused_people} people."
            )
        if self.room_for is not None:
            room = counted(self.room_for, "more person", "more people")
            lines.append(f"{when}, the gallery can take about {room}.")
        return lines


@dataclass(frozen=True)
class SiteReport:
    day: Measured
    night: Measured
    notices: list[str]

    def sentences(self) -> list[str]:
        return [*self.notices, *self.day.sentences(), *self.night.sentences()]


def site_report(store: SiteStore) -> SiteReport:
    """Of the site's own door. It starts no model."""
    manifest = read_manifest(store.folder / ACTIVE)
    thresholds = Thresholds(manifest, store.database, store.config.access.fpir)
    [(templates, grey)] = store.database.execute("SELECT count(*), total(NOT colour) FROM photos")
    learnt_fit = fit_strangers(store.database, thresholds.encoders, "learnt")
    learnt = min(learnt_fit.templates, templates - int(grey)) if learnt_fit else 0
    at_night: dict[Spectra, int] = {
        "night": templates - int(grey) - learnt,
        "mono": int(grey),
        "learnt": learnt,
    }
    events = [event for event in store.events.newest(_RECENT_EVENTS) if event.door == store.id]
    return SiteReport(
        day=_measured(store, thresholds, "day", {"day": templates}, events),
        night=_measured(store, thresholds, "night", at_night, events),
        notices=_raised(thresholds, templates * TRIES) + _withdrawn(store),
    )


def one_in(rate: float) -> str:
    if rate < 1e-9:
        return "under 1 in 1,000,000,000"
    return f"1 in {float(f'{1 / rate:.2g}'):,.0f}"


def _measured(
    store: SiteStore,
    thresholds: Thresholds,
    main: Spectra,
    counts: dict[Spectra, int],
    events: list[Event],
) -> Measured:
    templates = sum(counts.values())
    level = thresholds.level(main, templates * TRIES)
    main_fit = fit_strangers(store.database, thresholds.encoders, main)
    groups = []
    for spectra, count in counts.items():
        fit = fit_strangers(store.database, thresholds.encoders, spectra)
        if count and fit:
            groups.append(
                rates.TemplateGroup(fit, count, thresholds.level(spectra, templates * TRIES))
            )
        elif count and main_fit:  # too few to measure, so they count as the others do
            groups.append(rates.TemplateGroup(main_fit, count, level))
    known = bool(groups) and math.isfinite(level)

    room_for = None
    if known:
        largest = max(groups, key=lambda group: group.templates)
        most = rates.most_templates(largest.fit, thresholds.fpir, TRIES)
        [(people,)] = store.database.execute("SELECT count(*) FROM people")
        room_for = None if most is None else max(most - templates, 0) * people // templates
    refused, refused_people = rates.refused_share(events, colour=main == "day")
    return Measured(
        when=SPECTRA_TEXTS[main],
        threshold=level if math.isfinite(level) else None,
        fpir=rates.false_positive_rate(groups, TRIES) if known else None,
        people=max((group.fit.people for group in groups), default=0),
        refused=refused,
        refused_people=refused_people,
        room_for=room_for,
    )


def _raised(thresholds: Thresholds, comparisons: float) -> list[str]:
    notices = []
    for spectra, text in SPECTRA_TEXTS.items():
        expected = thresholds.expected(spectra)
        if spectra in thresholds.raised and expected:
            usual = threshold(expected, thresholds.fpir, comparisons)
            notices.append(
                f"Strangers score higher here than the bundle assumed, so the threshold {text} "
                f"has risen from {usual:.3f} to {thresholds.level(spectra, comparisons):.3f}."
            )
    return notices


def _withdrawn(store: SiteStore) -> list[str]:
    return [
        f"The {role} bundle was trained on people who have since withdrawn their consent or been "
        f"deleted ({count}). Train a new one without them, or go back to an untrained bundle."
        for role, count in marked_bundles(store).items()
    ]
