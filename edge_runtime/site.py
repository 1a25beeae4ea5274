"""A site folder, opened. This is the Python API; see docs/reference.md."""

import copy
import ctypes
import getpass
import os
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from edge_runtime import layout
from edge_runtime.access.clock import Clock
from edge_runtime.access.door import Decision, Door
from edge_runtime.access.match import Match, Matcher
from edge_runtime.access.rules import Rules
from edge_runtime.access.threshold import calibration_fact, with_calibration
from edge_runtime.bundle.store import Bundle, copy_bundle
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.lens import CAMERA_FACT, CameraCalibration
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import Source, parse_source
from edge_runtime.config import Config, InferenceConfig
from edge_runtime.config_file import read_config, render_config
from edge_runtime.enrolment.enrol import Enroller, Enrolment
from edge_runtime.enrolment.entries import read_entries
from edge_runtime.enrolment.reembed import reembed
from edge_runtime.errors import NightgateError
from edge_runtime.faces.detect import Face
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.files import filling, write_atomically
from edge_runtime.fleet import standing
from edge_runtime.fleet.doors import Doors
from edge_runtime.gallery.database import Database
from edge_runtime.gallery.events import EventLog
from edge_runtime.gallery.index import Index
from edge_runtime.gallery.keys import MasterKey, default_key_file
from edge_runtime.gallery.people import People
from edge_runtime.inference.backends import Backend, best_backend, open_runner
from edge_runtime.layout import ACTIVE, CONFIG, DATABASE, ENGINES
from edge_runtime.picture import Picture
from edge_runtime.reasons import Reason
from edge_runtime.service.loop import replay, serve

PathLike = str | os.PathLike[str]
_DAY_SEC = 86400


@dataclass(frozen=True)
class Identification:
    reason: Reason
    person: str | None = None  # set only when the reason is MATCHED
    score: float | None = None
    threshold: float | None = None
    box_xywh: tuple[int, ...] | None = None

    @classmethod
    def of(cls, face: Face, match: Match) -> "Identification":
        name = match.person.name if match.person and match.reason is Reason.MATCHED else None
        box = tuple(round(value) for value in face.box_xywh.tolist())
        return cls(match.reason, name, match.score, match.threshold, box)


