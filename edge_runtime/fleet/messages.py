"""What a hub and a member door say to each other.

The door asks, with a fresh nonce; the hub answers under that nonce, and goes on pushing under it
until the next. So nothing that was recorded earlier means anything to the door.

Raise `format` for any change that an older door could read as wider access, such as a new limit.
"""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from edge_runtime.base.message import Message
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.learning.views import OfferedView
from edge_runtime.gallery.profile import Profile
from edge_runtime.store.door_settings import Demands, HubPolicy, LocalLockdown, Mark, Revision
from edge_runtime.store.events import Outcome

HEARTBEAT_SEC = 5
PAGE_PEOPLE = 500
BATCH_EVENTS = 500
BATCH_VIEWS = 4
REMOTE_COMMANDS = ("health", "preview", "timings", "unlock")


def _plain(value: Any) -> Any:
    """A value that has parts goes as its JSON."""
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value


# So that nothing a door says can break the page that shows it.
_Scalar = Annotated[str | int | float | bool | None, BeforeValidator(_plain)]
_ScalarOrWords = Annotated[list[str] | _Scalar, Field(union_mode="left_to_right")]
_Time = Annotated[float, Field(ge=0, le=2.5e11)]
_Details = Annotated[dict[str, _Scalar], Field(max_length=64)]

# report: send your receipts.
# forget: erase your people, to take them all again.
# suspend: admit nobody, for the hub holds a change that it cannot give you yet.
# leave: you were removed.
Order = Literal["report", "forget", "suspend", "leave"]


class Version(Mark):
    """Of the people, by the hub's last change to them."""

    space: str = ""


class Receipt(Message):
    person_id: str
    time: float
    deleted: bool
    tag: bytes  # only the hub can make it


class Details(Message):
    model_config = ConfigDict(extra="forbid")  # a field that a door skipped might be a limit

    name: str
    enabled: bool
    profile: Profile
    templates: list[tuple[bool, bytes]]  # whether its photo was in colour, and float32s
    night: bytes | None = None  # the night template's float32s
    pin_hash: bytes | None = None
    look_alikes: tuple[str, ...] = ()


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

    format: Literal[2] = 2
    nonce: bytes
    count: int  # rises with every message
    session: bytes  # the hub's own nonce
    policy: HubPolicy | None = None  # left out until the door has answered in this session
    stored: Mark | None = None  # the door's last event that the hub holds
    hub_state: bytes | None = None  # sealed, for the door to keep in case the hub loses it
    local_lockdown: LocalLockdown | None = None  # one that the door has reported, and since lost
    order: Order | None = None
    command: Command | None = None


class Events(Message):
    after: Mark
    through: Mark
    entries: list[tuple[_Time, Outcome, Reason, str | None, _Details]] = Field(
        max_length=BATCH_EVENTS
    )


class Health(Message):
    """Fields that the hub has no use for pass through it, to whoever shows them."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, _ScalarOrWords]

    state: str = Field(max_length=32)
    text: str = ""
    faults: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    frames: int = 0
    bundle: str = Field(default="", max_length=255)
    space: str = Field(default="", max_length=255)
    shadow: bool = False
    lockdown: bool = False
    door_open: bool | None = None
    panel_online: bool | None = None


class Up(Message):
    """From a door."""

    format: Literal[2] = 2
    nonce: bytes
    session: bytes  # the hub's, as last heard
    name: str = Field(max_length=200)  # for a hub that has lost this door
    former_ids: dict[str, bytes]  # that it had before a rejoin, each with its proof
    version: Version
    policy: Revision | None
    holds_lease: bool
    local_lockdown: LocalLockdown = LocalLockdown()
    demands: Demands
    hub_state_digest: bytes
    hub_state: bytes | None = None  # in each new session, until the hub sends its own
    health: Health
    unsent_events: int
    events: Events | None = None
    views: list[OfferedView] = Field(default=[], max_length=BATCH_VIEWS)  # sent once, if at all
    receipts: list[Receipt] | None = None  # on the order to report
    answer: tuple[str, dict[str, Any]] | None = None  # a command's id and its result
