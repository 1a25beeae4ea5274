"""A person's card, as the bits that a panel expects."""

from edge_runtime.gallery.profile import Profile
from edge_runtime.settings.links import OsdpConfig

_FACILITY_BITS, _CARD_BITS = {"26": 8, "34": 16}, 16


def card_bits(profile: Profile, config: OsdpConfig) -> str | None:
    """Most significant first. None if it does not fit: a cut number would be someone else's."""
    facility, card = profile.facility_code, profile.card_number
    if config.card_format == "raw":
        return _field(card, config.raw_bits)
    first, second = _field(facility, _FACILITY_BITS[config.card_format]), _field(card, _CARD_BITS)
    if first is None or second is None:
        return None
    bits, half = first + second, len(first + second) // 2
    even, odd = bits[:half].count("1") % 2, 1 - bits[half:].count("1") % 2
    return f"{even}{bits}{odd}"


def packed(bits: str) -> bytes:
    """Left-justified, as OSDP sends them."""
    length = -(-len(bits) // 8)
    return int(bits.ljust(8 * length, "0"), 2).to_bytes(length, "big")


def _field(number: int | None, width: int) -> str | None:
    return None if number is None or number >> width else f"{number:0{width}b}"
