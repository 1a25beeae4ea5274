"""The credentials of this door's screens."""

from dataclasses import asdict, dataclass

import segno
from fastapi import Request

from edge_runtime.console.api.body import Body
from edge_runtime.console.door_screen.credentials import NewScreen, Screen, Screens
from edge_runtime.console.guard import Calling, router

admin = router("admin", tags=["doors"])


class ScreenLabel(Body):
    label: str = "Door screen"


@dataclass(frozen=True)
class IssuedScreen(NewScreen):
    qr_code: str  # the link, as a data: address of an SVG picture


@admin.get("/screens")
def list_screens(caller: Calling) -> list[Screen]:
    return Screens(caller.site.database, caller.author).all()


@admin.post("/screens", status_code=201)
def add_screen(body: ScreenLabel, caller: Calling, request: Request) -> IssuedScreen:
    """Open the link on the screen's browser. It is a secret, and is shown this once."""
    screen = Screens(caller.site.database, caller.author).add(body.label, str(request.base_url))
    qr_code = segno.make_qr(screen.link).svg_data_uri(scale=5, light="white")
    return IssuedScreen(**asdict(screen), qr_code=qr_code)


@admin.delete("/screens/{screen_id}", status_code=204)
def revoke_screen(screen_id: str, caller: Calling) -> None:
    Screens(caller.site.database, caller.author).revoke(screen_id)
