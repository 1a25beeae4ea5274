"""The pages for claiming a site, logging in, and its users."""

import re

from fastapi import Request

from edge_runtime.console.api.accounts import check_claim
from edge_runtime.console.guard import Calling
from edge_runtime.console.pages.render import page_router, render

anyone, viewer = page_router("anyone"), page_router("viewer")
_OWN_PAGE = re.compile(r"/[a-z][!-~]*")


@anyone.get("/login")
def login_page(request: Request, then: str = "/") -> str:
    """`then` is the page that was asked for, and counts only if it is one of the console's."""
    claimed = request.app.state.console.accounts.claimed
    return render("login", None, claimed=claimed, then=then if _OWN_PAGE.fullmatch(then) else "/")


@anyone.get("/claim/{secret}")
def claim_page(secret: str, request: Request) -> str:
    check_claim(request.app.state.console, secret)
    return render("claim", None, secret=secret)


@viewer.get("/users")
def users_page(caller: Calling) -> str:
    accounts = caller.console.accounts
    users = accounts.users() if caller.admin else []
    return render("users", caller, users=users, tokens=accounts.tokens() if caller.admin else [])
