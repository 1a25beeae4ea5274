"""What a hub and a member door say to each other.

The door asks, with a fresh nonce; the hub answers under that nonce, and goes on pushing under it
until the next. So nothing that was recorded earlier means anything to the door.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from edge_runtime.base.message import Message
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.profile import Profile
from edge_runtime.store.events import Outcome
from edge_runtime.store.terms import Mark, Settings, Terms

HEARTBEAT_SEC = 5
PAGE_PEOPLE, BATCH_EVENTS = 500, 500
REMOTE_COMMANDS = ("health", "preview", "timings", "unlock")

# So that nothing a door says can break the page that shows it.
_Time = Annotated[float, Field(ge=0, le=2.5e11)]
_Details = Annotated[dict[str, str | int | float | bool | None], Field(max_length=32)]


class Version(Mark):
    """Of the people, by the hub's last change to them."""

    space: str = ""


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
