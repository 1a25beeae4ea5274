"""Rewords for the owner what was written for a terminal, where paths and commands help."""

import re
from pathlib import Path

from edge_runtime.settings.schema import Config
from edge_runtime.settings.section import Section

SECTION_TITLES = {
    "camera": "Cameras",
    "door": "Door and lock",
    "reader": "Card reader",
    "access": "Access",
    "policy": "Repeated attempts",
    "illuminator": "Light",
    "osdp": "Access panel",
    "home_assistant": "Home Assistant",
    "inference": "Processor",
}
ID = re.compile(r"'?\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b'?")
_SENTENCE_WITH_COMMAND = re.compile(r"(?<=[.?] )[^.`]*(`nightgate [^`]*`[^.`]*)+\.?")
_SETTING = re.compile(r"(?<![{\w\"./])(?:([a-z_]+)\.)?([a-z_]+)\b(?![}\"])")


def without_shell(text: str, site_folder: Path) -> str:
    for folder in (site_folder.absolute(), site_folder.resolve()):
        text = text.replace(f"{folder}/", "").replace(str(folder), "this site")
    return with_titles(ID.sub("that", without_commands(text)))


def without_commands(text: str) -> str:
    return _SENTENCE_WITH_COMMAND.sub("", text).strip()


def with_titles(text: str, within: Section | None = None) -> str:
    """Calls a setting such as door.unlock_url by the label that its form gives it."""

    def title(match: re.Match[str]) -> str:
        name, key = match.groups()
        if name:
            schema = name in Config.model_fields and Config.model_fields[name].annotation
        else:
            schema = "_" in key and type(within)  # one plain word is just a word
        field = getattr(schema, "model_fields", {}).get(key)
        return f"“{field.title}”" if field and field.title else match[0]

    for name, section_title in SECTION_TITLES.items():
        text = text.replace(f"under [{name}]", f"in Settings, under “{section_title}”")
    return _SETTING.sub(title, text)


def words_of(key: str) -> str:
    text = re.sub(r"\bpin\b", "PIN", key.replace("_", " "))
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    """With a capital and a full stop. Unlike `capitalize`, it leaves a word such as PIN alone."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")
