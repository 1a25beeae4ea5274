"""What a reload replaces in a running door: its settings, models, gallery and decider."""

import gc
import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.rules import Rules
from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.base.layout import ACTIVE, CONFIG
from edge_runtime.base.memory import release_freed
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source
from edge_runtime.door.learner import Learner
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.file import read_config
from edge_runtime.settings.schema import Config

log = logging.getLogger(__name__)

# The sections of site.toml that belong to parts which the door holds open.
_FIXED_AT_START = (
    "camera",
    "door",
    "reader",
    "illuminator",
    "osdp",
    "webhook",
    "metrics",
    "storage",
)
# The policy is read at each decision, and the others are not the door's.
_NEVER_PENDING = ("policy", "home_assistant", "fleet")


@dataclass(frozen=True)
class Loaded:
    store: SiteStore
    recogniser: Recogniser
    decider: Decider
    learner: Learner
    bundle: Path
    embedding_space: str


class LoadedSite:
    """The loop's thread holds `lock` while it uses `current`. A reload swaps under that lock."""

    def __init__(
        self, store: SiteStore, recogniser: Recogniser, sources: list[Source], shadow: bool
    ) -> None:
        self._unsigned = not shadow and not recogniser.trusted
        if self._unsigned:
            log.warning("The site's owner did not sign this bundle, so it drives no output.")
        self.shadow = shadow or self._unsigned
        self.sources = sources
        self.lock = threading.Lock()
        self.trial_fault: str | None = None
        self._folder = store.folder
        self._first_store = store
        self._first_bundle = recogniser.bundle_folder
        self._loading = threading.Lock()
        self._storage_failed = False
        self.current = self._build(store, recogniser, None)

    def step(self, frame: Frame | None, silent_cameras: Iterable[int]) -> list[Decision]:
        """Ends the attempts of cameras that have fallen silent, and decides on the frame."""
        if self.trial_fault:
            return []
        decider = self.current.decider
        decisions: list[Decision] = []
        try:
            for camera in silent_cameras:
                decisions += decider.end_attempts(camera)
            if frame:
                decisions += decider.step(frame)
        except StorageUnavailable as error:
            # No event, no grant. Attempts go on, so the door is back as soon as the disk is.
            if not self._storage_failed:
                log.error("%s Nobody is admitted until events can be written.", error)
            self._storage_failed = True
            return decisions
        except NightgateError as error:
            if not self._on_trial():
                raise
            self.trial_fault = str(error)
        if decisions:
            self._storage_failed = False
        return decisions

    def follow_gallery(self) -> None:
        """So that a deleted person leaves memory, even if no face comes."""
        with self.lock, suppress(StorageUnavailable):
            if not self._on_trial():  # a trial's faults must not stop the door
                self.current.recogniser.matcher.index.refresh()

    def faults(self) -> Iterator[str]:
        if self._unsigned:
            yield "unsigned"
        if self._storage_failed:
            yield "storage"
        if self.trial_fault:
            yield "bundle_fault"

    def pending_sections(self) -> list[str]:
        """The sections of site.toml that differ from those in force."""
        try:
            written = read_config(self._folder / CONFIG)
        except (NightgateError, OSError):
            return [CONFIG]
        changed = _changed_sections(self.current.store.config, written)
        return [name for name in changed if name not in _NEVER_PENDING]

    def reload(self) -> None:
        self.load(self._first_bundle)

    def end_trial(self) -> None:
        """Goes to the site's active bundle, which is the one on trial if that was activated."""
        active = self._folder / ACTIVE
        if self.current.bundle != active.resolve():
            self.load(active)

    def load(self, bundle: Path) -> None:
        """Reads the settings and the bundle, while the old ones serve, and then swaps."""
        with self._loading:
            self._swap_in(self._open(bundle))
        gc.collect()
        release_freed()

    def close(self) -> None:
        """The first store and recogniser are the caller's to close."""
        with self._loading, self.lock:
            self._end_attempts()
            self.current.learner.close()
            if self.current.store is not self._first_store:
                self.current.recogniser.close()
                self.current.store.close()

    def _open(self, bundle: Path) -> Loaded:
        with ExitStack() as on_failure:
            store = on_failure.enter_context(SiteStore(self._folder))
            for name in _changed_sections(self.current.store.config, store.config):
                if name in _FIXED_AT_START:
                    raise NightgateError(f"[{name}] in site.toml changed. Restart the door.")
            recogniser = on_failure.enter_context(closing(Recogniser(store, bundle.resolve())))
            if not self.shadow and not recogniser.trusted:
                raise NightgateError("The site's owner did not sign this bundle.")
            loaded = self._build(store, recogniser, self.current.decider.rules)
            on_failure.pop_all()
        return loaded

    def _build(self, store: SiteStore, recogniser: Recogniser, previous: Rules | None) -> Loaded:
        rules = Rules(store, previous)
        return Loaded(
            store,
            recogniser,
            Decider(recogniser, store.events, rules, self.shadow, self.sources),
            Learner(store, recogniser),
            recogniser.bundle_folder.resolve(),
            recogniser.models.manifest.embedding_space,
        )

    def _swap_in(self, new: Loaded) -> None:
        old = self.current
        with self.lock:
            self._end_attempts()
            self.current = new
            self.trial_fault = None
        old.learner.close()
        old.recogniser.close()
        if old.store is not self._first_store:
            old.store.close()

    def _on_trial(self) -> bool:
        reloaded = self.current.store is not self._first_store
        return reloaded and self.current.bundle != (self._folder / ACTIVE).resolve()

    def _end_attempts(self) -> None:
        with suppress(NightgateError):
            self.current.decider.end_attempts()


def _changed_sections(old: Config, new: Config) -> list[str]:
    return [name for name, section in old if section != getattr(new, name)]
