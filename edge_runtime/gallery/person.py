"""A person, their templates, and what counts as the same name."""

from dataclasses import dataclass

import numpy as np

from edge_runtime.gallery.profile import NO_PROFILE, Profile


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    enabled: bool
    photos: int
    profile: Profile = NO_PROFILE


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
