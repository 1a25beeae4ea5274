"""What it costs to judge one person at the door, and a whole list of people on a page."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace

from edge_runtime.access.admission import Admission
from edge_runtime.access.rules import Rules
from edge_runtime.gallery.profile import NO_PROFILE
from edge_runtime.settings.policy import Schedules
from scripts.scratch import add_crowd, scratch_site

_GROUPS = 20
_PEOPLE = 100_000


def cpu_ms(work: Callable[[], object], repeats: int) -> float:
    spent = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return 1000 * statistics.median(spent)


def main() -> None:
    with scratch_site() as site:
        add_crowd(site, 1)
        windows = ("daily 00:00-24:00", "holiday always")
        schedules: Schedules = {f"group {number}": windows for number in range(_GROUPS)}
        site.doors.set_hours(site.id, schedules, "Europe/London")
        site.doors.set_calendar(["GB-ENG"], [f"2030-08-{day:02}" for day in range(1, 29)])
        person = site.people.all()[0]
        site.people.update(person.id, {"groups": "group 0"})
        rules = Rules(site.store)
        assert rules.refusal(person, 0) is None
        print(f"One person at the door: {cpu_ms(lambda: rules.refusal(person, 0), 500):.2f} ms")

        # One in ten is a visitor, with a last day.
        profiles = [
            NO_PROFILE.changed(
                {"groups": f"group {n}", "valid_until": "" if n % 10 else "2099-01-01"}
            )
            for n in range(_GROUPS)
        ]
        everyone = [replace(person, profile=profiles[n % _GROUPS]) for n in range(_PEOPLE)]
        spent_ms = cpu_ms(lambda: list(map(Admission(site.store).refusal, everyone)), 5)
        print(f"Who of {_PEOPLE} can enter now: {spent_ms:.0f} ms")


if __name__ == "__main__":
    main()
