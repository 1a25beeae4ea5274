"""Gives a person the next card that is held to the running door's reader."""

import time

from edge_runtime.base.control import ask
from edge_runtime.base.errors import NightgateError
from edge_runtime.gallery.site_store import SiteStore

_POLL_SEC = 0.1


def enrol_presented_card(store: SiteStore, person_id: str, wait_sec: float) -> None:
    """A card that was read before this call is someone else's, and is never taken."""
    name = store.people.require(person_id).name
    count = ask(store.folder, "last_card")["count"]
    deadline = time.monotonic() + wait_sec
    while (reply := ask(store.folder, "last_card"))["count"] == count:
        if time.monotonic() > deadline:
            raise NightgateError(f"No card was presented within {wait_sec:g} s.")
        time.sleep(_POLL_SEC)
    if reply["count"] != count + 1 or not reply["card"]:
        raise NightgateError(f"It is unclear which card is {name}'s. Present it again, alone.")
    card = {key: reply["card"][key] for key in ("facility_code", "card_number")}
    store.people.update(person_id, card)
