"""Puts the routes together, and turns faults into replies."""

import json
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_runtime.base.errors import NightgateError
from edge_runtime.console import api, pages
from edge_runtime.console.door_runner import DoorRunner
from edge_runtime.console.door_screen.app import make_screen_app
from edge_runtime.console.faults import Fault, fault_of, status_of
from edge_runtime.console.guard import COOKIE, caller_of, router
from edge_runtime.console.pages.render import render_fault
from edge_runtime.console.state import ConsoleState
from edge_runtime.site import Site

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        b"frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
_SCHEMES = {
    "token": {"type": "http", "scheme": "bearer"},
    "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
}


def make_app(site: Site, runner: DoorRunner | None = None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(title="Nightgate", version=metadata.version("nightgate"), openapi_url=None)
    app.state.console = ConsoleState(site, runner)
    app.state.stopping = lambda: False
    described = router("viewer", tags=["accounts"])

    @described.get("/openapi.json")
    def description() -> dict[str, Any]:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = _SCHEMES
        return schema

    for routes in (*routers_in(api), described):
        app.include_router(routes, prefix="/api", responses={"4XX": {"model": Fault}})
    for routes in routers_in(pages):
        app.include_router(routes, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.mount("/screen", make_screen_app(site.store))
    for kind in (NightgateError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _reply)
    app.add_middleware(_with_headers)
    return app


def routers_in(package: ModuleType) -> Iterator[APIRouter]:
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        members = vars(import_module(found.name)).values()
        yield from (each for each in members if isinstance(each, APIRouter))


def _reply(request: Request, error: Exception) -> Response:
    status = status_of(error)
    fault = fault_of(error, request.app.state.console.site.folder)
    headers = error.headers if isinstance(error, HTTPException) else None
    if request.url.path.startswith(("/api/", "/forms/")):
        body = json.dumps(fault.model_dump(exclude_defaults=True))
        return Response(body, status, headers, "application/json")
    if status == 401:
        wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return RedirectResponse("/login" if wanted == "/" else f"/login?then={quote(wanted)}", 303)
    caller = None
    with suppress(NightgateError):  # the fault can be that the accounts cannot be read
        caller = caller_of(request)
    return HTMLResponse(render_fault(caller, fault.error), status, headers)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        await app(scope, receive, send_with)

    return serve
