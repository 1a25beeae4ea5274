"""Cards, and the bits that readers and panels exchange for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from edge_runtime.gallery.profile import Profile
from edge_runtime.settings.links import OsdpConfig


class Card(NamedTuple):
    facility_code: int | None  # None in a format that has only a number
    card_number: int


@dataclass(frozen=True)
class _Parity:
    """One check bit. Positions count from 0, at the first bit sent."""

    position: int
    odd: bool
    covered: tuple[int, ...]


@dataclass(frozen=True)
class _Layout:
    facility_bits: int
    number_bits: int
    leading_parities: int  # one more follows the number
    parities: tuple[_Parity, ...]  # in the order in which they are worked out


def _even(position: int, covered: Iterable[int]) -> _Parity:
    return _Parity(position, odd=False, covered=tuple(covered))


def _odd(position: int, covered: Iterable[int]) -> _Parity:
    return _Parity(position, odd=True, covered=tuple(covered))


_PARITIES_37 = _even(0, range(1, 19)), _odd(36, range(18, 36))  # both cover bit 18
# Each of the first two covers two bits in every three. The last covers the whole card.
_PARITIES_35 = (
    _even(1, (bit for bit in range(2, 34) if bit % 3 != 1)),
    _odd(34, (bit for bit in range(1, 33) if bit % 3 != 0)),
    _odd(0, range(1, 35)),
)
# HID's names for them: H10301, H10306, Corporate 1000, H10304 and H10302.
_LAYOUTS = {
    "26": _Layout(8, 16, 1, (_even(0, range(1, 13)), _odd(25, range(13, 25)))),
    "34": _Layout(16, 16, 1, (_even(0, range(1, 17)), _odd(33, range(17, 33)))),
    "35": _Layout(12, 20, 2, _PARITIES_35),
    "37": _Layout(16, 19, 1, _PARITIES_37),
    "37-no-facility": _Layout(0, 35, 1, _PARITIES_37),
}
_MAX_RAW_BITS = 128


def card_bits(profile: Profile, config: OsdpConfig) -> str | None:
    """Most significant first. None if it does not fit: a cut number would be someone else's."""
    if profile.card_number is None:
        return None
    if config.card_format == "raw":
        return _field(profile.card_number, config.raw_bits)
    return _encode(Card(profile.facility_code, profile.card_number), _LAYOUTS[config.card_format])


def read_card(bits: str, card_format: str) -> Card | None:
    """None unless the length and every check bit are those of the format."""
    if card_format == "raw":
        return Card(None, int(bits, 2)) if 0 < len(bits) <= _MAX_RAW_BITS else None
    layout = _LAYOUTS[card_format]
    fields = bits[layout.leading_parities : -1]
    if len(fields) != layout.facility_bits + layout.number_bits:
        return None
    facility = fields[: layout.facility_bits]
    card = Card(int(facility, 2) if facility else None, int(fields[layout.facility_bits :], 2))
    return card if _encode(card, layout) == bits else None


def packed(bits: str) -> bytes:
    """Left-justified, as OSDP sends them."""
    length = (len(bits) + 7) // 8
    return int(bits.ljust(8 * length, "0"), 2).to_bytes(length, "big")


def unpacked(data: bytes, bit_count: int) -> str:
    return "".join(f"{byte:08b}" for byte in data)[:bit_count]


def _encode(card: Card, layout: _Layout) -> str | None:
    facility = _field(card.facility_code, layout.facility_bits) if layout.facility_bits else ""
    number = _field(card.card_number, layout.number_bits)
    if facility is None or number is None:
        return None
    bits = list("0" * layout.leading_parities + facility + number + "0")
    for parity in layout.parities:
        ones = sum(bits[position] == "1" for position in parity.covered)
        bits[parity.position] = str((ones + parity.odd) % 2)
    return "".join(bits)


def _field(number: int | None, width: int) -> str | None:
    if number is None or number >= 2**width:
        return None
    return f"{number:0{width}b}"
