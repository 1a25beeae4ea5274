"""Whether a roster would undo a later limit or rename, as an old roster does."""

from datetime import date
from typing import Any

from edge_runtime.base.names import name_key
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person, PersonChange
from edge_runtime.gallery.profile import Profile


def reversal(people: People, person: Person, name: str, new: Profile, sets_pin: bool) -> str | None:
    """What would be undone, in words. None for a change that a newer roster could rightly make."""
    old = person.profile
    wider_dates = {"valid_until": new.ends > old.ends, "valid_from": new.starts < old.starts}
    gained = set(new.groups) - set(old.groups)
    other_card = new.card_number != old.card_number
    consents = (new.learning_consent_date or date.max) < (old.learning_consent_date or date.max)
    renames = name_key(name) != name_key(person.name)
    if not (any(wider_dates.values()) or gained or other_card or sets_pin or consents or renames):
        return None

    history = people.history(person.id)
    if renames and (undone := _undone_rename(history, person, name)):
        return undone
    values = new.model_dump(mode="json")
    for key, wider in wider_dates.items():
        changes = _changes_to(history, key)
        # Without a history, the date is from before rosters were told apart.
        by_hand = not changes or not changes[-1].by_roster
        if wider and (by_hand or values[key] in _earlier_values(changes, key)):
            which = "last" if key == "valid_until" else "first"
            return f"it would move their {which} day from {getattr(old, key)} to {values[key]}"
    for group in sorted(gained):
        removals = [x for x in _changes_to(history, "groups") if group in x.fields["groups"][0]]
        if removals and not removals[-1].by_roster:
            return (
                f"it would put them back in {group}, which {removals[-1].author} took them out of"
            )
    cards = _earlier_values(_changes_to(history, "card_number"), "card_number")
    if other_card and new.card_number in cards:
        return "it would give them back a card that was taken from them"
    if consents:
        key = "learning_consent_date"
        if values[key] in _earlier_values(_changes_to(history, key), key):
            return "it would restore a consent to learning that they withdrew"
    pins = [change for change in history if change.kind in ("pin_set", "pin_cleared")]
    if sets_pin and pins and not pins[-1].by_roster:
        return f"it would replace the PIN that {pins[-1].author} changed"
    return None


def earlier_names(history: list[PersonChange]) -> set[str]:
    """Each as its `name_key`."""
    return {name_key(name) for name in _earlier_values(_renames(history), "name")}


def _undone_rename(history: list[PersonChange], person: Person, name: str) -> str | None:
    renames = _renames(history)
    if renames and not renames[-1].by_roster:
        return f"{renames[-1].author} renamed them to {person.name}, and it would undo that"
    if name_key(name) in earlier_names(history):
        return f"it would give {person.name} back an earlier name"
    # Release 0.1.0 recorded that someone was edited, and not how.
    if not renames and any(x.kind == "updated" and not x.fields for x in history):
        return f"they may have been renamed to {person.name} before the upgrade"
    return None


def _renames(history: list[PersonChange]) -> list[PersonChange]:
    return [x for x in _changes_to(history, "name") if _is_rename(*x.fields["name"])]


def _is_rename(before: str, after: str) -> bool:
    return before != "" and name_key(before) != name_key(after)


def _changes_to(history: list[PersonChange], key: str) -> list[PersonChange]:
    return [change for change in history if key in change.fields]


def _earlier_values(changes: list[PersonChange], key: str) -> list[Any]:
    return [change.fields[key][0] for change in changes]
