"""Whether a recognised person may enter a door at one moment. Pure: all state is passed in."""

from edge_runtime.access.cards import card_bits
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import Profile
from edge_runtime.settings.links import OsdpConfig
from edge_runtime.settings.policy import UNGROUPED, Hours, windows_by_group
from edge_runtime.settings.schedule import ALWAYS, HOLIDAY_ALWAYS, Window


class Policy:
    """The door judges by this, and so does every screen that says who can enter."""

    def __init__(
        self,
        hours: Hours,
        now: float | None,
        lockdown: bool = False,
        up_to_date: bool = True,
        panel: OsdpConfig | None = None,
    ) -> None:
        """`now` is Unix time, or None if the clock cannot be trusted. A `panel` needs a card."""
        self._hours = hours
        self._local = None if now is None else hours.local_time(now)
        self._lockdown = lockdown
        self._up_to_date = up_to_date
        self._panel = panel
        self._windows = windows_by_group(hours.schedules)
        self._by_groups: dict[tuple[str, ...], Reason | None] = {}  # a list has few combinations

    def refusal(self, person: Person) -> Reason | None:
        """None if they may enter."""
        if not self._up_to_date:
            return Reason.OUT_OF_DATE
        if self._lockdown:
            return Reason.LOCKDOWN
        if not person.enabled:
            return Reason.DISABLED
        if not person.photos:
            return Reason.NO_PHOTO
        profile = person.profile
        if reason := self._refusal_by_dates(profile):
            return reason
        if profile.groups not in self._by_groups:
            self._by_groups[profile.groups] = self._refusal_by_hours(self.windows_of(profile))
        if reason := self._by_groups[profile.groups]:
            return reason
        if self._panel and card_bits(profile, self._panel) is None:
            return Reason.NO_CARD
        return None

    def windows_of(self, profile: Profile) -> list[Window]:
        groups = profile.groups or (UNGROUPED,)
        return [window for group in groups for window in self._windows.get(group, ())]

    def _refusal_by_dates(self, profile: Profile) -> Reason | None:
        if not profile.valid_from and not profile.valid_until:
            return None
        if self._local is None:
            return Reason.CLOCK
        return None if profile.valid_at(self._local) else Reason.NOT_VALID

    def _refusal_by_hours(self, windows: list[Window]) -> Reason | None:
        if self._local is None:
            return None if self._at_any_time(windows) else Reason.CLOCK
        if any(window.holds(self._local, self._hours.why_closed) for window in windows):
            return None
        if any(window.holds(self._local) for window in windows):
            return Reason.CLOSED_DAY
        return Reason.OUT_OF_HOURS

    def _at_any_time(self, windows: list[Window]) -> bool:
        has_closed_days = self._hours.holidays or self._hours.closed_days
        return ALWAYS in windows and (HOLIDAY_ALWAYS in windows or not has_closed_days)
