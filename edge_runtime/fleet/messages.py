"""What a hub and a member door say to each other.

The door asks, with a fresh nonce; the hub answers under that nonce, and goes on pushing under it
until the next. So nothing that was recorded earlier means anything to the door.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from edge_runtime.config import PolicyConfig, Schedules, TimeZone
from edge_runtime.gallery.events import Outcome
from edge_runtime.gallery.profile import Profile
from edge_runtime.reasons import Reason

HEARTBEAT_SEC = 5
PAGE_PEOPLE, BATCH_EVENTS = 500, 500
REMOTE_COMMANDS = ("health", "preview", "timings", "unlock")

# So that nothing a door says can break the page that shows it.
_Time = Annotated[float, Field(ge=0, le=2.5e11)]
_Details = Annotated[dict[str, str | int | float | bool | None], Field(max_length=32)]


class Message(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )


class Mark(Message):
    """A place in a log. The time tells it from the same number in a log that was restored."""

    sequence: int = Field(default=0, ge=0, lt=2**63)
    time: float = 0


class Version(Mark):
    """Of the people, by the hub's last change to them."""

    space: str = ""


class Settings(Message):
    """One door's."""

    schedules: Schedules
    lockdown: bool
    changed: float

    @property
    def hours(self) -> str:
        groups = (f"{group} ({'; '.join(windows)})" for group, windows in self.schedules.items())
        return ", ".join(groups) or "nobody"


class Terms(Message):
    settings: Settings
    time_zone: TimeZone
    max_offline_hours: float

    def policy(self, own: PolicyConfig) -> PolicyConfig:
        """The door's own, with the hub's hours."""
        hours = {"schedules": self.settings.schedules, "time_zone": self.time_zone}
        return own.model_copy(update=hours)


class Receipt(Message):
    person_id: str
    time: float
    deleted: bool
    tag: bytes  # only the hub can make it


class Details(Message):
    name: str
    enabled: bool
    profile: Profile
    templates: list[tuple[bool, bytes]]  # whether its photo was in colour, and float32s


class Page(Message):
    """Everyone whose last change lies after `base`, up to `version`, as they are now."""

    base: Version
    version: Version
    last: bool  # whether `version` is the hub's own
    people: list[tuple[Receipt, Details | None]]


class Command(Message):
    id: str
    command: str
    author: str


class Down(Message):
    """From the hub. A `Page` may follow it."""

    format: Literal[1] = 1
    nonce: bytes
    count: int  # rises with every message
    session: bytes  # the hub's own nonce
    terms: Terms | None  # None for a door that was removed
    stored: Mark  # the door's last event that the hub holds
    order: Literal["report", "forget"] | None = None
    command: Command | None = None


class Events(Message):
    after: Mark
    through: Mark
    entries: list[tuple[_Time, Outcome, Reason, str | None, _Details]] = Field(
        max_length=BATCH_EVENTS
    )


class Health(Message):
    state: str = Field(max_length=32)
    frames: int = 0
    bundle: str = Field(default="", max_length=255)
    space: str = Field(default="", max_length=255)
    shadow: bool = False
    lockdown: bool = False
    door_open: bool | None = None
    panel_online: bool | None = None


class Up(Message):
    """From a door."""

    format: Literal[1] = 1
    nonce: bytes
    session: bytes  # the hub's, as last heard
    version: Version
    settings: Settings | None
    health: Health
    unsent_events: int
    events: Events | None = None
    receipts: list[Receipt] | None = None  # on the order to report
    answer: tuple[str, dict[str, Any]] | None = None  # a command's id and its result
