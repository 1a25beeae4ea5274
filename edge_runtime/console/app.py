"""Puts the routes together, and turns faults into replies."""

import json
import pkgutil
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge_runtime.base.control import NotRunning
from edge_runtime.base.errors import NightgateError, NotFound, StorageUnavailable, explain
from edge_runtime.console import api, pages
from edge_runtime.console.guard import COOKIE, router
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
_STATUS = {NotFound: 404, NotRunning: 409, StorageUnavailable: 503, NightgateError: 400}
_SCHEMES = {
    "token": {"type": "http", "scheme": "bearer"},
    "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
}


class Fault(BaseModel):
    error: str


def make_app(site: Site) -> FastAPI:
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(title="Nightgate", version=metadata.version("nightgate"), openapi_url=None)
    app.state.console, app.state.stopping = ConsoleState(site), lambda: False
    described = router("viewer", tags=["accounts"])

    @described.get("/openapi.json")
    def description() -> dict[str, Any]:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = _SCHEMES
        return schema

    for routes in (*_routers_in(api), described):
        app.include_router(routes, prefix="/api", responses={"4XX": {"model": Fault}})
    for routes in (pages.anyone, pages.viewer, pages.admin):
        app.include_router(routes)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (NightgateError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _reply)
    app.add_middleware(_with_headers)
    return app


def _routers_in(package: ModuleType) -> Iterator[APIRouter]:
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        members = vars(import_module(found.name)).values()
        yield from (each for each in members if isinstance(each, APIRouter))


def _reply(request: Request, error: Exception) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, text, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, text = 422, explain(error)  # type: ignore[arg-type]
    else:
        status, text = next(x for kind, x in _STATUS.items() if isinstance(error, kind)), str(error)
    if request.url.path.startswith("/api/"):
        return Response(json.dumps({"error": text}), status, headers, "application/json")
    if status == 401:
        return RedirectResponse("/login", 303)
    return HTMLResponse(pages.render("fault", None, text=text), status, headers)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        await app(scope, receive, send_with)

    return serve
