"""The event log for people: as rows, as CSV, and as a summary for commissioning."""

import csv
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, TextIO

from edge_runtime.gallery.events import Event
from edge_runtime.gallery.people import Person

_CSV_COLUMNS = (
    "door",
    "sequence",
    "time",
    "decision",
    "reason",
    "person",
    "person_id",
    "score",
    "threshold",
    "replay",
    "shadow",
    "author",
)
_THIN_MARGIN = 0.05


def rows(events: Iterable[Event], people: Iterable[Person]) -> Iterator[dict[str, Any]]:
    """With names put back. A deleted person has none."""
    names: dict[str | None, str] = {person.id: person.name for person in people}
    for event in events:
        when = datetime.fromtimestamp(event.time).astimezone().isoformat(timespec="seconds")
        fields = {key: value for key, value in vars(event).items() if key != "details"}
        yield event.details | fields | {"time": when, "person": names.get(event.person_id)}


def write_csv(file: TextIO, event_rows: Iterable[dict[str, Any]]) -> None:
    writer = csv.writer(file)
    writer.writerow(_CSV_COLUMNS)
    writer.writerows([_as_text(row.get(key)) for key in _CSV_COLUMNS] for row in event_rows)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def summary(
    events: Iterable[Event], people: Iterable[Person]
) -> tuple[Counter[str], dict[str, str]]:
    """Attempts by reason, and who needs a better photo, with why."""
    reasons: Counter[str] = Counter()
    margins = defaultdict(list)
    for event in events:
        if event.decision in ("grant", "deny"):
            reasons[event.reason] += 1
            if event.person_id and event.details.get("score") is not None:
                margins[event.person_id].append(event.details["score"] - event.details["threshold"])
    advice = {}
    for person in filter(lambda each: each.enabled, people):
        if person.id not in margins:
            advice[person.name] = "never recognised; if they came, their photo is the likely cause"
        elif (margin := statistics.median(margins[person.id])) < _THIN_MARGIN:
            advice[person.name] = f"clears the threshold by only {margin:.2f}"
    return reasons, advice
