"""Logging in, users, tokens and the audit log."""

import math
from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from edge_runtime.console.api.body import Body
from edge_runtime.console.guard import COOKIE, Calling, router
from edge_runtime.console.state import ConsoleState
from edge_runtime.store import audit
from edge_runtime.store.accounts import SESSION_SEC, Role, Token, User, user_key

anyone = router("anyone", tags=["accounts"])
viewer, admin = router("viewer", tags=["accounts"]), router("admin", tags=["accounts"])


class Login(Body):
    name: str
    password: str


class NewUser(Login):
    role: Role = "viewer"


class Password(Body):
    password: str


class OwnPassword(Password):
    current: str


class NewToken(Body):
    user: str
    label: str = Field(min_length=1, max_length=100)


@dataclass(frozen=True)
class Secret:
    id: str
    token: str


@dataclass(frozen=True)
class Audited(audit.Action):
    person: str | None


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


@anyone.post("/session", status_code=204)
def log_in(login: Login, request: Request, response: Response) -> None:
    """For browsers. Programs send `Authorization: Bearer TOKEN` instead."""
    console: ConsoleState = request.app.state.console
    console.logins.check(_address(request), login.name, login.password)
    _, secret = console.site.acting_for(user_key(login.name)).store.accounts.issue(login.name, None)
    secure = request.url.scheme == "https"
    response.set_cookie(
        COOKIE, secret, SESSION_SEC, secure=secure, httponly=True, samesite="strict"
    )


@viewer.delete("/session", status_code=204)
def log_out(caller: Calling, response: Response) -> None:
    """Revokes the session or token that makes this call."""
    caller.site.store.accounts.revoke(caller.token_id)
    response.delete_cookie(COOKIE)


@viewer.put("/session/password", status_code=204)
def change_own_password(body: OwnPassword, caller: Calling, request: Request) -> None:
    caller.console.logins.check(_address(request), caller.user.name, body.current)
    caller.site.store.accounts.set_password(caller.user.name, body.password)


@admin.get("/users")
def list_users(caller: Calling) -> list[User]:
    return caller.console.accounts.users()


@admin.post("/users", status_code=201)
def add_user(body: NewUser, caller: Calling) -> User:
    return caller.site.store.accounts.add(body.name, body.role, body.password)


@admin.put("/users/{name}/password", status_code=204)
def set_password(name: str, body: Password, caller: Calling) -> None:
    caller.site.store.accounts.set_password(name, body.password)


@admin.delete("/users/{name}", status_code=204)
def remove_user(name: str, caller: Calling) -> None:
    caller.site.store.accounts.remove(name)


@admin.get("/tokens")
def list_tokens(caller: Calling) -> list[Token]:
    return caller.console.accounts.tokens()


@admin.post("/tokens", status_code=201)
def issue_token(body: NewToken, caller: Calling) -> Secret:
    """It has its user's role, and is shown this once."""
    return Secret(*caller.site.store.accounts.issue(body.user, body.label))


@admin.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, caller: Calling) -> None:
    caller.site.store.accounts.revoke(token_id)


@admin.get("/audit")
def audit_log(
    caller: Calling, before: float | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> list[Audited]:
    """Newest first. `before` is Unix time."""
    site, entries = caller.site, []
    for action in audit.actions(site.database, limit, math.inf if before is None else before):
        person = site.people.get(action.person_id or "")
        entries.append(Audited(**asdict(action), person=person.name if person else None))
    return entries
