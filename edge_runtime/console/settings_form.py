"""Turns a section of the settings' schema into a form's inputs, and typed text back into values.

A set of choices, or a table by choice, gets one input for each choice, named "setting.choice".
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from edge_runtime.base.urls import masked
from edge_runtime.console.editing import Input
from edge_runtime.console.faults import FieldFault, field_problems
from edge_runtime.console.wording import with_titles, without_commands, words_of
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.section import Section

HIDDEN = "/..."
_SECRET_FILES = ("secret_file", "password_file", "key_file")
# Such an @ ends a password that holds one of these, or lies in a query. Either side can be secret.
_AMBIGUOUS_LOGIN = re.compile(r"://.*[/?#].*@")
_MERE_LIST = re.compile(r'("\w+"(, | or |\.))+')


def is_secret(key: str) -> bool:
    """The form takes the secret itself, and never the name of the file that holds it."""
    return key.endswith(_SECRET_FILES)


def key_of(input_name: str) -> str:
    return input_name.partition(".")[0]


def label_of(section: Section, key: str) -> str:
    return type(section).model_fields[key].title or words_of(key.removesuffix("_file"))


def inputs_of(section: Section, store: SiteStore, keys: Iterable[str]) -> list[Input]:
    values = section.model_dump(mode="json")
    return [each for key in keys for each in _inputs(section, key, values[key], store)]


def values_from(section: Section, typed: Mapping[str, str]) -> dict[str, Any]:
    """Checked against the rest of the section. Raises with each input that is at fault."""
    values = section.model_dump(mode="json")
    for name, text in typed.items():
        key = key_of(name)
        values[key] = _parsed(name, type(section).model_fields[key], values[key], text.strip())
    try:
        return checked(section, {key: values[key] for key in map(key_of, typed)})
    except FieldFault as fault:
        inputs = {key_of(name): name for name in typed}
        raise FieldFault({inputs.get(k, k): text for k, text in fault.fields.items()}) from None


def checked(section: Section, changes: Mapping[str, Any]) -> dict[str, Any]:
    try:
        changed = type(section).model_validate(section.model_dump(mode="json") | dict(changes))
    except ValidationError as error:
        problems = field_problems(error.errors())
        raise FieldFault({k: with_titles(x, section) for k, x in problems.items()}) from error
    return changed.model_dump(mode="json", include=set(changes))


def shown(value: Any) -> str:
    """As text, with nothing of an address but its host."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, dict):
        return ", ".join(f"{words_of(key)} ({'; '.join(each)})" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(shown, value))
    return _address(value) if "://" in str(value) else str(value)


def _address(url: str) -> str:
    if _AMBIGUOUS_LOGIN.search(url) or url.count("[") != url.count("]"):
        return f"{url.partition('://')[0]}:/{HIDDEN}"
    safe = masked(url)
    return url if safe == url.rstrip("/") else safe.removesuffix(HIDDEN) + HIDDEN


def _inputs(section: Section, key: str, value: Any, store: SiteStore) -> list[Input]:
    field = type(section).model_fields[key]
    hint = with_titles(without_commands(field.description or ""), section).replace("`", "")
    plain = Input(key, label_of(section, key), shown(value), hint=hint)
    if is_secret(key):
        stored = bool(value) and store.path(value).is_file()
        hint = "One is stored, and never shown. Type to replace it." if stored else "None is set."
        return [replace(plain, value="", kind="password", hint=hint)]
    if choices := _choices(field.annotation):
        labels = {choice: words_of(choice) for choice in choices}
        hint = "" if _MERE_LIST.fullmatch(hint) else hint
        return [replace(plain, kind="select", choices=labels, hint=hint)]
    if choices := _choices(next(iter(get_args(field.annotation)), None)):
        first, *others = [_input_of_choice(key, choice, value) for choice in choices]
        about = hint.partition(": {")[0].rstrip(".") + "."  # without its example in TOML
        return [replace(first, heading=plain.label, about=about), *others]
    if isinstance(value, bool):
        return [replace(plain, kind="checkbox")]
    if HIDDEN in plain.value:
        hint = "The rest of this address is not shown. To change it, type all of it."
    return [replace(plain, hint=hint)]


def _input_of_choice(key: str, choice: str, value: Any) -> Input:
    if isinstance(value, dict):
        hint = "Like daily 22:00-06:00; sun 06:00-22:00"
        return Input(
            f"{key}.{choice}", words_of(choice), "; ".join(value.get(choice, ())), hint=hint
        )
    return Input(f"{key}.{choice}", words_of(choice), shown(choice in value), "checkbox")


def _choices(annotation: Any) -> dict[str, Any]:
    return {str(x): x for x in get_args(annotation)} if get_origin(annotation) is Literal else {}


def _parsed(name: str, field: FieldInfo, stored: Any, text: str) -> Any:
    """The whole setting's value, with this input's text in it."""
    if HIDDEN in text:
        # Filling the hidden part in would send the password to whichever host is now named.
        raise FieldFault({name: "Part of this address is hidden. To change it, type all of it."})
    choice = name.partition(".")[2]
    if isinstance(stored, dict):
        entries = stored | {choice: _split(text, ";")}
        return {key: each for key, each in entries.items() if each}
    if choice:
        others = [each for each in stored if each != choice]
        return [*others, choice] if text == "true" else others
    if isinstance(stored, list):
        return _split(text, ",")
    return _choices(field.annotation).get(text, text)


def _split(text: str, between: str) -> list[str]:
    return [each.strip() for each in text.split(between) if each.strip()]
