"""Names of people, doors and groups, and what counts as the same name."""

import unicodedata

from edge_runtime.base.errors import NightgateError

MAX_NAME_LENGTH = 200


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


def group_key(name: str) -> str:
    return " ".join(name.split()).casefold()
