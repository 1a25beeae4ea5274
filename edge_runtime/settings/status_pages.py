"""The pages of network relays that are known only to read the relay's state.

Health and `doctor` fetch such a page with nobody at the door. Any other address might unlock: it
may be the command in another spelling, or belong to a simple relay that opens on every request.
"""

import re
from urllib.parse import unquote, urlsplit

_ESPHOME_ENTITY = r"/(button|switch|lock)/[^/?]+"

# For each make, the form of its commands and then the form of its status page.
_MAKES = {
    "Shelly": (r"/rpc\b.*", r"/rpc/\w+\.GetStatus(\?id=\d+)?"),
    "first-generation Shelly": (r"/relay/\d+\?.+", r"/relay/\d+"),
    "Tasmota": (r"/cm\?.*cmnd=.+", r"/cm\?(user=[^&]*&password=[^&]*&)?cmnd=(?i:power)\d*"),
    "ESPHome": (rf"{_ESPHOME_ENTITY}/\w+", _ESPHOME_ENTITY),
    "Home Assistant": (r"/api/services/.+", r"/api/states/\w+\.\w+"),
}


def is_status_page(check_url: str, unlock_url: str) -> bool:
    """Whether `check_url` is the status page of the make whose command `unlock_url` is."""
    return any(
        re.fullmatch(command, _target(unlock_url)) and re.fullmatch(page, _target(check_url))
        for command, page in _MAKES.values()
    )


def _target(url: str) -> str:
    parts = urlsplit(url)
    return unquote(f"{parts.path}?{parts.query}" if parts.query else parts.path)
