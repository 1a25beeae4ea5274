"""Turns a section of the settings' schema into a form's inputs, and typed text back into values."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

import tomlkit
from pydantic import ValidationError
from pydantic.fields import FieldInfo
from tomlkit.exceptions import TOMLKitError

from edge_runtime.base.urls import masked
from edge_runtime.console.editing import Input
from edge_runtime.console.faults import FieldFault, field_problems, sentence, without_commands
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.section import Section

_HIDDEN = "/..."
_SECRET_FILES = ("secret_file", "password_file", "key_file")
# Such an @ ends a password that holds one of these, or lies in a query. Either side can be secret.
_AMBIGUOUS_LOGIN = re.compile(r"://.*[/?#].*@")


def is_secret(key: str) -> bool:
    """The form takes the secret itself, and never the name of the file that holds it."""
    return key.endswith(_SECRET_FILES)


def inputs_of(section: Section, store: SiteStore, keys: Iterable[str]) -> list[Input]:
    values = section.model_dump(mode="json")
    return [_input(key, type(section).model_fields[key], values[key], store) for key in keys]


def values_from(section: Section, typed: Mapping[str, str]) -> dict[str, Any]:
    """Checked against the rest of the section. Raises with each field at fault."""
    stored = section.model_dump(mode="json")
    fields = type(section).model_fields
    parsed = {key: _parsed(key, fields[key], stored[key], text) for key, text in typed.items()}
    return checked(section, parsed)


def checked(section: Section, changes: Mapping[str, Any]) -> dict[str, Any]:
    try:
        changed = type(section).model_validate(section.model_dump(mode="json") | dict(changes))
    except ValidationError as error:
        raise FieldFault(field_problems(error.errors())) from error
    return changed.model_dump(mode="json", include=set(changes))


def shown(value: Any) -> str:
    """As text, with nothing of an address but its host."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, dict):
        return tomlkit.dumps(value).strip()
    if isinstance(value, list):
        if any(isinstance(each, dict | list) for each in value):
            return tomlkit.item(_inline(value)).as_string()
        return ("\n" if any(isinstance(x, str) for x in value) else ", ").join(map(shown, value))
    text = "" if value is None else str(value)
    return _address(text) if "://" in text else text


def _inline(tables: list[Any]) -> Any:
    array = tomlkit.array()
    array.extend(tables)
    return array


def _address(url: str) -> str:
    if _AMBIGUOUS_LOGIN.search(url) or url.count("[") != url.count("]"):
        return f"{url.partition('://')[0]}:/{_HIDDEN}"
    safe = masked(url)
    return url if safe == url.rstrip("/") else safe.removesuffix(_HIDDEN) + _HIDDEN


def _input(key: str, field: FieldInfo, value: Any, store: SiteStore) -> Input:
    label = field.title or sentence(key.removesuffix("_file").replace("_", " ")).rstrip(".")
    hint = without_commands(field.description or "").replace("`", "")
    if is_secret(key):
        stored = bool(value) and store.path(value).is_file()
        hint = (
            "One is stored, and never shown. Type to replace it." if stored else "None is stored."
        )
        return Input(key, label.removesuffix(" file"), "", "password", hint)
    if _HIDDEN in shown(value):
        hint = "The rest of this address is not shown. To change it, type all of it."
    if choices := _choices(field.annotation):
        return Input(key, label, shown(value), "select", hint, {x: _choice(x) for x in choices})
    if isinstance(value, bool):
        return Input(key, label, shown(value), "checkbox", hint)
    if isinstance(value, list) and not any(isinstance(x, int | float | dict) for x in value):
        return Input(key, label, shown(value), "textarea", f"{hint} Write one on each line.")
    return Input(key, label, shown(value), "textarea" if isinstance(value, dict) else "text", hint)


def _choices(annotation: Any) -> dict[str, Any]:
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    return {str(x): x for x in get_args(annotation)} if get_origin(annotation) is Literal else {}


def _choice(value: str) -> str:
    return re.sub(r"\bpin\b", "PIN", value.replace("_", " ")) or "none"


def _parsed(key: str, field: FieldInfo, stored: Any, text: str) -> Any:
    if _HIDDEN in text:
        # Filling the hidden part in would send the password to whichever host is now named.
        raise FieldFault({key: "Part of this address is hidden. To change it, type all of it."})
    text = text.strip()
    if choices := _choices(field.annotation):
        return choices.get(text, text)
    try:
        if isinstance(stored, dict):
            return tomlkit.parse(text).unwrap()
        if isinstance(stored, list) and text.startswith("["):
            return tomlkit.value(text).unwrap()
    except TOMLKitError as error:
        raise FieldFault({key: 'Write each line like: name = ["value", "value"]'}) from error
    if isinstance(stored, list):
        between = "," if any(isinstance(x, int | float) for x in stored) else "\n"
        return [each.strip() for each in text.split(between) if each.strip()]
    return None if not text and field.default is None else text
