"""This site's own error rates, from its entries' scores and its events."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.learning.entry_scores import StrangerFit
from edge_runtime.store.events import Event

_RETRY_SEC = 30
_SERVED_SHARE = 0.9  # of people, whose usual score must still pass in a larger gallery
_MOST_TEMPLATES = 10**6
_UNRECOGNISED = (Reason.UNKNOWN, Reason.AMBIGUOUS, Reason.UNCONFIRMED)
_UNPROVEN = (
    Reason.NOT_LIVE,
    Reason.NO_LIGHT_RESPONSE,
    Reason.CHALLENGE_FAILED,
    Reason.SCREEN_SUSPECTED,
)


@dataclass(frozen=True)
class Rate:
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class TemplateGroup:
    """The templates that share one threshold."""

    fit: StrangerFit
    templates: int
    threshold: float


def false_positive_rate(groups: list[TemplateGroup], tries: float) -> Rate:
    """The share of strangers' attempts that would be identified as someone.

    The estimate takes an attempt as one look. Its many looks could give a stranger up to `tries`
    chances, and the need for several to agree takes chances away, so the interval allows for both.
    """

    def chance(doubts: int, looks: float) -> float:
        expected = sum(
            group.templates
            * group.fit.share_above(group.threshold + doubts * group.fit.doubt(group.threshold))
            for group in groups
        )
        return -math.expm1(-looks * expected)

    return Rate(estimate=chance(0, 1), low=chance(1, 1 / tries), high=chance(-1, tries))


def most_templates(fit: StrangerFit, fpir: float, tries: float) -> int | None:
    """The largest gallery whose threshold nine in ten of those who entered would usually pass."""
    if not len(fit.own_scores):
        return None
    weakest = float(np.quantile(fit.own_scores, 1 - _SERVED_SHARE))
    share = fit.share_above(weakest - fit.doubt(weakest))
    return int(min(fpir / (tries * max(share, 1e-15)), _MOST_TEMPLATES))


def refused_share(events: Iterable[Event], colour: bool) -> tuple[float | None, int]:
    """The mean over people of the share of their attempts that failed, and how many people.

    A refusal names nobody when the face was not recognised. It counts for whoever is then
    granted at that door within half a minute, as someone who tries again would be.
    """
    outcomes: dict[str, list[bool]] = defaultdict(list)
    unnamed: dict[str, list[float]] = defaultdict(list)  # their times, by door
    for event in events:
        if event.details.get("colour") is not colour or event.details.get("replay"):
            continue
        if event.person_id is None:
            if event.reason in _UNRECOGNISED:
                unnamed[event.door].append(event.time)
        elif event.reason in _UNPROVEN:
            outcomes[event.person_id].append(True)
        elif event.decision == "grant":
            retried = [
                time for time in unnamed.pop(event.door, []) if event.time - time < _RETRY_SEC
            ]
            outcomes[event.person_id] += [True] * len(retried) + [False]
    if not outcomes:
        return None, 0
    return float(np.mean([np.mean(each) for each in outcomes.values()])), len(outcomes)
