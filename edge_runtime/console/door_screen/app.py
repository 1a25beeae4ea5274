"""The door screen's page, and the two calls that it makes. The console mounts it at /screen."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool

from edge_runtime.base.control import asking
from edge_runtime.base.errors import NightgateError
from edge_runtime.console.door_screen.credentials import Screens
from edge_runtime.gallery.site_store import SiteStore

_ANSWER_SEC = 1.5
_MAX_PIN_BYTES = 32


def make_screen_app(store: SiteStore) -> FastAPI:
    app = FastAPI(openapi_url=None)
    screens = Screens(store.database, store.author)

    def ask_door(request: Request, command: str, **fields: Any) -> dict[str, Any]:
        if not screens.admits(request.headers.get("Authorization", "").removeprefix("Bearer ")):
            raise HTTPException(401, "This screen has no valid credential.")
        try:
            with asking(store.folder, {"command": command, **fields}, _ANSWER_SEC) as reply:
                return reply
        except NightgateError as error:
            # Whoever stands outside learns that the door is down, and not why.
            raise HTTPException(503, "The door did not take that.") from error

    @app.get("/state")
    def state(request: Request, image: bool = False) -> dict[str, Any]:
        return ask_door(request, "screen", image=image)

    @app.post("/pin")
    async def pin(request: Request) -> dict[str, Any]:
        """The body is the digits alone. No schema reads it, since an error would quote it."""
        if not 0 < int(request.headers.get("Content-Length", 0)) <= _MAX_PIN_BYTES:
            raise HTTPException(400, "Send the PIN's digits as the body.")
        digits = await request.body()
        if not digits.isdigit():
            raise HTTPException(400, "A PIN has digits alone.")
        return await run_in_threadpool(ask_door, request, "pin", pin=digits.decode())

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
