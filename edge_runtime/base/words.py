"""Small pieces of wording that messages share."""

from enum import Enum
from typing import TypeVar

_Member = TypeVar("_Member", bound="TextEnum")


class TextEnum(str, Enum):
    """Each member is a value, which is stored and sent, and a text, which people read."""

    text: str

    def __new__(cls: type[_Member], value: str, text: str = "") -> _Member:
        member = str.__new__(cls, value)
        member._value_ = value
        member.text = text
        return member

    def __str__(self) -> str:
        return str(self.value)


def counted(number: int, singular: str, plural: str | None = None) -> str:
    """Such as "1 event" or "1,200 events"."""
    noun = singular if number == 1 else plural or f"{singular}s"
    return f"{number:,} {noun}"
