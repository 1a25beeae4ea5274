"""Who can enter now, or why not, at any of a site's doors. For lists, pages and previews."""

import time

from edge_runtime.access.modes import factors_demanded
from edge_runtime.access.policy import Policy
from edge_runtime.access.rules import Rules, own_policy
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import Profile
from edge_runtime.gallery.site_store import SiteStore


class Admission:
    """It reads every door's rules and the clock once, so make one for each request.

    A joined door is judged on what the hub asks of it. Whether the door has confirmed that is in
    `Doors.with_status`.
    """

    def __init__(self, store: SiteStore) -> None:
        now = store.clock.now()
        own, *others = store.doors.all()
        self._local = own.hours.local_time(now or time.time())
        self._own = own_policy(store, now)
        self._own_id = own.id
        self._factors = factors_demanded(Rules(store))
        self._policies: dict[str, Policy] = {}
        # Doors mostly share their rules, and then a person is judged once for all of them.
        distinct: dict[tuple[str, bool, bool], Policy] = {}
        for door in others:
            up_to_date = door.confirmation.may_admit
            key = door.hours_revision, door.settings.lockdown, up_to_date
            if key not in distinct:
                distinct[key] = Policy(door.hours, now, door.settings.lockdown, up_to_date)
            self._policies[door.id] = distinct[key]
        self._others = list(distinct.values())

    def refusal(self, person: Person, door_id: str | None = None) -> Reason | None:
        """With no door: None if any door admits them, and otherwise the own door's reason."""
        if door_id and door_id != self._own_id:
            return self._policies[door_id].refusal(person)
        reason = self._own.refusal(person)
        if reason is None and self._lacks_a_factor(person):
            reason = Reason.NEEDS_SECOND_FACTOR
        if reason and not door_id:
            for policy in self._others:
                if policy.refusal(person) is None:
                    return None
        return reason

    def warnings(self, profile: Profile) -> list[str]:
        """What will keep a person with this profile out, whatever the hour."""
        warnings = []
        if profile.ends <= self._local.replace(tzinfo=None):
            warnings.append(f"Their access has ended ({profile.valid_until}).")
        elif profile.starts > self._local.replace(tzinfo=None):
            warnings.append(f"Their access has not begun ({profile.valid_from}).")
        if not any(policy.windows_of(profile) for policy in (self._own, *self._others)):
            if profile.groups:
                warnings.append(f"No door has hours for {' or '.join(profile.groups)}.")
            else:
                warnings.append("They have no group, and no door admits people without one.")
        return warnings

    def _lacks_a_factor(self, person: Person) -> bool:
        """At the own door. A joined door's mode is in its own settings, which the hub lacks."""
        if self._factors.card and person.profile.card_number is None:
            return True
        return self._factors.pin and not person.has_pin