class Site:
    """Use one from one thread at a time. Any number of processes may have a site open."""

    def __init__(self, folder: PathLike, bundle: PathLike | None = None) -> None:
        """`bundle` runs in place of the site's own, which stays as it is."""
        self.folder = Path(folder)
        if not (self.folder / CONFIG).is_file():
            raise NightgateError(
                f"{self.folder} is not a site: it has no {CONFIG}. "
                "Name one with --site, or make one with `nightgate init`."
            )
        self.config = read_config(self.folder / CONFIG)
        self.bundle_folder = Path(bundle) if bundle else self.folder / ACTIVE
        self.database = Database(self.folder / DATABASE)
        [(self.id, key_check)] = self.database.execute("SELECT id, key_check FROM site")
        self.key_file = key_file_of(self.folder, self.config, self.id)
        self.key = MasterKey.load(self.key_file, key_check)
        self.people = People(self.database, self.key, current_user())
        self.events = EventLog(
            self.database, self.key.events, self.id, self.config.storage.keep_events
        )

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

        folder, site_id = Path(folder), str(uuid.uuid4())
        key_file, first = default_key_file(site_id), folder / "first"
        if key_file.resolve().is_relative_to(folder.resolve()):
            raise NightgateError(
                f"The master key would lie inside {folder}. Choose another folder."
            )
        config = Config(inference=InferenceConfig(backend=backend or best_backend()))
        with filling(folder):
            if bundle:
                copy_bundle(Path(bundle), first)
            else:
                default_bundle(*(Path(x) if x else None for x in (models, recognizer))).save(first)
            layout.link(folder, ACTIVE, layout.shelve(folder, first))
            key = MasterKey.create(key_file)
            with closing(Database(folder / DATABASE, create=True)) as database:
                database.execute("INSERT INTO site VALUES (?, ?)", (site_id, key.check))
                EventLog(database, key.events, site_id, config.storage.keep_events).begin()
            # Last, since it marks a site. Private, since a camera's URL holds a password.
            write_atomically(folder / CONFIG, render_config(config).encode(), mode=0o600)
        return cls(folder)

    @cached_property
    def models(self) -> Models:
        """Started on first use, so that listing people needs no back end."""
        settings, engines = self.config.inference, self.folder / ENGINES
        opener = partial(
            open_runner, backend=settings.backend, engines=engines, threads=settings.threads
        )
        models = Models(Bundle.load(self.bundle_folder), opener, consume=True)
        ctypes.CDLL(None).malloc_trim(0)  # or glibc keeps what the graphs took while they loaded
        return models

    @cached_property
    def matcher(self) -> Matcher:
        manifest = self.models.manifest
        index = Index(
            self.people, manifest.embedding_space, partial(reembed, self.people, self.models)
        )
        index.refresh()
        impostors = with_calibration(
            manifest.impostors, self.database.fact(calibration_fact(manifest))
        )
        return Matcher(index, impostors, self.config.access.fpir)

    @property
    def index(self) -> Index:
        """The templates as they are now."""
        self.matcher.index.refresh()
        return self.matcher.index

    @cached_property
    def clock(self) -> Clock:
        return Clock(last.time if (last := self.events.own_last()) else 0)

    def enroll(self, name: str, photo: PathLike | np.ndarray) -> Enrolment:
        """Adds a photo, and the person if the name is new. A refusal is a result, not an error."""
        return self.enroller().enrol(name, photo if isinstance(photo, np.ndarray) else Path(photo))

    def enroll_from(self, folder_or_csv: PathLike) -> Iterator[Enrolment]:
        """Enrols as it is iterated: a subfolder per person, or a roster of names and photos."""
        entries = read_entries(Path(folder_or_csv))
        return self.enroller().enrol_all(entries)

    def enroller(self) -> Enroller:
        return Enroller(self.models, self.people, self.matcher)

    def identify(self, image: PathLike | np.ndarray | Picture) -> list[Identification]:
        """Every face in a file or a uint8 grey or RGB array, largest first. Opens no door."""
        if isinstance(image, np.ndarray):
            picture = Picture.from_array(image)
        else:
            picture = image if isinstance(image, Picture) else read_photo(Path(image))
        models = self.models
        faces = models.detector.detect(picture, thorough=True)
        matches = {i: Match(reason) for i, x in enumerate(faces) if (reason := flaw(picture, x))}
        colours = {i: in_colour(picture, x) for i, x in enumerate(faces) if i not in matches}
        for colour in set(colours.values()):
            chosen = {i: faces[i].landmarks_xy for i in colours if colours[i] == colour}
            embeddings = models.encoder(colour).embed_each(picture, list(chosen.values()))
            matches |= zip(chosen, (self.matcher.match(x, colour) for x in embeddings), strict=True)
        return [Identification.of(face, matches[i]) for i, face in enumerate(faces)]

    def decisions(
        self, source: PathLike | Sequence[PathLike] | None = None, shadow: bool = False
    ) -> Generator[Decision, None, None]:
        """Runs the door until the source ends or you stop. A file or `shadow` drives nothing."""
        sources = self.sources(source)
        if all(each.live for each in sources):
            return serve(self, sources, shadow)
        if len(sources) > 1:
            raise NightgateError("Only cameras go together. Replay one file at a time.")
        return replay(self, sources[0])

    def door(self, shadow: bool = False) -> Door:
        """For programs that bring their own frames. It drives no output."""
        rules = Rules(self.config, self.database, self.clock)
        return Door(self.models, self.matcher, self.events, rules, shadow)

    def source(self, text: PathLike | None = None) -> Source:
        """By default the first camera."""
        return self.sources(text)[0]

    def sources(self, texts: PathLike | Sequence[PathLike] | None = None) -> list[Source]:
        texts = texts or self.config.camera.source
        listed = [texts] if isinstance(texts, str | os.PathLike) else texts
        return [parse_source(os.fspath(text), self.config.camera) for text in listed]

    def frames(self, source: Source) -> Generator[Frame | None, None, None]:
        """With the camera's calibration applied."""
        camera = CameraCalibration(**self.database.fact(CAMERA_FACT) or {})
        with closing(
            read_frames(source, self.config.camera.bit_depth or camera.bit_depth)
        ) as frames:
            for frame in frames:
                yield frame and camera.straightened(frame)

    def trusts_bundle(self) -> bool:
        return layout.pinned_owner(self.folder) in (None, self.models.signer)

    @property
    def lockdown(self) -> bool:
        return standing.locked_down(self.database)

    def set_lockdown(self, on: bool) -> None:
        """At every door. It outlasts a restart, and a running door sees it at its next decision."""
        self.doors.set_lockdown(on)

    @property
    def doors(self) -> Doors:
        return Doors(self)

    def acting_for(self, author: str) -> "Site":
        """The same open site, with changes recorded as another's. Close the original only."""
        twin = copy.copy(self)
        twin.people = People(self.database, self.key, author)
        return twin

    def expire_events(self) -> None:
        # Never by a clock in doubt: one that leapt ahead would erase the whole log.
        if (days := self.config.storage.keep_days) and (now := self.clock.now()):
            self.events.expire(now - days * _DAY_SEC)

    def path(self, setting: str) -> Path:
        return self.folder / os.path.expanduser(setting)

    def stop_models(self) -> None:
        """Their next use starts them again, from the bundle that is active then."""
        vars(self).pop("matcher", None)
        if models := vars(self).pop("models", None):
            models.close()

    def close(self) -> None:
        self.stop_models()
        self.database.close()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def key_file_of(folder: Path, config: Config, site_id: str) -> Path:
    named = config.storage.key_file
    return folder / os.path.expanduser(named) if named else default_key_file(site_id)


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's or a dynamic user's id has no name
        return f"uid {os.getuid()}"
