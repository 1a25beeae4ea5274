"""The settings pages, which are made from the schema of `site.toml`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from edge_runtime.base.control import NotRunning, ask
from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.base.files import write_private
from edge_runtime.base.layout import CONFIG
from edge_runtime.capture.sources import FileSource, parse_source
from edge_runtime.console.api.body import Body
from edge_runtime.console.editing import Edited, Input
from edge_runtime.console.faults import FieldFault, in_owners_words, problem_text
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.pages.render import page_router, render
from edge_runtime.console.settings_form import (
    checked,
    inputs_of,
    is_secret,
    key_of,
    label_of,
    shown,
    values_from,
)
from edge_runtime.console.wording import SECTION_TITLES, with_titles
from edge_runtime.settings.camera import CameraConfig
from edge_runtime.settings.file import change_settings, read_config
from edge_runtime.settings.schema import Config
from edge_runtime.settings.section import Section
from edge_runtime.store import audit

admin, forms = page_router("admin"), router("admin", prefix="/forms")

# The doors' pages edit the first of these. A wrong path to the master key would shut everyone out.
_ELSEWHERE = {
    "policy": ("time_zone", "schedules", "holidays", "closed_days", "admit_ungrouped"),
    "storage": ("key_file",),
}
# By the setting that each stands above.
_HEADINGS = {
    "camera.width": "A USB or CSI camera",
    "camera.sees_visible": "Light",
    "door.unlock_url": "A lock on the network",
    "door.chip": "Wired to this machine",
    "access.min_face_size": "Recognition",
    "reader.usb_reader": "USB readers and keypads",
    "storage.snapshots": "Snapshots",
}
# What holds for one camera says nothing about the next that is added.
_OF_ONE_CAMERA = {"rotation", "zone", "mirrored", "certificate_sha256"}
_READ_BY_CONSOLE = ("home_assistant", "fleet")


class NewCamera(Body):
    source: str


class ShownCamera(Body):
    """As the page showed it. Cameras' numbers can change, and several can share a host."""

    source: str
    cameras: int


def config_of(caller: Caller) -> Config:
    return read_config(caller.site.folder / CONFIG)


def section_of(config: Config, name: str, camera: int = 0) -> Section:
    if name not in section_titles() or (camera and name != "camera"):
        raise NotFound("There are no such settings.")
    if name != "camera":
        return getattr(config, name)
    if not 0 <= camera < len(cameras := config.camera.each()):
        raise NotFound("There is no such camera. It may have been removed.")
    return cameras[camera]


def section_titles() -> dict[str, str]:
    names = [name for name, value in Config() if isinstance(value, Section)]
    titles = {name: title for name, title in SECTION_TITLES.items() if name in names}
    return titles | {name: name.capitalize() for name in names if name not in titles}


def section_inputs(
    caller: Caller, name: str, camera: int = 0, only: Sequence[str] = ()
) -> list[Input]:
    section = section_of(config_of(caller), name, camera)
    editable = [key for key in type(section).model_fields if key not in _ELSEWHERE.get(name, ())]
    if only:
        return inputs_of(section, caller.site.store, [key for key in editable if key in only])
    return [
        replace(each, heading=_HEADINGS.get(f"{name}.{each.name}", each.heading))
        for each in inputs_of(section, caller.site.store, editable)
    ]


@admin.get("/settings")
def first_settings_page() -> RedirectResponse:
    return RedirectResponse("/settings/camera", 303)


@admin.get("/settings/{name}")
def settings_page(name: str, caller: Calling, camera: int = 0) -> str:
    return render(
        "settings",
        caller,
        name=name,
        titles=section_titles(),
        inputs=section_inputs(caller, name, camera),
        camera=camera,
        cameras=len(config_of(caller).camera.each()),
    )


@forms.put("/settings/{name}")
def save_settings(name: str, form: Edited, caller: Calling, camera: int = 0) -> dict[str, str]:
    with caller.console.editing:
        inputs = section_inputs(caller, name, camera, only=list(map(key_of, form.was)))
        typed = form.changes(inputs)
        section = section_of(config_of(caller), name, camera)
        secrets = {key: typed.pop(key) for key in list(typed) if is_secret(key)}
        unnamed = {key: f"{name}.{key.removesuffix('_file')}" for key in secrets}
        typed |= {key: file for key, file in unnamed.items() if not getattr(section, key)}
        store_settings(caller, name, camera, values_from(section, typed), secrets)
    return apply_settings(caller, name) if typed or secrets else {"said": "Nothing has changed."}


