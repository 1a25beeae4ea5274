"""Reads and changes `site.toml`, and writes the commented one that a new site starts with."""

import codecs
import difflib
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edge_runtime.base.errors import NightgateError, explain
from edge_runtime.base.files import locked_folder, write_private
from edge_runtime.settings.schema import FORMAT, Config
from edge_runtime.settings.section import Section

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_QUOTES = "\"'\u201c\u201d\u2018\u2019"  # a word processor curls them
# A key and its value, where a quote or the equals sign may be missing.
_LOOSE_SETTING = re.compile(rf"\b(\w+)(?=[\s=:{_QUOTES}]+([^{_QUOTES}]*))")
_MISSPELT_LIKENESS = 0.75  # "key_fiel" is 0.88 like "key_file"


def read_config(path: Path) -> Config:
    return _parse(_text_of(path), path)


def change_settings(path: Path, changes: Mapping[str, Mapping[str, Any]]) -> Config:
    """Sets values by section and key, or removes those that are None. Comments stay.

    The file is written only if all of it is then valid.
    """
    import tomlkit

    with locked_folder(path.parent):
        text = _text_of(path)
        _fields_of(text, path)
        document = tomlkit.parse(text)
        for name, values in changes.items():
            section = document.setdefault(name, {})
            for key, value in values.items():
                if value is None:
                    section.pop(key, None)
                else:
                    section[key] = _inline(value)
        text = document.as_string()
        config = _parse(text, path)
        write_private(path, text.encode())
    return config


def render_config(config: Config) -> str:
    """Every setting, under its description."""
    import tomlkit

    document = tomlkit.document()
    document.add("format", tomlkit.item(config.format))
    for name, section in _sections(config).items():
        table = tomlkit.table()
        values = section.model_dump(mode="json", exclude_none=True)
        for key, value in values.items():
            table.add(tomlkit.comment(type(section).model_fields[key].description or key))
            table.add(key, _inline(value))
        document.add(name, table)
    return document.as_string()


def files_named(config: Config) -> dict[str, bool]:
    """The value of each setting that ends in `_file`, and whether it is that setting's default.

    The master key's is left out.
    """
    left_out = {"storage": {"key_file"}}
    chosen = config.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
    every = config.model_dump(mode="json", exclude=left_out)
    named = {table[key]: True for table, key in _file_settings(every)}
    return named | {table[key]: False for table, key in _file_settings(chosen)}


def repoint_files(path: Path, moved: Mapping[str, str]) -> None:
    """Rewrites each setting that names one of these files."""
    import tomlkit

    document = tomlkit.parse(_text_of(path))
    for table, key in list(_file_settings(document)):
        table[key] = moved.get(table[key], table[key])
    write_private(path, document.as_string().encode())


def _file_settings(value: Any) -> Iterator[tuple[Any, str]]:
    """Each table that names a file, at any depth, with the key."""
    if isinstance(value, list):
        for each in value:
            yield from _file_settings(each)
    elif isinstance(value, Mapping):
        for key, each in value.items():
            if key.endswith("_file") and each and isinstance(each, str):
                yield value, key
            yield from _file_settings(each)


def files_made_out(path: Path) -> list[str]:
    """For settings with a fault: the value of each key that names a file, even if misspelt."""
    raw = path.read_bytes()
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = raw.decode("utf-16" if utf16 else "utf-8", errors="replace")
    lines = [line for line in text.splitlines() if not line.lstrip().startswith("#")]
    file_keys = [
        key for section in _sections(Config()).values() for key, _ in section if "file" in key
    ]
    values = []
    for line in lines:
        for key, value in _LOOSE_SETTING.findall(line):
            misspelt = difflib.get_close_matches(key.lower(), file_keys, 1, _MISSPELT_LIKENESS)
            if "file" in key.lower() or misspelt:
                # With no closing quote, a comment runs on from the value.
                values += [value.strip(), value.partition(" #")[0].strip()]
    return [value for value in dict.fromkeys(values) if value]


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise NightgateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def _fields_of(text: str, path: Path) -> dict[str, Any]:
    try:
        fields = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise NightgateError(f"{path} is not valid TOML: {error}.") from error
    if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
        raise NightgateError(f"{path} has format {fields['format']}. Upgrade Nightgate.")
    return fields


def _parse(text: str, path: Path) -> Config:
    try:
        return Config.model_validate(_fields_of(text, path))
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"])) or None
        raise NightgateError(f"{path}: {explain(error)}.{_suggestion(error)}", field) from error


def _inline(value: Any) -> Any:
    """Tables and lists go on their key's line, so that each setting stays under its comment."""
    import tomlkit

    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items() if each is not None})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return value


def _sections(config: Config) -> dict[str, Section]:
    return {name: value for name, value in config if isinstance(value, Section)}


def _suggestion(error: ValidationError) -> str:
    sections = _sections(Config())
    known = [*sections, *(f"{name}.{key}" for name in sections for key, _ in sections[name])]
    for fault in error.errors():
        if fault["type"] == "extra_forbidden":
            typed = ".".join(map(str, fault["loc"])).lower()
            for close in difflib.get_close_matches(typed, known, 1, 0.5):
                return f" Did you mean {close}?"
    return ""
