"""Faults in the owner's words: no paths, ids or shell commands, and the field that is wrong."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException

from edge_runtime.base.control import NotAnswering, NotRunning
from edge_runtime.base.errors import NightgateError, NotFound, StorageUnavailable
from edge_runtime.base.layout import CONFIG
from edge_runtime.console.wording import ID, sentence, without_shell, words_of
from edge_runtime.gallery.person_rows import UnknownPerson

_WHOLE_NUMBER, _NUMBER = "Write a whole number.", "Write a number."
_DATE = "Write a date like 2030-12-31."
# By pydantic's error types. The names in braces are from each type's context.
_PROBLEMS = {
    "missing": "This is needed.",
    "extra_forbidden": "There is no such field.",
    "int_parsing": _WHOLE_NUMBER,
    "int_type": _WHOLE_NUMBER,
    "int_from_float": _WHOLE_NUMBER,
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "finite_number": _NUMBER,
    "greater_than": "It must be more than {gt:g}.",
    "greater_than_equal": "It must be {ge:g} or more.",
    "less_than": "It must be less than {lt:g}.",
    "less_than_equal": "It must be {le:g} or less.",
    "string_too_short": "This is needed.",
    "string_too_long": "Use at most {max_length} characters.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
    "literal_error": "Choose {expected}.",
    "enum": "Choose one from the list.",
    "string_pattern_mismatch": "That is not in the form that it takes.",
    "date_from_datetime_parsing": _DATE,
    "datetime_from_date_parsing": _DATE,
}


class Fault(BaseModel):
    error: str
    fields: dict[str, str] = Field(default={}, description="What is wrong with each field.")
    changes: list[str] = Field(default=[], description="Since a stale form was opened.")


class FieldFault(NightgateError):
    def __init__(self, fields: Mapping[str, str]) -> None:
        super().__init__(" ".join(fields.values()))
        self.fields = dict(fields)


class StaleForm(NightgateError):
    def __init__(self, changes: list[str]) -> None:
        super().__init__(
            "Not saved: this was changed after you opened it. The form now has those changes and "
            "yours. Check it, and save again."
        )
        self.changes = changes


def status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    if isinstance(error, RequestValidationError):
        return 422
    if isinstance(error, NotFound):
        return 404
    if isinstance(error, NotRunning | StaleForm):
        return 409
    return 503 if isinstance(error, StorageUnavailable) else 400


def fault_of(error: Exception, site_folder: Path) -> Fault:
    if isinstance(error, HTTPException):
        missing = error.detail == "Not Found"
        return Fault(error="There is no such page." if missing else error.detail)
    if isinstance(error, StaleForm):
        return Fault(error=str(error), changes=error.changes)
    if isinstance(error, FieldFault):
        return Fault(error=str(error), fields={k: x for k, x in error.fields.items() if k})
    if isinstance(error, RequestValidationError):
        # Each place begins with the part of the request, such as "body".
        return _of_fields(field_problems(error.errors(), depth=1))
    if isinstance(error, ValidationError):
        return _of_fields(field_problems(error.errors()))
    if isinstance(error.__cause__, ValidationError) and CONFIG not in str(error):
        return _of_fields(field_problems(error.__cause__.errors()))
    text = in_owners_words(error, site_folder)
    field = getattr(error, "field", None)
    return Fault(error=text, fields={field: text} if field else {})


def field_problems(errors: Sequence[Any], depth: int = 0) -> dict[str, str]:
    """The first problem of each field, from pydantic's errors. `depth` is that of the fields."""
    problems: dict[str, str] = {}
    for error in errors:
        field = str(error["loc"][depth]) if len(error["loc"]) > depth else ""
        problems.setdefault(field, problem_text(error))
    return problems


def problem_text(error: Any) -> str:
    if error["type"] in _PROBLEMS:
        return _PROBLEMS[error["type"]].format(**error.get("ctx", {}))
    return sentence(error["msg"].removeprefix("Value error, "))


def in_owners_words(error: Exception, site_folder: Path) -> str:
    if isinstance(error, NotRunning):
        return "The door is not running."
    if isinstance(error, UnknownPerson) and ID.search(str(error)):
        return "That person is not enrolled. They may have been deleted."
    if isinstance(error, NotAnswering):
        return "The door is not answering."
    return without_shell(str(error), site_folder)


def _of_fields(problems: dict[str, str]) -> Fault:
    lines = [f"{words_of(field)}: {text}" if field else text for field, text in problems.items()]
    return Fault(error=" ".join(lines), fields={k: text for k, text in problems.items() if k})
