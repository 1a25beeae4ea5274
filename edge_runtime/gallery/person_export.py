"""All that a site holds on one person, as a zip: a page to read, its data, and the pictures."""

import json
import zipfile
from collections.abc import Iterator
from datetime import datetime
from html import escape
from typing import Any, BinaryIO

from edge_runtime.base.reasons import Reason
from edge_runtime.base.words import counted
from edge_runtime.gallery.learning.views import DoorViews
from edge_runtime.gallery.person import Person, PersonChange, in_words
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.gallery.snapshots import Snapshots
from edge_runtime.store import audit, event_search

FORMAT = 1
_REASONS = {reason.value: reason.text for reason in Reason}
_SECTIONS = {
    "pictures": "Pictures",
    "events": "What happened at the doors",
    "changes": "Changes to this record",
    "actions": "Other things that operators did",
    "scores": "How well the door recognises this face",
    "trials": "Trials of another recogniser",
}
_STYLE = (
    "body{font-family:sans-serif;margin:2em;line-height:1.4}table{border-collapse:collapse}"
    "td,th{border:1px solid #bbb;padding:.3em .6em;text-align:left}img{height:8em}"
)


def export_person(store: SiteStore, person_id: str, file: BinaryIO) -> dict[str, Any]:
    """Returns what it wrote as `data.json`. The export is audited."""
    person = store.people.require(person_id)
    with store.database.transaction():
        audit.record(store.database, store.author, "exported", "their data", person_id=person.id)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        pictures = []
        for number, (kind, time, jpeg) in enumerate(_pictures(store, person.id), 1):
            name = f"pictures/{number:04}.jpg"
            archive.writestr(name, jpeg)
            pictures.append({"file": name, "kind": kind, "time": time})
        data = {
            "format": FORMAT,
            "details": _details(store, person),
            "pictures": pictures,
            "events": _events(store, person.id),
            "changes": [_change(store, change) for change in store.people.history(person.id)],
            **_other_rows(store, person.id),
            "templates": _templates(store, person.id),
        }
        archive.writestr("data.json", json.dumps(data, ensure_ascii=False, indent=1))
        archive.writestr("index.html", _page(person, data))
    return data


def _details(store: SiteStore, person: Person) -> dict[str, Any]:
    return {
        "name": person.name,
        "id": person.id,
        "enabled": person.enabled,
        **person.profile.model_dump(mode="json"),
        "has_pin": person.has_pin,
        "pin_locked": store.people.pin_locked(person.id),
        "look_alikes": len(person.look_alikes),  # who they are is those people's own data
    }


def _pictures(store: SiteStore, person_id: str) -> Iterator[tuple[str, str | None, bytes]]:
    for jpeg in store.people.photos(person_id).values():
        yield "enrolment photo", None, jpeg
    views = DoorViews(store.people)
    for view in views.of(person_id):
        yield "view kept for learning", _local(store, view.time), views.jpeg(view)
    store.expire_snapshots()
    snapshots = Snapshots(store)
    for snapshot in snapshots.of_person(person_id):
        yield "snapshot of an attempt", _local(store, snapshot.time), snapshots.look(snapshot.id)


def _events(store: SiteStore, person_id: str) -> list[dict[str, Any]]:
    doors = {door.id: door.name for door in store.doors.all(removed=True)}
    zone = store.doors.zone
    return [
        {
            "time": _iso(datetime.fromtimestamp(event.time).astimezone(zone)),
            "door": doors.get(event.door, event.door),
            "decision": event.decision,
            "why": _REASONS.get(event.reason, event.reason),
            "details": event.details,
        }
        for event in event_search.every(
            store.database, event_search.Filter(person_ids=(person_id,))
        )
    ]


def _change(store: SiteStore, change: PersonChange) -> dict[str, Any]:
    return {
        "time": _local(store, change.time),
        "by": change.author,
        "what": change.in_words(),
    }


def _other_rows(store: SiteStore, person_id: str) -> dict[str, list[dict[str, Any]]]:
    queries = {
        "actions": ("time, author, kind, subject", "actions WHERE person = ?"),
        "scores": ("spectra, entries, own, mean", "entry_scores WHERE person = ?"),
        "trials": (
            "time, active_margin, candidate_margin",
            "trial_results WHERE ? IN (active_person, candidate_person)",
        ),
    }
    sections = {}
    for section, (columns, source) in queries.items():
        found = store.database.execute(f"SELECT {columns} FROM {source}", (person_id,))
        rows = [dict(zip(columns.split(", "), row, strict=True)) for row in found]
        sections[section] = [
            row | {"time": _local(store, row["time"])} if "time" in row else row for row in rows
        ]
    return sections


def _templates(store: SiteStore, person_id: str) -> list[dict[str, Any]]:
    templates = []
    for space in store.people.spaces(person_id):
        vectors = [("photo", each.vector) for each in store.people.templates(person_id, space)]
        if (night := store.people.night_template(person_id, space)) is not None:
            vectors.append(("night views", night))
        templates += [{"space": space, "of": of, "vector": x.tolist()} for of, x in vectors]
    return templates


def _local(store: SiteStore, time: float) -> str:
    return _iso(datetime.fromtimestamp(time).astimezone(store.doors.zone))


def _iso(moment: datetime) -> str:
    return moment.isoformat(" ", "seconds")


def _page(person: Person, data: dict[str, Any]) -> str:
    title = escape(f"What this door system holds on {person.name}")
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f"<style>{_STYLE}</style><h1>{title}</h1><table>",
        *(f"<tr><th>{_label(key)}<td>{_cell(x)}" for key, x in data["details"].items()),
        f"</table><p>The system holds {counted(len(data['templates']), 'face template')}. "
        "A template is a list of numbers by which a door recognises a face; they are in "
        "data.json. A PIN is kept only as a hash, and cannot be shown.",
    ]
    for section, heading in _SECTIONS.items():
        parts.append(f"<h2>{heading}</h2>")
        parts.append(_table(data[section]) if data[section] else "<p>None.")
    return "\n".join(parts)


def _table(rows: list[dict[str, Any]]) -> str:
    lines = ["<table><tr>" + "".join(f"<th>{_label(key)}" for key in rows[0])]
    for row in rows:
        cells = [
            f'<img src="{value}" alt="{row["kind"]}">' if key == "file" else _cell(value)
            for key, value in row.items()
        ]
        lines.append("<tr><td>" + "<td>".join(cells))
    return "\n".join([*lines, "</table>"])


def _label(key: str) -> str:
    return escape(key.replace("_", " ").capitalize().replace(" pin", " PIN").replace("Pin", "PIN"))


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{escape(key)}: {_cell(each)}" for key, each in value.items())
    return "" if value is None else escape(in_words(value))
