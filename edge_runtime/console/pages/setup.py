"""The set-up guide: from a site with nothing in it to the first grant."""

from typing import Any

from fastapi.responses import RedirectResponse

from edge_runtime.access.screen_blind import is_screen_blind
from edge_runtime.access.screen_test import INSTRUCTIONS
from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.capture.certificate import fetch_certificate, fingerprint
from edge_runtime.capture.sources import NetworkSource, Source, parse_source
from edge_runtime.console.api import people, screens
from edge_runtime.console.api.body import Body
from edge_runtime.console.camera_checks import ScreenTestRun, find_rotation
from edge_runtime.console.door_runner import DoorRunner
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.guide import STEPS, Progress
from edge_runtime.console.pages import settings
from edge_runtime.console.pages.doors import door_shown
from edge_runtime.console.pages.logs import recent_events
from edge_runtime.console.pages.people import entry_tags
from edge_runtime.console.pages.render import page_router, render
from edge_runtime.console.wording import sentence, with_titles, without_shell
from edge_runtime.door.checks import check_network_lock
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.camera import CameraConfig
from edge_runtime.store import audit

admin, forms = page_router("admin"), router("admin", prefix="/forms")
_LOCK_KEYS = (
    "name",
    "pulse_sec",
    "unlock_url",
    "unlock_login",
    "unlock_user",
    "unlock_secret_file",
    "unlock_check_url",
    "relay_line",
)


class Start(Body):
    on_trial: bool


class Trust(Body):
    fingerprint: str = ""  # the one that the owner was shown


@admin.get("/setup")
def resume(caller: Calling) -> RedirectResponse:
    return RedirectResponse(f"/setup/{Progress(caller.site.database).next_step}", 303)


@admin.get("/setup/{step}")
def setup_page(step: str, caller: Calling, camera: int = 0) -> str:
    if step not in STEPS:
        raise NotFound("The guide has no such step.")
    runner = caller.console.runner
    later = list(STEPS)[list(STEPS).index(step) + 1 :]
    return render(
        "setup",
        caller,
        step=step,
        steps=STEPS,
        done=Progress(caller.site.database).done,
        following=f"/setup/{later[0]}" if later else "/",
        door=door_shown(caller.site.id, caller),
        started_here=bool(runner and runner.running),
        door_fault=without_shell(runner.fault, caller.site.folder) if runner else "",
        camera=camera,
        cameras=len(settings.config_of(caller).camera.each()),
        **_shown_in(step, caller, camera),
    )


def _shown_in(step: str, caller: Caller, camera: int) -> dict[str, Any]:
    if step == "camera":
        address = settings.section_inputs(caller, "camera", camera, ["source"])
        return {
            "address": address,
            "can_pin": address[0].value.startswith(("rtsps://", "https://")),
            "mounting": settings.section_inputs(
                caller, "camera", camera, ["rotation", "zone", "mirrored"]
            ),
        }
    if step == "screen-test":
        run = caller.console.screen_test
        return {
            "instructions": INSTRUCTIONS,
            "run": run if run and run.number == camera else None,
            "blind": is_screen_blind(caller.site.database, _source(caller, camera)),
        }
    if step == "person":
        listing = people.list_people(caller, limit=5)
        return {"listing": listing, "tags": entry_tags(listing.people, caller)}
    if step == "lock":
        inputs = settings.section_inputs(caller, "door", only=_LOCK_KEYS)
        return {
            "lock": inputs,
            "has_network_lock": bool(settings.config_of(caller).door.unlock_url),
        }
    if step == "door-screen":
        return {"screens": screens.list_screens(caller)}
    if step == "start":
        events = recent_events(caller, door=caller.site.id)
        grants = recent_events(caller, door=caller.site.id, decision="grant")
        real = [
            grant
            for grant in grants
            if not getattr(grant, "shadow", False) and not getattr(grant, "replay", False)
        ]
        config = settings.config_of(caller)
        has_lock = config.door.has_lock or bool(config.osdp.device)
        return {"events": events, "grant": real[0] if real else None, "has_lock": has_lock}
    return {}


@forms.post("/setup/{step}", status_code=204)
def complete_step(step: str, caller: Calling) -> None:
    if step not in STEPS:
        raise NotFound("The guide has no such step.")
    Progress(caller.site.database).complete(step)


@forms.post("/door/process", status_code=204)
def start_door(body: Start, caller: Calling) -> None:
    _runner(caller).start(body.on_trial)
    _record(caller, "door_started", "on trial" if body.on_trial else "until the console stops")


@forms.post("/door/service", status_code=204)
def start_door_for_good(caller: Calling) -> None:
    _runner(caller).start_for_good()
    _record(caller, "door_started", "as a service")


@forms.post("/door/restart")
def restart_door(caller: Calling) -> dict[str, str]:
    return settings.apply_settings(caller, "door")


@forms.post("/door/lock-check")
def check_lock(caller: Calling) -> dict[str, str]:
    with SiteStore(caller.site.folder) as store:  # with the settings as they are now
        return {"said": sentence(with_titles(f"The lock at {check_network_lock(store)}"))}


@forms.post("/cameras/{number}/rotation")
def set_rotation(number: int, caller: Calling) -> dict[str, str]:
    source = _source(caller, number)
    rotation = find_rotation(caller.console, number, source)
    if rotation == source.camera.rotation:
        return {"said": "The picture is upright already."}
    settings.store_settings(caller, "camera", number, {"rotation": rotation})
    return settings.apply_settings(caller, "camera") | {"said": "The picture is turned upright."}


@forms.post("/cameras/{number}/certificate")
def pin_certificate(number: int, body: Trust, caller: Calling) -> dict[str, Any]:
    """Asks first, so that only a certificate whose fingerprint the owner saw is trusted."""
    source = _source(caller, number)
    if not isinstance(source, NetworkSource):
        raise NightgateError("Only a camera on the network has a certificate.")
    offered = fingerprint(fetch_certificate(source.url))
    if not body.fingerprint:
        question = (
            f"The camera's certificate has this SHA-256 fingerprint:\n\n"
            f"{bytes.fromhex(offered).hex(':').upper()}\n\n"
            "Is it the same as the one in the camera's own settings?"
        )
        return {"ask": question, "agreed": Trust(fingerprint=offered)}
    if offered != body.fingerprint:
        raise NightgateError("The camera now shows another certificate, so nothing was trusted.")
    settings.store_settings(caller, "camera", number, {"certificate_sha256": offered})
    return settings.apply_settings(caller, "camera")


@forms.post("/cameras/{number}/screen-test", status_code=204)
def start_screen_test(number: int, caller: Calling) -> None:
    console = caller.console
    with console.editing:
        if console.screen_test and console.screen_test.running:
            raise NightgateError("A screen test is under way.")
        console.screen_test = ScreenTestRun(console, number, _source(caller, number), caller.author)


def _source(caller: Caller, number: int) -> Source:
    camera = settings.section_of(settings.config_of(caller), "camera", number)
    assert isinstance(camera, CameraConfig)
    return parse_source(camera.address, camera)


def _runner(caller: Caller) -> DoorRunner:
    if not caller.console.runner:
        raise NightgateError("This console cannot start the door.")
    return caller.console.runner


def _record(caller: Caller, kind: str, subject: str) -> None:
    audit.record(caller.site.database, caller.author, kind, subject)
