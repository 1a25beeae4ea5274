"""A person, their templates, and a change to them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edge_runtime.gallery.profile import NO_PROFILE, Profile

# Changes that Nightgate works out by itself. They give and take no permission.
DERIVED_KINDS = ("template_added", "night_template")


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    enabled: bool
    photos: int
    profile: Profile = NO_PROFILE
    has_pin: bool = False
    # Ids of people who were confirmed to be someone else with a like face. A deleted one stays
    # listed, since their face would now be taken for this person's.
    look_alikes: tuple[str, ...] = ()
    revision: int = field(default=0, compare=False)  # their last change in this database


@dataclass(frozen=True)
class Template:
    vector: np.ndarray
    colour: bool  # whether its photo was


@dataclass(frozen=True)
class Record:
    """A person after their last change."""

    id: str
    sequence: int
    time: float
    person: Person | None  # None once deleted
    templates: list[Template]
    pin_hash: bytes | None = field(default=None, repr=False)
    night: np.ndarray | None = None  # their night template: the mean of their views at the door
    decided: float = 0  # the time of their last change that is not of a derived kind


@dataclass(frozen=True)
class PersonChange:
    """One row of the audit log. A deleted person's `fields` went with their key."""

    sequence: int
    time: float
    author: str
    person_id: str
    kind: str
    fields: dict[str, list[Any]] = field(default_factory=dict)  # each is [before, after]
    by_roster: bool = False
    note: str = ""  # what the operator wrote on deleting them

    def in_words(self) -> str:
        """Such as "updated: groups from staff to night"."""
        fields = [
            f"{key.replace('_', ' ')} from {in_words(before)} to {in_words(after)}"
            for key, (before, after) in self.fields.items()
            if key not in ("enabled", "look_alikes")
        ]
        kind = self.kind.replace("_", " ").replace("pin ", "PIN ")
        return f"{kind}: {'; '.join(fields)}" if fields else kind


def in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, list):
        value = ", ".join(value)
    return "none" if value in (None, "") else str(value)
