"""A person's page says when their consent to learning does not count yet."""

from datetime import timedelta


def test_only_a_consent_of_a_later_day_is_said_to_wait(site, admin):
    al = site.people.add("Al")
    for days, waits in ((2, True), (0, False), (-1, False)):
        day = site.store.today() + timedelta(days)
        site.people.update(al, {"learning_consent_date": day.isoformat()})
        page = admin.get(admin.base_url.join(f"/people/{al}")).text
        assert "Consent to learning" in page
        assert (f"learns nothing of them before {day}" in page) == waits
