from nightgate.door_text import health_text


def test_health_is_given_in_an_owners_words():
    health = {
        "state": "no_reader",
        "text": "No reader is set.",
        "faults": ["no_reader", "clock"],
        "frames": 0,
        "lockdown": False,
        "door_open": None,
        "settings_pending": ["door"],
    }
    assert health_text(health).splitlines() == [
        "state no_reader, faults no_reader and clock, frames 0, lockdown no",
        "[door] in site.toml has changed, and is not yet in force.",
    ]
