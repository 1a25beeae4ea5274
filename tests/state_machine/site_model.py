"""Whom a hub and its one other door should admit, as the manual says. It uses no product code."""

import copy
import itertools
from dataclasses import dataclass, field

DOORS = ("Main door", "Hall")
GROUPS = ("staff", "cleaners")


@dataclass
class Person:
    group: str
    enabled: bool = True
    ended: bool = False
    deleted: bool = False
    changes: list[int] = field(default_factory=list)  # the step of each


@dataclass
class Setting:
    value: object
    step: int = 0  # at which it was set


@dataclass
class Data:
    """All that a backup holds, or that the other door was told."""

    people: dict[str, Person] = field(default_factory=dict)
    hours: dict[str, Setting] = field(default_factory=lambda: {x: Setting(GROUPS) for x in DOORS})
    lockdown: dict[str, Setting] = field(default_factory=lambda: {x: Setting(False) for x in DOORS})

    def admits(self, door, name):
        person = self.people.get(name)
        if person is None or person.deleted or person.ended or not person.enabled:
            return False
        return person.group in self.hours[door].value and not self.lockdown[door].value


class Model:
    def __init__(self):
        self.hub = Data()
        self.hall = Data()
        self.receipts = {}  # the last change that the hall heard of, by name: (step, deleted)
        self.online = True
        self.held = False  # the hub was restored, and nobody has confirmed it
        self.membership = "joined"
        self.leased = True
        self._unserved_change = False
        self._steps = itertools.count(1)

    @property
    def living(self):
        return [name for name, person in self.hub.people.items() if not person.deleted]

    @property
    def hall_is_served(self):
        return self.online and self.membership == "joined" and not self.held

    def admits(self, door, name):
        if door == "Hall":
            return self.leased and self.hall.admits(door, name)
        return not self.held and self.membership != "awaited" and self.hub.admits(door, name)

    def change(self, name, **fields):
        person = self.hub.people[name]
        vars(person).update(fields)
        person.changes.append(next(self._steps))
        self._unserved_change = True

    def set(self, settings, door, value):
        settings[door] = Setting(value, next(self._steps))

    def run_roster(self, rows, disable_leavers):
        """`rows` says of each name whether their last day is past. No roster widens access."""
        for name in self.living:
            person = self.hub.people[name]
            if name in rows and rows[name] and not person.ended:
                self.change(name, ended=True)
            elif name not in rows and disable_leavers and person.enabled:
                self.change(name, enabled=False)

    def restore(self, backup):
        self.hub = copy.deepcopy(backup)
        self.held = True
        self.membership = "awaited"
        self._unserved_change = False

    def exchange(self):
        """What the hub and the hall tell each other, if they can."""
        if not self.online:
            return
        if self.membership == "awaited":
            self._recover()
            self.membership = "unapproved"
        self.hall.hours = copy.deepcopy(self.hub.hours)
        self.hall.lockdown = copy.deepcopy(self.hub.lockdown)
        if self.hall_is_served:
            self.hall.people = copy.deepcopy(self.hub.people)
            for name, person in self.hub.people.items():
                self.receipts[name] = person.changes[-1], person.deleted
            self.leased = True
            self._unserved_change = False
        elif self._unserved_change:
            self.leased = False

    def _recover(self):
        """The hub takes back what the hall remembers. A lost change may have been a revocation."""
        for name in self.living:
            step, deleted = self.receipts.get(name, (None, False))
            person = self.hub.people[name]
            if step and step not in person.changes:
                person.enabled = False
                person.deleted = deleted
                person.changes.append(step)
        for door in DOORS:
            if self.hall.hours[door].step > self.hub.hours[door].step:
                self.hub.hours[door] = self.hall.hours[door]
            remembered = self.hall.lockdown[door]
            if remembered.value and remembered.step > self.hub.lockdown[door].step:
                self.hub.lockdown[door] = remembered
