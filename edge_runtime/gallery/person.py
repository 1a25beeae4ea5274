"""A person, their templates, and what counts as the same name."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from edge_runtime.errors import NightgateError
from edge_runtime.gallery.profile import NO_PROFILE, Profile

MAX_NAME_LENGTH = 200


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


def tidy_name(name: str) -> str:
    """As it is stored: composed accents and single spaces."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise NightgateError(f"A name has 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise NightgateError("A name must be UTF-8 text with no control characters.")
    return name


def name_key(name: str) -> str:
    """Equal for two spellings of one name."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()
