"""A site folder, opened. This is the Python API; see docs/python.md."""

import getpass
import os
import uuid
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from edge_runtime.access.door import Decision, Door
from edge_runtime.access.match import Match, Matcher
from edge_runtime.access.run import run_door
from edge_runtime.bundle.store import Bundle
from edge_runtime.capture.sources import parse_source
from edge_runtime.config import Config, InferenceConfig, read_config, render_config
from edge_runtime.enrolment.enrol import Enroller, Enrolment, rejection
from edge_runtime.enrolment.entries import read_entries
from edge_runtime.enrolment.portrait import Refused
from edge_runtime.errors import NightgateError
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.files import filling, write_atomically
from edge_runtime.gallery.database import Database
from edge_runtime.gallery.events import EventLog
from edge_runtime.gallery.index import Index
from edge_runtime.gallery.keys import MasterKey, default_key_file
from edge_runtime.gallery.people import People
from edge_runtime.inference.backends import Backend, best_backend, open_runner
from edge_runtime.picture import Picture
from edge_runtime.reasons import Reason

PathLike = str | os.PathLike[str]
_CONFIG, _DATABASE, _BUNDLE, _ENGINES = "site.toml", "site.db", "bundle", "engines"


@dataclass(frozen=True)
class Identification:
    reason: Reason
    person: str | None = None  # set only when the reason is MATCHED
    score: float | None = None
    threshold: float | None = None
    box_xywh: tuple[int, ...] | None = None


class Site:
    """Use one from one thread at a time. Any number of processes may have a site open."""

    def __init__(self, folder: PathLike, bundle: PathLike | None = None) -> None:
        """`bundle` runs in place of the site's own, which stays as it is."""
        self.folder = Path(folder)
        if not (self.folder / _CONFIG).is_file():
            raise NightgateError(
                f"{self.folder} is not a site: it has no {_CONFIG}. "
                "Name one with --site, or make one with `nightgate init`."
            )
        self.config = read_config(self.folder / _CONFIG)
        self.bundle_folder = Path(bundle) if bundle else self.folder / _BUNDLE
        self._database = Database(self.folder / _DATABASE)
        [(self.id, key_check)] = self._database.execute("SELECT id, key_check FROM site")
        storage = self.config.storage
        named_key = self.folder / os.path.expanduser(storage.key_file)
        self.key_file = named_key if storage.key_file else default_key_file(self.id)
        key = MasterKey.load(self.key_file, key_check)
        self.people = People(self._database, key, _current_user())
        self.events = EventLog(self._database, key.events, self.id, storage.keep_events)

    @classmethod
    def create(
        cls,
        folder: PathLike,
        *,
        models: PathLike | None = None,
        bundle: PathLike | None = None,
        recognizer: PathLike | None = None,
        backend: Backend | None = None,
    ) -> "Site":
        """Makes a site, whole or not at all, in a folder that is new or empty."""
        from edge_runtime.bundle.default import default_bundle  # onnx is slow to import

        folder = Path(folder)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise NightgateError(f"{folder} is not an empty folder. Choose another for a new site.")
        site_id = str(uuid.uuid4())
        key_file = default_key_file(site_id)
        if key_file.resolve().is_relative_to(folder.resolve()):
            raise NightgateError(
                f"The master key would lie inside {folder}. Choose another folder."
            )
        sources = (Path(path) if path else None for path in (models, recognizer))
        first_bundle = Bundle.load(Path(bundle)) if bundle else default_bundle(*sources)
        config = Config(inference=InferenceConfig(backend=backend or best_backend()))

        with filling(folder):
            first_bundle.save(folder / _BUNDLE)
            key = MasterKey.create(key_file)
            with closing(Database(folder / _DATABASE, create=True)) as database:
                database.execute("INSERT INTO site VALUES (?, ?)", (site_id, key.check))
                EventLog(database, key.events, site_id, config.storage.keep_events).begin()
            # Last, since it marks a site. Private, since a camera's URL holds a password.
            write_atomically(folder / _CONFIG, render_config(config).encode(), mode=0o600)
        return cls(folder)

    @cached_property
    def models(self) -> Models:
        """Started on first use, so that listing people needs no back end."""
        settings = self.config.inference
        engines = self.folder / _ENGINES
        opener = partial(
            open_runner, backend=settings.backend, engines=engines, threads=settings.threads
        )
        return Models(Bundle.load(self.bundle_folder), opener)

    @cached_property
    def matcher(self) -> Matcher:
        manifest = self.models.manifest
        index = Index(self.people, manifest.embedding_space)
        index.refresh()
        return Matcher(index, manifest.impostors, self.config.access.fpir)

    def enroll(self, name: str, photo: PathLike | np.ndarray) -> Enrolment:
        """Adds a photo, and the person if the name is new. A refusal is a result, not an error."""
        photo = photo if isinstance(photo, np.ndarray) else Path(photo)
        return Enroller(self.models, self.people, self.matcher).enrol(name, photo)

    def enroll_from(self, folder_or_csv: PathLike) -> Iterator[Enrolment]:
        """Enrols as it is iterated: a subfolder per person, or a roster of names and photos."""
        for entry in read_entries(Path(folder_or_csv)):
            if entry.fault:
                yield rejection(entry.file, entry.name, Refused(Reason.BAD_ENTRY, entry.fault))
            else:
                yield self.enroll(entry.name, entry.file)

    def identify(self, image: PathLike | np.ndarray) -> list[Identification]:
        """Every face in a file or a uint8 grey or RGB array, largest first. Opens no door."""
        is_array = isinstance(image, np.ndarray)
        picture = Picture.from_array(image) if is_array else read_photo(Path(image))  # type: ignore[arg-type]
        found = []
        for face in self.models.detector.detect(picture, thorough=True):
            if reason := flaw(picture, face):
                match = Match(reason)
            else:
                colour = in_colour(picture, face)
                match = self.matcher.match(self.models.embed(picture, face, colour), colour)
            name = match.person.name if match.person and match.reason is Reason.MATCHED else None
            box = tuple(round(value) for value in face.box_xywh.tolist())
            found.append(Identification(match.reason, name, match.score, match.threshold, box))
        return found

    def door(self) -> Door:
        """For programs that bring their own frames."""
        return Door(self.models, self.matcher, self.events, self.config.access.liveness)

    def decisions(self, source: PathLike | None = None) -> Generator[Decision, None, None]:
        """Runs the door on `source`, or on the site's camera, until it ends or you stop."""
        camera = self.config.camera
        parsed = parse_source(os.fspath(source or camera.source), camera)
        return run_door(self.door(), parsed, camera.bit_depth)

    def close(self) -> None:
        if "models" in vars(self):
            self.models.close()
        self._database.close()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's or a dynamic user's id has no name
        return f"uid {os.getuid()}"
