import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_runtime.access.cards import Card, card_bits, packed, read_card, unpacked
from edge_runtime.gallery.profile import Profile
from edge_runtime.settings.links import OsdpConfig

WIDTHS = {"26": (8, 16), "34": (16, 16), "35": (12, 20), "37": (16, 19), "37-no-facility": (0, 35)}


def bits_of(card_format, facility, number):
    profile = Profile(facility_code=facility, card_number=number)
    return card_bits(profile, OsdpConfig(card_format=card_format))


@pytest.mark.parametrize(
    ("card_format", "facility", "card", "bits"),
    [
        ("26", 1, 2, "1" + "00000001" + "0000000000000010" + "0"),
        ("26", 255, 65535, "0" + "1" * 24 + "1"),
        ("34", 3, 7, "0" + "0" * 14 + "11" + "0" * 13 + "111" + "0"),
        ("35", 0, 0, "00" + "0" * 32 + "1"),
        ("37", 0, 1 << 17, "1" + "0" * 17 + "1" + "0" * 17 + "0"),  # the bit that both cover
        ("37-no-facility", 9, 1, "0" + "0" * 34 + "1" + "0"),
        ("raw", None, 5, "0" * 29 + "101"),
        ("26", 256, 1, None),
        ("26", 1, 65536, None),
        ("34", None, 1, None),
        ("35", 4096, 1, None),
        ("37", 1, 1 << 19, None),
    ],
)
def test_cards_by_hand(card_format, facility, card, bits):
    assert bits_of(card_format, facility, card) == bits


@given(st.integers(0, 2**12 - 1), st.integers(0, 2**20 - 1))
def test_35_bits_meet_the_formats_three_parity_masks(facility, number):
    card = int(bits_of("35", facility, number), 2)
    masks = 0x3B6DB6DB6, 0x36DB6DB6D, 0x7FFFFFFFF
    assert [(card & mask).bit_count() % 2 for mask in masks] == [0, 1, 1]
    assert (card >> 21 & 0xFFF, card >> 1 & 0xFFFFF) == (facility, number)


@pytest.mark.parametrize("card_format", WIDTHS)
def test_a_card_reads_back_and_no_damaged_one_reads_at_all(card_format):
    facility_bits, number_bits = WIDTHS[card_format]
    card = Card(2**facility_bits // 3 or None, 2**number_bits // 5)
    bits = unpacked(packed(bits_of(card_format, *card)), int(card_format[:2]))
    assert read_card(bits, card_format) == card
    flipped = [bits[:n] + "10"[int(bits[n])] + bits[n + 1 :] for n in range(len(bits))]
    for damaged in [*flipped, bits[:-1], bits + "0", ""]:
        assert read_card(damaged, card_format) is None
