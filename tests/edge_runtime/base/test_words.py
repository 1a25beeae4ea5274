import pytest

from edge_runtime.base.words import counted
from edge_runtime.install.doctor import _site


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((0, "event"), "0 events"),
        ((1, "event"), "1 event"),
        ((1, "person", "people"), "1 person"),
        ((1200, "person", "people"), "1,200 people"),
    ],
)
def test_a_noun_agrees_with_its_number(arguments, text):
    assert counted(*arguments) == text


def test_doctor_counts_one_of_each(enrolled):
    enrolled.events.append("deny", "unknown", None, {})
    enrolled.index.refresh()
    assert "; 1 template; 1 event, unaltered" in _site(enrolled)
