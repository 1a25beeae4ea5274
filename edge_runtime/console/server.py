"""`nightgate serve`: the console and, where they are set up, the hub and Home Assistant's link."""

import os
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import uvicorn

from edge_runtime.base import control
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import exclusively
from edge_runtime.base.layout import RUN
from edge_runtime.console.app import make_app
from edge_runtime.console.home_assistant import HomeAssistant
from edge_runtime.fleet.broker import BROKER_FACT
from edge_runtime.fleet.hub import Hub
from edge_runtime.settings.links import LOOPBACK
from edge_runtime.site import Site

_NICENESS = 10
_MAX_CONNECTIONS = 500


def serve(
    folder: Path,
    host: str,
    port: int,
    certificate: Path | None,
    key: Path | None,
    ready: Callable[[str], None],
) -> None:
    """Until it is stopped. Port 0 takes any that is free. `ready` gets the address."""
    if host not in LOOPBACK and not certificate:
        raise NightgateError(
            f"Passwords would cross the network in the clear. To listen on {host}, "
            "give --certificate and --key."
        )
    os.nice(_NICENESS)  # a door on this machine comes first
    with ExitStack() as stack:
        site = stack.enter_context(Site(folder))
        stack.enter_context(
            exclusively(folder / RUN / "serve.lock", "A console is already running")
        )
        if not site.store.accounts.has_admin:
            known = any(user.role == "admin" for user in site.store.accounts.users())
            command = "password NAME" if known else "add NAME --role admin"
            raise NightgateError(f"No administrator can log in. Run: nightgate users {command}")
        settings = uvicorn.Config(
            app := make_app(site),
            ssl_certfile=certificate,
            ssl_keyfile=key,
            log_config=None,
            access_log=False,  # a search's address holds a name
            server_header=False,
            ws="none",
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=3,
        )
        try:
            settings.load()
        except (ssl.SSLError, FileNotFoundError) as error:
            raise NightgateError(f"{certificate} and its key are not a PEM pair.") from error
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = stack.enter_context(socket.create_server((host, port), family=family))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        if site.database.fact(BROKER_FACT):
            hub = stack.enter_context(closing(Hub(stack.enter_context(Site(folder)).store)))
            stack.enter_context(control.serving(folder, hub.answer, name=control.HUB))
        if site.config.home_assistant.broker:
            stack.enter_context(closing(HomeAssistant(stack.enter_context(Site(folder)).store)))
        server = uvicorn.Server(settings)
        app.state.stopping = lambda: server.should_exit
        shown, scheme = f"[{host}]" if ":" in host else host, "https" if certificate else "http"
        ready(f"{scheme}://{shown}:{listener.getsockname()[1]}")
        server.run([listener])
