"""What is known of a person besides their name and face."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, NaiveDatetime, ValidationError, field_validator

from edge_runtime.base.dates import parse_day, parse_moment
from edge_runtime.base.errors import NightgateError, explain
from edge_runtime.base.names import employee_key, group_key

_LAST_MINUTE = time(23, 59)
_SCIENTIFIC = re.compile(r"([1-9])[.,](\d+)[eE]\+(\d\d?)")


class FieldError(NightgateError):
    """A value that cannot be stored. A form marks `field`."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    groups: tuple[str, ...] = Field(default=(), max_length=1000)
    # Each is a whole day, or a minute on the door's own clock.
    valid_from: date | NaiveDatetime | None = None
    valid_until: date | NaiveDatetime | None = None
    consent_date: date | None = None
    learning_consent_date: date | None = None  # from when the door may learn their face
    employee_id: str | None = Field(default=None, max_length=100)
    facility_code: int | None = Field(default=None, ge=0, lt=2**32)
    card_number: int | None = Field(default=None, ge=0, lt=2**128)

    @property
    def starts(self) -> datetime:
        """The first moment of their access, on the door's clock."""
        if isinstance(self.valid_from, datetime):
            return self.valid_from
        return datetime.combine(self.valid_from or date.min, time.min)

    @property
    def ends(self) -> datetime:
        """The first moment without access, on the door's clock."""
        if isinstance(self.valid_until, datetime):
            return self.valid_until
        return datetime.combine(self.valid_until or date.max, time.max)

    def valid_at(self, local: datetime) -> bool:
        """Whether the door's local time lies within their dates."""
        first, last = self.valid_from, self.valid_until
        if not isinstance(first, datetime) and not isinstance(last, datetime):
            today = local.date()  # much the quicker, which a list of 100,000 people needs
            return (first or today) <= today <= (last or today)
        if local.fold and self.ends.date() == local.date():
            # The clocks went back: an end that has passed once does not come round again.
            first_end = self.ends.replace(tzinfo=local.tzinfo)
            if local.timestamp() >= first_end.timestamp():
                return False
        return self.starts <= local.replace(tzinfo=None) < self.ends

    def shares_card(self, other: "Profile") -> bool:
        """Whether a reader could take one's card for the other's."""
        if self.card_number is None or self.card_number != other.card_number:
            return False
        codes = self.facility_code, other.facility_code
        return None in codes or codes[0] == codes[1]

    def changed(self, changes: Mapping[str, Any]) -> "Profile":
        """Values may be text, as typed. Empty text clears a field."""
        if not changes:
            return self
        fields = {key: value for key, value in {**vars(self), **changes}.items() if value != ""}
        if isinstance(employee_id := changes.get("employee_id"), str):
            fields["employee_id"] = employee_id.strip() if employee_key(employee_id) else None
        try:
            profile = Profile(**fields)
        except ValidationError as error:
            raise FieldError(str(error.errors()[0]["loc"][0]), explain(error)) from error
        dates_changed = (profile.starts, profile.ends) != (self.starts, self.ends)
        if dates_changed and profile.ends <= profile.starts:
            raise FieldError(
                "valid_until",
                f"The last day, {profile.valid_until}, is before the first, {profile.valid_from}.",
            )
        return profile

    @field_validator("groups", mode="before")
    @classmethod
    def _split(cls, groups: Any) -> Any:
        names = re.split("[,;|\n]", groups) if isinstance(groups, str) else groups
        if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
            raise ValueError("give a list of names")
        return tuple(sorted({group_key(name) for name in names} - {""}))

    @field_validator("facility_code", "card_number", mode="before")
    @classmethod
    def _digits_only(cls, number: Any) -> Any:
        if not isinstance(number, str):
            return number
        # A spreadsheet shows 34561 as 3.4561E+04. With fewer digits than that, it has rounded it.
        if (shown := _SCIENTIFIC.fullmatch(number.strip())) and len(shown[2]) == int(shown[3]):
            return int(shown[1] + shown[2])
        # "1.000" would otherwise read as 1, which is someone else's card.
        if not (digits := number.strip().removesuffix(".0")).isdecimal():
            raise ValueError(f"write {number!r} in digits alone")
        return int(digits)

    @field_validator("consent_date", "learning_consent_date", mode="before")
    @classmethod
    def _one_day(cls, day: Any) -> Any:
        return parse_day(day) if isinstance(day, str) else day

    @field_validator("valid_from", "valid_until", mode="before")
    @classmethod
    def _one_moment(cls, moment: Any) -> Any:
        return parse_moment(moment) if isinstance(moment, str) else moment

    @field_validator("valid_until")
    @classmethod
    def _whole_last_day(cls, moment: date | None) -> date | None:
        """Personnel systems write a whole last day as 23:59."""
        if isinstance(moment, datetime) and moment.time() >= _LAST_MINUTE:
            return moment.date()
        return moment


NO_PROFILE = Profile()
