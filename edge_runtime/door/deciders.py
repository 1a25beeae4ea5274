"""The settings, models and gallery in force at a running door, with a decider for each camera."""

import ctypes
import gc
import logging
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.rules import Rules
from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.base.layout import ACTIVE, CONFIG
from edge_runtime.capture.frame import Frame
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.file import read_config
from edge_runtime.settings.schema import Config

log = logging.getLogger(__name__)

# The sections of site.toml that name something which the door holds open.
FIXED_AT_START = ("camera", "door", "illuminator", "osdp", "webhook", "metrics")
_NOT_THE_DOORS = ("home_assistant", "fleet")


class Deciders:
    """The loop's thread holds `lock` while it uses them. A reload swaps them under that lock."""

    def __init__(
        self, store: SiteStore, recogniser: Recogniser, camera_count: int, shadow: bool
    ) -> None:
        self._unsigned = not shadow and not recogniser.trusted
        if self._unsigned:
            log.warning("The site's owner did not sign this bundle, so it drives no output.")
        self.shadow = shadow or self._unsigned
        self.lock = threading.Lock()
        self.trial_fault: str | None = None
        self._first_store = store
        self._first_bundle = recogniser.bundle_folder
        self._camera_count = camera_count
        self._loading = threading.Lock()
        self._storage_failed = False
        self._take(store, recogniser, self._build(store, recogniser))

    @property
    def foremost(self) -> Decider:
        """That of the first camera with a face in view, or else of the first camera."""
        by_camera = self.by_camera
        return next((decider for decider in by_camera if decider.sightings), by_camera[0])

    def step(self, frame: Frame | None, silent_cameras: Collection[int]) -> list[Decision]:
        """Gives the frame to its camera's decider, and ends the attempts of silent cameras."""
        if self.trial_fault:
            return []
        decisions: list[Decision] = []
        try:
            for camera, decider in enumerate(self.by_camera):
                if frame and frame.camera == camera:
                    decisions += decider.step(frame)
                elif camera in silent_cameras:
                    decisions += decider.end_attempts()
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
            changed = _changed_sections(self.store.config, self._read_config())
        except (NightgateError, OSError):
            return [CONFIG]
        return [name for name in changed if name not in _NOT_THE_DOORS]

    def reload(self) -> None:
        self.load(self._first_bundle)

    def end_trial(self) -> None:
        """Goes to the site's active bundle, which is the one on trial if that was activated."""
        active = self.store.folder / ACTIVE
        if self.bundle != active.resolve():
            self.load(active)

    def load(self, bundle: Path) -> None:
        """Reads the settings and the bundle, while the old ones serve, and then swaps."""
        with self._loading:
            store = SiteStore(self.store.folder)
            store.clock = self.store.clock
            recogniser = Recogniser(store, bundle.resolve())
            try:
                self._check_replacement(store, recogniser)
                by_camera = self._build(store, recogniser)
            except BaseException:
                recogniser.close()
                store.close()
                raise
            old_store = self.store
            old_recogniser = self.recogniser
            with self.lock:
                self._end_attempts()
                self._take(store, recogniser, by_camera)
            old_recogniser.close()
            if old_store is not self._first_store:
                old_store.close()
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # or glibc keeps what the old models took

    def reload_policy(self) -> None:
        with self._loading:
            rules = self.by_camera[0].rules
            rules.config = rules.config.model_copy(update={"policy": self._read_config().policy})
            self.store.config = rules.config

    def close(self) -> None:
        """The first store and recogniser are the caller's to close."""
        with self._loading, self.lock:
            self._end_attempts()
            if self.store is not self._first_store:
                self.recogniser.close()
                self.store.close()

    def _build(self, store: SiteStore, recogniser: Recogniser) -> list[Decider]:
        """The cameras share the models, and the pace of attempts."""
        rules = Rules(store)
        return [
            Decider(recogniser, store.events, rules, self.shadow) for _ in range(self._camera_count)
        ]

    def _take(self, store: SiteStore, recogniser: Recogniser, by_camera: list[Decider]) -> None:
        self.store = store
        self.recogniser = recogniser
        self.by_camera = by_camera
        self.bundle = recogniser.bundle_folder.resolve()
        self.embedding_space = recogniser.models.manifest.embedding_space
        self.trial_fault = None

    def _check_replacement(self, store: SiteStore, recogniser: Recogniser) -> None:
        for name in _changed_sections(self.store.config, store.config):
            if name in FIXED_AT_START:
                raise NightgateError(f"[{name}] in site.toml changed. Restart the door.")
        if not self.shadow and not recogniser.trusted:
            raise NightgateError("The site's owner did not sign this bundle.")

    def _on_trial(self) -> bool:
        reloaded = self.store is not self._first_store
        return reloaded and self.bundle != (self.store.folder / ACTIVE).resolve()

    def _end_attempts(self) -> None:
        for decider in self.by_camera:
            with suppress(NightgateError):
                decider.end_attempts()

    def _read_config(self) -> Config:
        return read_config(self.store.folder / CONFIG)


def _changed_sections(old: Config, new: Config) -> list[str]:
    return [name for name, section in old if section != getattr(new, name)]
