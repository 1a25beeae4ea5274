"""The one exception that users see."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class NightgateError(Exception):
    """A fault that the user can mend. The message is one line: the cause, then the fix."""

    def __init__(self, message: str = "", field: str | None = None) -> None:
        """`field` is the setting or form field at fault, such as "door.unlock_url"."""
        super().__init__(message)
        self.field = field


class NotFound(NightgateError):
    """No person, door or user goes by that name or id."""


class StorageUnavailable(NightgateError):
    """The disk is full or the database is busy. Unlike damage, this can pass."""


def explain(error: "ValidationError") -> str:
    """A schema violation as one line that names each key at fault."""
    faults = []
    for fault in error.errors():
        key = ".".join(str(part) for part in fault["loc"])
        problem = (
            "unknown key"
            if fault["type"] == "extra_forbidden"
            else fault["msg"].removeprefix("Value error, ")
        )
        faults.append(f"{key}: {problem}" if key else problem)
    return "; ".join(faults)
