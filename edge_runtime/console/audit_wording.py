"""The audit log's entries in the owner's words."""

import re
from collections.abc import Mapping
from typing import Any

from edge_runtime.console.wording import words_of

# Any other kind reads well enough as it is, with spaces for its underscores.
_KINDS = {
    "added": "Person added",
    "updated": "Details changed",
    "enabled": "Access restored",
    "disabled": "Access revoked",
    "deleted": "Person deleted",
    "copied": "Copied from the hub",
    "hours_set": "Hours changed",
    "role_set": "Role changed",
    "lockdown": "Locked down",
    "reopen": "Lockdown lifted",
    "unlock_asked": "Unlock asked for",
    "login_failed": "Failed login",
}
_FIELDS = {"valid_from": "First day", "valid_until": "Last day", "consent_date": "Consent given on"}


def kind_text(kind: str) -> str:
    return _KINDS.get(kind) or words_of(kind)


def change_lines(changes: Mapping[str, tuple[Any, Any]]) -> list[str]:
    return [
        f"{_FIELDS.get(field) or words_of(field)}: {_value(before)} → {_value(after)}"
        for field, (before, after) in changes.items()
    ]


def _value(value: Any) -> str:
    if isinstance(value, bool) or value in ("true", "false"):
        return "yes" if value in (True, "true") else "no"
    if isinstance(value, Mapping):
        value = [f"{key} ({_value(each)})" for key, each in value.items()]
    if isinstance(value, list | tuple):
        value = ", ".join(map(_value, value))
    if value in (None, ""):
        return "none"
    return re.sub(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d):00$", r"\1 \2", str(value))
