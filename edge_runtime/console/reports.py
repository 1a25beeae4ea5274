"""The event log for people: as rows, as CSV, and as a summary for commissioning."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone, tzinfo
from functools import lru_cache
from typing import Any

from edge_runtime.base.reasons import Reason
from edge_runtime.base.tables import spreadsheet_csv
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store.events import Event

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
    "door_name",
    "explanation",
)
_THIN_MARGIN = 0.05


def rows(store: SiteStore, events: Iterable[Event]) -> Iterator[dict[str, Any]]:
    """With names put back, in the site's time zone. A deleted person has no name."""
    doors = {door.id: door.name for door in store.doors.all(removed=True)}
    person_of, zone = lru_cache(100_000)(store.people.get), store.doors.zone
    for event in events:
        person = person_of(event.person_id) if event.person_id else None
        yield event.details | {
            **{key: value for key, value in vars(event).items() if key != "details"},
            "time": local_time(event.time, zone),
            "door_name": doors.get(event.door),
            "explanation": Reason(event.reason).text,
            "person": person.name if person else None,
        }


def local_time(unix_sec: float, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(unix_sec, timezone.utc).astimezone(zone).isoformat("T", "seconds")


def csv_text(
    event_rows: Iterable[dict[str, Any]], columns: Sequence[str] = _CSV_COLUMNS
) -> Iterator[str]:
    """In pieces. It starts with a byte-order mark, without which Excel garbles accents."""
    cells = ([row.get(key) for key in columns] for row in event_rows)
    lines = itertools.chain([columns], cells)
    yield "\N{ZERO WIDTH NO-BREAK SPACE}"
    while piece := list(itertools.islice(lines, 1000)):
        yield spreadsheet_csv(piece)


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
    advice: dict[str, str] = {}
    if not reasons:  # nobody has tried, so nothing is known of any photo
        return reasons, advice
    for person in filter(lambda each: each.enabled, people):
        if person.id not in margins:
            advice[person.name] = "never recognised; if they came, their photo is the likely cause"
        elif (margin := statistics.median(margins[person.id])) < _THIN_MARGIN:
            advice[person.name] = f"clears the threshold by only {margin:.2f}"
    return reasons, advice
