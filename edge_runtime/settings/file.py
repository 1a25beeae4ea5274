"""Reads `site.toml`, and writes the commented one that a new site starts with."""

import difflib
import json
import sys
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edge_runtime.base.errors import NightgateError, explain
from edge_runtime.base.files import write_atomically
from edge_runtime.settings.policy import Schedules
from edge_runtime.settings.schema import FORMAT, Config
from edge_runtime.settings.section import Section

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_config(path: Path) -> Config:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
            raise NightgateError(f"{path} has format {fields['format']}. Upgrade Nightgate.")
        return Config.model_validate(fields)
    except UnicodeDecodeError as error:
        raise NightgateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise NightgateError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise NightgateError(f"{path}: {explain(error)}.{_suggestion(error)}") from error


def write_policy(path: Path, time_zone: str, schedules: Schedules) -> None:
    """Leaves the rest of the file, comments included, as it is."""
    import tomlkit

    read_config(path)
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    policy = document.setdefault("policy", {})
    policy["time_zone"] = time_zone
    policy["schedules"] = tomlkit.value(_toml(schedules))
    write_atomically(path, document.as_string().encode(), mode=0o600)


def render_config(config: Config) -> str:
    """Every setting, under its description."""
    lines = [f"format = {config.format}"]
    for name, section in _sections(config).items():
        lines += ["", f"[{name}]"]
        for key, field in type(section).model_fields.items():
            lines += [f"# {field.description}", f"{key} = {_toml(getattr(section, key))}"]
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + " }"
        )
    # The same text, for the types that settings have, but that TOML escapes one more character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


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
