"""Which cameras have passed the screen test. Every other camera is taken to see screens."""

import hashlib
from pathlib import Path

from edge_runtime.capture.sources import FileSource, NetworkSource, Source, V4l2Source
from edge_runtime.settings.schema import Config
from edge_runtime.store.database import Database

_FACT = "screen-blind cameras"


def is_screen_blind(database: Database, source: Source) -> bool:
    """A file is screen-blind if the finding was recorded for it, or for a folder above it."""
    if source.camera.sees_visible:
        return False
    identities = [_identity(source)]
    if isinstance(source, FileSource):
        identities += [_identity(FileSource(folder)) for folder in source.path.resolve().parents]
    passed = database.fact(_FACT) or []
    return any(identity in passed for identity in identities)


def set_screen_blind(database: Database, source: Source, blind: bool) -> None:
    with database.transaction():
        passed = set(database.fact(_FACT) or [])
        if blind:
            passed.add(_identity(source))
        else:
            passed.discard(_identity(source))
        database.set_fact(_FACT, sorted(passed))


def notices(config: Config) -> list[str]:
    """What the owner should know about how this site treats screens."""
    if config.access.guard_against_screens:
        return []
    return [
        "The guard against screens is off, so a video on a phone can open the door. "
        "Set access.guard_against_screens = true to turn it on."
    ]


def _identity(source: Source) -> str:
    """A digest, because the query of an address can hold a password as well as a channel."""
    if isinstance(source, NetworkSource):
        text = source.url
    elif isinstance(source, FileSource):
        text = f"file {source.path.resolve()}"
    elif isinstance(source, V4l2Source):
        text = f"{source} {_model_name(source.device)}"
    else:
        text = str(source)
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _model_name(device: Path) -> str:
    """As the kernel gives it. Another camera can be plugged in under the same path."""
    try:
        return Path("/sys/class/video4linux", device.resolve().name, "name").read_text()
    except OSError:
        return ""
