"""Who may call a route. It is settled before the request's body is read."""

import hmac
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from edge_runtime.console.state import ConsoleState
from edge_runtime.site import Site
from edge_runtime.store.accounts import Role, User

COOKIE, CSRF_HEADER = "nightgate_session", "X-CSRF-Token"
MAX_JSON_BYTES, MAX_UPLOAD_BYTES = 100_000, 50_000_000
UPLOAD = {"x-max-bytes": MAX_UPLOAD_BYTES}  # as a route's `openapi_extra`


@dataclass(frozen=True)
class Caller:
    console: ConsoleState
    user: User
    token_id: str
    secret: str
    author: str

    @property
    def site(self) -> Site:
        return self.console.site.acting_for(self.author)

    @property
    def admin(self) -> bool:
        return self.user.role == "admin"

    @property
    def csrf(self) -> str:
        return hmac.new(self.secret.encode(), b"csrf", "sha256").hexdigest()


async def _caller(request: Request) -> Caller:
    return request.state.caller


Calling = Annotated[Caller, Depends(_caller)]


def router(role: Role | Literal["anyone"], **options: Any) -> APIRouter:
    """Every route is made through one of these, so none is open by an oversight."""

    class Guarded(APIRoute):
        def __init__(self, *arguments: Any, **given: Any) -> None:
            extra: dict[str, Any] = {"x-role": role, **(given.get("openapi_extra") or {})}
            extra["security"] = [] if role == "anyone" else [{"token": []}, {"session": []}]
            self._max_bytes = extra.get("x-max-bytes", MAX_JSON_BYTES)
            given["openapi_extra"] = extra
            super().__init__(*arguments, **given)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                changes = request.method not in ("GET", "HEAD")
                if changes and _from_another_site(request):
                    raise HTTPException(403, "That request came from another site.")
                if role != "anyone":
                    request.state.caller = await run_in_threadpool(_admit, request, role, changes)
                _limit(request, self._max_bytes)
                try:
                    return await handle(request)
                finally:
                    if changes and role != "anyone":
                        request.app.state.console.note_change()

            return guarded

    return APIRouter(route_class=Guarded, **options)


def _from_another_site(request: Request) -> bool:
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


def caller_of(request: Request) -> Caller | None:
    console: ConsoleState = request.app.state.console
    secret = _bearer(request)
    if secret is None:
        secret = request.cookies.get(COOKIE, "")
    if not (held := console.accounts.holder(secret)):
        return None
    user, token_id, label = held
    author = user.name if label is None else f"{user.name} (token {token_id})"
    return Caller(console, user, token_id, secret, author)


def _bearer(request: Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else None


def _admit(request: Request, role: Role, changes: bool) -> Caller:
    if not (caller := caller_of(request)):
        text = "You are not logged in. Log in, or send a token."
        raise HTTPException(401, text, {"WWW-Authenticate": "Bearer"})
    by_token = _bearer(request) is not None
    if not caller.user.may(role):
        who = "an administrator" if role == "admin" else "a guard or an administrator"
        raise HTTPException(403, f"Only {who} may do that.")
    proof = request.headers.get(CSRF_HEADER, "").encode()
    if changes and not by_token and not hmac.compare_digest(proof, caller.csrf.encode()):
        raise HTTPException(403, "This page is out of date. Load it again.")
    return caller


def _limit(request: Request, max_bytes: int) -> None:
    # The server reads no more than the stated length, so that is all there is to check.
    if "Transfer-Encoding" in request.headers:
        raise HTTPException(411, "Send a Content-Length.")
    if int(request.headers.get("Content-Length", 0)) > max_bytes:
        raise HTTPException(413, f"That is more than the limit of {max_bytes / 10**6:g} MB.")
