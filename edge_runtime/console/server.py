"""`nightgate serve`: the console and, where they are set up, the hub and Home Assistant's link."""

import gc
import os
import signal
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
from edge_runtime.console.door_runner import DoorRunner
from edge_runtime.console.home_assistant import HomeAssistant
from edge_runtime.door.systemd import notify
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
    runner: DoorRunner,
    ready: Callable[[str, str | None], None],
) -> None:
    """Until it is stopped. Port 0 takes any that is free.

    `ready` gets the address and, for a site with no administrator yet, the link that claims it.
    """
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
        if site.store.accounts.claimed and not site.store.accounts.has_admin:
            raise NightgateError("No administrator can log in. Run: nightgate users password NAME")
        settings = uvicorn.Config(
            app := make_app(site, runner),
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
        gc.freeze()  # or each full collection would walk through every person, inside some request
        server = uvicorn.Server(settings)
        app.state.stopping = lambda: server.should_exit
        url = _address(host, listener.getsockname()[1], secure=bool(certificate))
        secret = app.state.console.claim_secret
        ready(url, secret and f"{url}/claim/{secret}")
        notify("READY=1")
        # uvicorn raises the signal again once it has stopped, which would skip the clean-up.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        server.run([listener])


def _address(host: str, port: int, secure: bool) -> str:
    if host in ("0.0.0.0", "::"):  # every interface, which is no address to open
        host = socket.gethostname()
    shown = f"[{host}]" if ":" in host else host
    return f"{'https' if secure else 'http'}://{shown}:{port}"
