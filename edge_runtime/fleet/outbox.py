"""A member door's events that its hub has yet to store."""

from typing import Any

from edge_runtime.fleet.messages import Events
from edge_runtime.store.door_settings import Mark
from edge_runtime.store.events import EventLog


class Outbox:
    def __init__(self, events: EventLog) -> None:
        self._events = events
        self.stored: Mark | None = None  # the last event that the hub holds, once it has said

    def batch(self, limit: int) -> Events | None:
        stored = self.stored
        if stored is None:
            return None
        events = self._events.own_from(stored.sequence, limit + 1)
        if events and (events[0].sequence, events[0].time) == (stored.sequence, stored.time):
            del events[0]
        elif stored.sequence:  # this log was restored or pruned; the hub skips what it has
            events = self._events.own_from(0, limit)
        events = events[:limit]
        if not events:
            return None
        entries: Any = [
            (event.time, event.decision, event.reason, event.person_id, event.details)
            for event in events
        ]
        through = Mark(sequence=events[-1].sequence, time=events[-1].time)
        return Events(after=stored, through=through, entries=entries)

    def count_after(self, batch: Events | None) -> int:
        sent = batch.through if batch else self.stored
        last = self._events.own_last()
        return max(last.sequence - sent.sequence, 0) if last and sent else 0
