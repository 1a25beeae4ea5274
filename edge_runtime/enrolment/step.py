"""What a roster does for one person."""

from dataclasses import dataclass, field
from typing import Any, Literal

from edge_runtime.base.names import name_key
from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.photo_files import PhotoFile
from edge_runtime.enrolment.roster import Entry
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import NO_PROFILE, Profile

# "held" would undo a deletion, a limit or a rename, and waits for someone to confirm it.
Action = Literal["fault", "held", "disable", "add", "update", "keep"]


@dataclass
class Step:
    """What is to be done for one person. It is done whole, or not at all."""

    action: Action
    entry: Entry
    person: Person | None  # as they were when this was planned
    profile: Profile = NO_PROFILE  # as it will be
    fields: dict[str, Any] = field(default_factory=dict)  # of the profile, where they differ
    disables: bool = False  # the one change that a refused step may still make
    sets_pin: bool = False
    photos: list[PhotoFile] = field(default_factory=list)  # those that the person lacks
    erased_photos: list[PhotoFile] = field(default_factory=list)  # these are left out
    takes: dict[str, Person] = field(default_factory=dict)  # who gives up a card or an id to them
    notes: list[str] = field(default_factory=list)
    reason: Reason | None = None  # why it is refused
    needs_photo: bool = False
    may_mean: Person | None = None  # who had the row's name, where nothing shows that it is them

    @property
    def refused(self) -> bool:
        return self.action in ("fault", "held")

    @property
    def is_leaver(self) -> bool:
        return self.disables and not self.entry.lines

    @property
    def renames(self) -> bool:
        return self.person is not None and name_key(self.person.name) != name_key(self.entry.name)

    def refuse(self, message: str, reason: Reason = Reason.BAD_ENTRY, held: bool = False) -> None:
        self.action = "held" if held else "fault"
        self.reason = reason
        self.notes = [message]
        self.profile = self.person.profile if self.person else NO_PROFILE
        self.fields = {}
        self.photos = []
        self.takes = {}
        self.disables = False
        self.sets_pin = False