@forms.post("/cameras")
def add_camera(body: NewCamera, caller: Calling) -> dict[str, str]:
    with caller.console.editing:
        listed = config_of(caller).camera
        _check_source(body.source.strip(), CameraConfig())
        entries = [listed.source] if isinstance(listed.source, str) else listed.source
        defaults = CameraConfig().model_dump(mode="json", include=_OF_ONE_CAMERA)
        added = {"source": body.source.strip(), **defaults}
        _write(caller, "camera", checked(listed, {"source": [*entries, added]}))
        audit.record(caller.site.database, caller.author, "camera_added", shown(body.source))
    return apply_settings(caller, "camera")


@forms.delete("/cameras/{number}")
def remove_camera(number: int, body: ShownCamera, caller: Calling) -> dict[str, str]:
    with caller.console.editing:
        config = config_of(caller)
        if isinstance(config.camera.source, str) or len(config.camera.source) == 1:
            raise NightgateError("A door needs one camera.")
        source = shown(dict(section_of(config, "camera", number))["source"])
        if source != body.source or len(config.camera.source) != body.cameras:
            raise NightgateError("The cameras have changed since you opened this page.")
        kept = [entry for each, entry in enumerate(config.camera.source) if each != number]
        _write(caller, "camera", {"source": kept})
        audit.record(caller.site.database, caller.author, "camera_removed", body.source)
    return apply_settings(caller, "camera")


def store_settings(
    caller: Caller,
    name: str,
    camera: int,
    values: Mapping[str, Any],
    secrets: Mapping[str, str] | None = None,
) -> None:
    """Writes checked values and secrets, and records who changed what."""
    if not values and not secrets:
        return
    site = caller.site
    config = config_of(caller)
    section = section_of(config, name, camera)
    if isinstance(section, CameraConfig) and values.keys() & {"source", "certificate_sha256"}:
        edited = section.model_copy(update=values)
        _check_source(edited.address, edited)
    changes = config.camera.changes_for(camera, **values) if name == "camera" else values
    saved = section_of(_write(caller, name, changes), name, camera)
    for key, secret in (secrets or {}).items():
        write_private(site.store.path(getattr(saved, key)), secret.encode())
    labels = {key: label_of(section, key) for key in [*values, *(secrets or ())]}
    old = section.model_dump(mode="json")
    before = {labels[key]: shown(old[key]) for key in values}
    after = {labels[key]: shown(value) for key, value in values.items()}
    for key in values:
        if before[labels[key]] == after[labels[key]]:  # an address changed in its hidden part
            after[labels[key]] += " (changed)"
    for key in secrets or ():
        before[labels[key]] = "not shown"
        after[labels[key]] = "a new one"
    subject = f"Camera {camera + 1}" if name == "camera" else section_titles()[name]
    audit.record(site.database, caller.author, "settings_changed", subject, before, after)


def apply_settings(caller: Caller, name: str) -> dict[str, str]:
    """Has the door take what was saved, and says how that went."""
    if name in _READ_BY_CONSOLE:
        return {"said": "Saved. It takes effect when the console is next started."}
    runner = caller.console.runner
    try:
        if not (runner and runner.start_again()):
            ask(caller.site.folder, "restart", timeout_sec=5)
    except NotRunning:
        return {"said": "Saved. The door takes it when it starts."}
    except NightgateError as error:
        cause = in_owners_words(error, caller.site.folder)
        return {"warned": f"Saved, but the door has not taken it. {cause}"}
    return {"said": "Saved. The door restarts with it."}


def _write(caller: Caller, name: str, changes: Mapping[str, Any]) -> Config:
    try:
        saved = change_settings(caller.site.folder / CONFIG, {name: changes})
    except NightgateError as error:
        if isinstance(error.__cause__, ValidationError):  # it clashes with another section
            raise NightgateError(with_titles(problem_text(error.__cause__.errors()[0]))) from None
        raise
    caller.console.site.store.config = saved
    return saved


def _check_source(address: str, camera: CameraConfig) -> None:
    try:
        live = bool(address) and not isinstance(parse_source(address, CameraConfig()), FileSource)
    except NightgateError:
        live = False
    if not live:
        examples = "rtsp://user:password@192.168.1.20/stream, or /dev/video0"
        raise FieldFault({"source": f"That is not a camera's address, such as {examples}."})
    if camera.certificate_sha256 and address.lower().startswith(("rtsp://", "http://")):
        text = (
            "This camera has a trusted certificate, so its address must begin with rtsps:// or "
            "https://. To do without, clear “Trusted certificate” in the camera's settings."
        )
        raise FieldFault({"source": text})
