"""What is shown of a roster, before and after it is applied."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.enrol import Enrolment, Warn, entry_warnings, rejection
from edge_runtime.enrolment.planner import Plan
from edge_runtime.enrolment.portrait import Refused
from edge_runtime.enrolment.roster import Roster
from edge_runtime.enrolment.step import Action, Step
from edge_runtime.gallery.people import People


@dataclass(frozen=True)
class Change:
    """What is done for one person, as it is shown."""

    action: Action
    person: str
    person_id: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)  # of the profile, where they differ
    photos: list[str] = field(default_factory=list)  # to be enrolled, as the roster spells them
    message: str | None = None
    lines: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # why they could not enter afterwards
    needs_photo: bool = False  # whether it was refused only because its photo was not sent


@dataclass(frozen=True)
class Outcome:
    change: Change
    enrolments: list[Enrolment]  # one for each photo that is listed and at hand
    unsent_photos: list[str]  # as the roster spells them


def outcome_of(
    step: Step,
    warn: Warn,
    person_id: str | None = None,
    refusals: dict[str, Refused] | None = None,
    notes: dict[str, str | None] | None = None,
) -> Outcome:
    """`refusals` and `notes` are by each photo's path."""
    person = step.person
    name = person.name if person and not step.renames else step.entry.name
    warnings = []
    if not step.refused and not step.disables and (person is None or person.enabled):
        has_photo = bool(step.photos or (person and person.photos))
        warnings = entry_warnings(warn, step.profile, True, has_photo)
    change = Change(
        action=step.action,
        person=name,
        person_id=person_id or (person.id if person else None),
        fields=step.fields,
        photos=[x.spelled for x in (step.entry.photos if step.needs_photo else step.photos)],
        message="; ".join(step.notes) or None,
        lines=step.entry.lines,
        warnings=warnings,
        needs_photo=step.needs_photo,
    )
    unsent = [photo.spelled for photo in step.photos if not photo.at_hand]
    return Outcome(change, _enrolments(step, change, refusals or {}, notes or {}), unsent)


def refusals_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: (change.action != "fault", change.action != "held"))


def refused_csv(roster: Roster, changes: Iterable[Change]) -> str:
    refused = (change for change in changes if change.action in ("fault", "held"))
    return roster.refused_csv({line: x.message or "" for x in refused for line in x.lines})


def digest(people: People, plan: Plan, changes: list[Change]) -> str:
    """So that what is applied is what was shown. It is keyed, since it covers the PINs."""
    hidden = [(step.entry.pin, step.person and step.person.revision) for step in plan.steps]
    text = ascii((changes, hidden, plan.file_tags, plan.options))
    return people.file_tag(hashlib.sha256(text.encode()).digest()).hex()


def _enrolments(
    step: Step, change: Change, refusals: dict[str, Refused], notes: dict[str, str | None]
) -> list[Enrolment]:
    paths: list[str | None] = [photo.path for photo in step.entry.photos if photo.at_hand]
    if step.refused and not paths:
        paths = [None]
    erased = {photo.path for photo in step.erased_photos}
    results = []
    for path in paths:
        if path in refusals:
            result = rejection(path, change.person, refusals[path])
        elif step.refused:
            # Where another of their photos is at fault, its reason is not this one's.
            reason = Reason.BAD_ENTRY if refusals else step.reason
            result = Enrolment(path, change.person, "rejected", reason, change.message)
        elif path in erased:
            result = rejection(path, change.person, Refused(Reason.ERASED))
        else:
            warnings = ["They are disabled."] if step.disables else change.warnings
            note = notes.get(path or "")
            result = Enrolment(
                path, change.person, "enrolled", None, note, change.person_id, None, warnings
            )
        results.append(result)
    return results
