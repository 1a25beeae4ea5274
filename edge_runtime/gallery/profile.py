"""What is known of a person besides their name and face."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from edge_runtime.base.dates import parse_day
from edge_runtime.base.errors import NightgateError, explain
from edge_runtime.base.names import group_key


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    groups: tuple[str, ...] = Field(default=(), max_length=1000)
    valid_from: date | None = None
    valid_until: date | None = None  # the last day
    consent_date: date | None = None
    employee_id: str | None = Field(default=None, max_length=100)
    facility_code: int | None = Field(default=None, ge=0, lt=2**32)
    card_number: int | None = Field(default=None, ge=0, lt=2**128)

    def changed(self, changes: Mapping[str, Any]) -> "Profile":
        """Values may be text, as typed. Empty text clears a field."""
        fields = {key: value for key, value in {**dict(self), **changes}.items() if value != ""}
        try:
            return Profile(**fields)
        except ValidationError as error:
            raise NightgateError(explain(error)) from error

    @field_validator("groups", mode="before")
    @classmethod
    def _split(cls, groups: Any) -> Any:
        names = re.split("[,;|]", groups) if isinstance(groups, str) else groups
        if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
            raise ValueError("give a list of names")
        return tuple(sorted({group_key(name) for name in names} - {""}))

    @field_validator("facility_code", "card_number", mode="before")
    @classmethod
    def _digits_only(cls, number: Any) -> Any:
        if not isinstance(number, str):
            return number
        # "1.000" would otherwise read as 1, which is someone else's card.
        if not (digits := number.strip().removesuffix(".0")).isdecimal():
            raise ValueError(f"write {number!r} in digits alone")
        return int(digits)

    @field_validator("valid_from", "valid_until", "consent_date", mode="before")
    @classmethod
    def _one_day(cls, day: Any) -> Any:
        return parse_day(day) if isinstance(day, str) else day


NO_PROFILE = Profile()
