"""Claiming a site, logging in, users and tokens."""

import hmac
from dataclasses import dataclass

from fastapi import HTTPException, Request, Response
from pydantic import Field

from edge_runtime.console.api.body import Body
from edge_runtime.console.faults import FieldFault
from edge_runtime.console.guard import COOKIE, Calling, router
from edge_runtime.console.guide import Progress
from edge_runtime.console.state import ConsoleState
from edge_runtime.store.accounts import SESSION_SEC, Role, Token, User, user_key

anyone = router("anyone", tags=["accounts"])
viewer, admin = router("viewer", tags=["accounts"]), router("admin", tags=["accounts"])


class Login(Body):
    name: str
    password: str


class NewUser(Login):
    role: Role = "viewer"


class Claim(Login):
    secret: str = Field(description="From the link that `nightgate serve` prints.")


class NewRole(Body):
    role: Role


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


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


@anyone.post("/session", status_code=204)
def log_in(login: Login, request: Request, response: Response) -> None:
    """For browsers. Programs send `Authorization: Bearer TOKEN` instead."""
    console: ConsoleState = request.app.state.console
    console.logins.check(_address(request), login.name, login.password)
    _start_session(login.name, request, response)


@anyone.post("/claim", status_code=204)
def claim(body: Claim, request: Request, response: Response) -> None:
    """Makes a new site's first administrator, and logs them in. It works once."""
    console: ConsoleState = request.app.state.console
    with console.editing:
        check_claim(console, body.secret)
        accounts = console.site.acting_for(user_key(body.name)).store.accounts
        accounts.add(body.name, "admin", body.password)
        console.claim_secret = None
        Progress(console.site.database).complete("administrator")
    _start_session(body.name, request, response)


def check_claim(console: ConsoleState, secret: str) -> None:
    if not console.claim_secret or console.accounts.claimed:
        raise HTTPException(403, "This site has an administrator already. Log in.")
    if not hmac.compare_digest(secret.encode(errors="replace"), console.claim_secret.encode()):
        raise HTTPException(403, "That link is not the one that the console printed at its start.")


def _start_session(name: str, request: Request, response: Response) -> None:
    console: ConsoleState = request.app.state.console
    _, secret = console.site.acting_for(user_key(name)).store.accounts.issue(name, None)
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
    try:
        caller.console.logins.check(_address(request), caller.user.name, body.current)
    except HTTPException as error:
        if error.status_code != 401:
            raise
        raise FieldFault({"current": "That is not your current password."}) from error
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
    caller.console.logins.forgive(name)


@admin.put("/users/{name}/role")
def set_role(name: str, body: NewRole, caller: Calling) -> User:
    return caller.site.store.accounts.set_role(name, body.role)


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
