from edge_runtime.console.reports import summary


def test_no_photo_is_blamed_before_anyone_has_tried_the_door(site):
    site.people.add("Ann")
    assert summary(site.events.all(), site.people.all())[1] == {}
    site.events.append("deny", "unknown", None, {})
    assert list(summary(site.events.all(), site.people.all())[1]) == ["Ann"]
