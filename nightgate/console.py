"""Commands for the console and its users."""

import sys
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report, secret

users = typer.Typer(help="List, add or remove the console's users, and their API tokens.")
PasswordFile = Annotated[
    Path | None, typer.Option(help="Read the password from here, not a prompt.")
]


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs TLS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8480,
    certificate: Annotated[Path | None, typer.Option(help="For TLS, as PEM.")] = None,
    key: Annotated[Path | None, typer.Option(help="If it is not in that file.")] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Serve the console and the API, and keep any other doors in step."""
    if key and not certificate:
        raise typer.BadParameter("--key goes with --certificate.")
    from edge_runtime.console.door_runner import DoorRunner
    from edge_runtime.console.server import serve as run
    from edge_runtime.install.service import DOOR, install_services

    def ready(url: str, claim_url: str | None) -> None:
        report(as_json, {"url": url, "claim_url": claim_url}, f"The console is at {url}")
        if claim_url and not as_json:
            print("To become its administrator, open this link. It works once.")
            print(claim_url, flush=True)

    door_command = [sys.executable, "-m", "nightgate", "run", "--site", str(site)]
    runner = DoorRunner(site, door_command, lambda: install_services(site, [DOOR]))
    with suppress(KeyboardInterrupt), closing(runner):
        run(site, host, port, certificate, key, runner, ready)


@users.command("list")
def list_users(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List the users, and their tokens' ids."""
    from edge_runtime import Site

    with Site(site) as opened:
        accounts = opened.store.accounts
        for user in accounts.users():
            tokens = {each.id: each.label for each in accounts.tokens() if each.user == user.name}
            text = "".join(f"  token {key} ({label})" for key, label in tokens.items())
            report(as_json, asdict(user) | {"tokens": tokens}, f"{user.role:7}{user.name}{text}")


listing_by_default(users, list_users)


@users.command()
def add(
    name: str,
    role: Literal["viewer", "guard", "admin"] = "viewer",
    password_file: PasswordFile = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Add a user. A viewer only watches. A guard can also unlock and lock down."""
    from edge_runtime import Site

    with Site(site) as opened:
        user = opened.store.accounts.add(name, role, secret("Password", password_file))
    report(as_json, asdict(user), f"Added {user.name}, as {role}.")


@users.command()
def password(
    name: str,
    password_file: PasswordFile = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Set a user's password, and end their sessions."""
    from edge_runtime import Site

    with Site(site) as opened:
        opened.store.accounts.set_password(name, secret("Password", password_file))
    report(as_json, {"name": name}, f"Set the password of {name}.")


@users.command("role")
def set_role(
    name: str,
    role: Literal["viewer", "guard", "admin"],
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Change a user's role."""
    from edge_runtime import Site

    with Site(site) as opened:
        user = opened.store.accounts.set_role(name, role)
    report(as_json, asdict(user), f"The role of {user.name} is now {role}.")


@users.command()
def remove(name: str, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Remove a user and their tokens."""
    from edge_runtime import Site

    with Site(site) as opened:
        opened.store.accounts.remove(name)
    report(as_json, {"name": name}, f"Removed {name}.")


@users.command()
def token(
    name: str,
    label: Annotated[str, typer.Option(help="What it is for.")] = "API",
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Print a new API token, with that user's role."""
    from edge_runtime import Site

    with Site(site) as opened:
        token_id, issued = opened.store.accounts.issue(name, label)
    report(as_json, {"id": token_id, "token": issued}, issued)
    note(f"It is not shown again. To end it: nightgate users revoke {token_id}")


@users.command()
def revoke(token_id: str, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Revoke an API token."""
    from edge_runtime import Site

    with Site(site) as opened:
        opened.store.accounts.revoke(token_id)
    report(as_json, {"id": token_id}, f"Revoked {token_id}.")
