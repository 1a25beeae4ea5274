"""Names of people, doors and groups, and what counts as the same name."""

import re
import unicodedata

from edge_runtime.base.errors import NightgateError

MAX_NAME_LENGTH = 200

_NOT_ALPHANUMERIC = re.compile(r"[\W_]")
_NO_ID = {
    *("na", "nan", "nil", "no", "noid", "none", "notapplicable", "notavailable", "null"),
    *("new", "pending", "tba", "tbc", "tbd", "unassigned", "unknown", "ref", "value"),
    *("contractor", "external", "guest", "intern", "temp", "temporary", "visitor"),
}
# Unicode gives these letters no decomposition. The rest are what keyboards type for an apostrophe.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
    | dict.fromkeys("\u2018\u2019\u02bb\u02bc\u00b4\u2032", "")
    | dict.fromkeys("\u2010\u2011\u2013", " ")
)
_PLAIN_PUNCTUATION = str.maketrans("-,.", "   ", "'`")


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


def employee_key(employee_id: str | None) -> str | None:
    """Equal for two spellings of one id. None for what people type when there is no id."""
    key = name_key(employee_id or "")
    bare = _NOT_ALPHANUMERIC.sub("", key)
    if bare in _NO_ID or not bare.strip("0") or not bare.strip("x"):
        return None
    number = key.removesuffix(".0")
    return number.lstrip("0") if number.isdecimal() else key  # a spreadsheet turns 007 into 7


def search_text(text: str) -> str:
    """Without case, accents or apostrophes, and with a space for other punctuation."""
    text = text.casefold()
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
        text = "".join(part for part in parts if not unicodedata.combining(part))
    return text.translate(_PLAIN_PUNCTUATION)
