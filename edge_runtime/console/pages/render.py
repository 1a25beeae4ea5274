"""Renders a template inside the frame that every page shares."""

import hashlib
import time
from functools import partial
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import CONFIG
from edge_runtime.console import plots
from edge_runtime.console.door_tags import door_tags, fault_text
from edge_runtime.console.editing import values_of
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.notices import notices
from edge_runtime.console.reports import local_time
from edge_runtime.console.wording import sentence, without_commands
from edge_runtime.faces import quality
from edge_runtime.store.accounts import MIN_PASSWORD, Role

PAGE_ROWS = 100
OUTCOMES = {
    "grant": "Granted",
    "deny": "Denied",
    "unlock": "Unlocked",
    "alarm": "Alarm",
    "lockdown": "Locked down",
    "reopen": "Reopened",
}
_ROLES = {"viewer": "Viewer", "guard": "Guard", "admin": "Administrator"}
_REDRAW_SEC = 3  # hours begin and end with nothing written

forms = router("viewer", prefix="/forms")
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1] / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"sentence": sentence, "without_commands": without_commands}
_templates.globals |= {
    "outcomes": OUTCOMES,
    "roles": _ROLES,
    "min_password": MIN_PASSWORD,
    "page_rows": PAGE_ROWS,
    "now": time.time,
    "plots": plots,
    "quality": quality,
    "door_tags": door_tags,
    "fault_text": fault_text,
    "values_of": values_of,
}


def page_router(role: Role | Literal["anyone"]) -> APIRouter:
    return router(role, default_response_class=HTMLResponse)


def render(page: str, caller: Caller | None, **values: Any) -> str:
    """`caller` is None for the pages that come before logging in."""
    shared: dict[str, Any] = {"version": "", "notices": []}
    if caller:
        shared = {
            "version": version(caller)["version"],
            "every_door": caller.console.doors(),
            "notices": notices(caller),
            "local": partial(local_time, zone=caller.site.doors.zone),
        }
    return _templates.get_template(f"{page}.html").render(shared | values, page=page, caller=caller)


def render_fault(caller: Caller | None, text: str) -> str:
    try:
        return render("fault", caller, text=text)
    except NightgateError:  # the settings or the database are what failed
        template = _templates.get_template("fault.html")
        return template.render(page="fault", caller=caller, text=text, version="", notices=[])


@forms.get("/version")
def version(caller: Calling) -> dict[str, str]:
    """It changes when what a page shows may have. Open pages ask for it twice a second."""
    site = caller.site
    state = (
        site.database.execute("SELECT data_version, total_changes() FROM pragma_data_version"),
        (site.folder / CONFIG).stat().st_mtime_ns,
        [door_tags(door) for door in caller.console.doors()],
        caller.console.screen_test and caller.console.screen_test.text,
        time.time() // _REDRAW_SEC,
        caller.token_id,
    )
    return {"version": hashlib.sha256(repr(state).encode()).hexdigest()[:16]}
