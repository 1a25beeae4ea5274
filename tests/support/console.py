"""The console, served on loopback: in this process, or as the command."""

import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from edge_runtime.console.app import make_app

PASSWORD = "correct horse battery"
MARKUP = "=<img src=x onerror=alert(1)> \"&' {{7*7}} #/+"


def client(url, site=None, user=None, **options):
    headers = (
        {"Authorization": f"Bearer {site.store.accounts.issue(user, 'test')[1]}"} if user else {}
    )
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, **options)


@contextmanager
def console_thread(site):
    app = make_app(site)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    app.state.stopping = lambda: server.should_exit
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
