"""Who can enter now, or why not, at any of a site's doors. For lists, pages and previews."""

import time
from dataclasses import dataclass
from functools import partial

from edge_runtime.access.modes import Factors, factors_of
from edge_runtime.access.policy import Policy
from edge_runtime.access.rules import any_holds, own_policy
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import Profile
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import door_table


@dataclass(frozen=True)
class _DoorRules:
    policy: Policy
    factors: Factors

    def refusal(self, person: Person) -> Reason | None:
        if reason := self.policy.refusal(person):
            return reason
        if self.factors.card and person.profile.card_number is None:
            return Reason.NEEDS_SECOND_FACTOR
        if self.factors.pin and not person.has_pin:
            return Reason.NEEDS_SECOND_FACTOR
        return None


class Admission:
    """It reads every door's rules and the clock once, so make one for each request.

    A joined door is judged on what the hub asks of it, and on the mode, panel and lockdown that it
    last reported of itself.
    """

    def __init__(self, store: SiteStore) -> None:
        now = store.clock.now()
        own, *others = store.doors.all()
        reports = {row.id: row.report for row in door_table.rows(store.database)}
        self._local = own.hours.local_time(now or time.time())
        holds = partial(any_holds, own.hours, now)  # all doors share a time zone and a calendar
        config = store.doors.hours.config() or store.config
        self._own = _DoorRules(own_policy(store, now), factors_of(config.access, holds))
        self._by_door = {own.id: self._own}
        # For the rules that a joined door holds: the last change to a person that it holds too.
        self._confirmed_through: dict[_DoorRules, int] = {}
        # Doors mostly share their rules, and then a person is judged once for all of them.
        distinct: dict[tuple[object, ...], _DoorRules] = {}
        for door in others:
            report = reports[door.id]
            up_to_date = door.confirmation.may_admit
            locked = door.settings.lockdown or report.local_lockdown.on
            key = door.hours_revision, locked, up_to_date, report.demands.model_dump_json()
            if key not in distinct:
                policy = Policy(door.hours, now, locked, up_to_date, report.demands.panel)
                distinct[key] = _DoorRules(policy, factors_of(report.demands.access, holds))
            rules = self._by_door[door.id] = distinct[key]
            if report.people and set(door.confirmation.waiting_for) <= {"people"}:
                known = self._confirmed_through.get(rules, 0)
                self._confirmed_through[rules] = max(known, report.people.sequence)
        self._others = list(distinct.values())

    def refusal(self, person: Person, door_id: str | None = None) -> Reason | None:
        """With no door: None if any door admits them, and otherwise the own door's reason."""
        if door_id:
            return self._by_door[door_id].refusal(person)
        reason = self._own.refusal(person)
        if reason:
            for rules in self._others:
                if rules.refusal(person) is None:
                    return None
        return reason

    def surely_admits(self, person: Person) -> bool:
        """Whether a door admits them that has confirmed both its rules and their last change."""
        if self._own.refusal(person) is None:
            return True
        return any(
            person.revision <= sequence and rules.refusal(person) is None
            for rules, sequence in self._confirmed_through.items()
        )

    def warnings(self, profile: Profile) -> list[str]:
        """What will keep a person with this profile out, whatever the hour."""
        warnings = []
        if profile.ends <= self._local.replace(tzinfo=None):
            warnings.append(f"Their access has ended ({profile.valid_until}).")
        elif profile.starts > self._local.replace(tzinfo=None):
            warnings.append(f"Their access has not begun ({profile.valid_from}).")
        if not any(rules.policy.windows_of(profile) for rules in (self._own, *self._others)):
            if profile.groups:
                warnings.append(f"No door has hours for {' or '.join(profile.groups)}.")
            else:
                warnings.append("They have no group, and no door admits people without one.")
        return warnings
