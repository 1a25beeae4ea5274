import pytest
from pydantic import ValidationError

from edge_runtime.base.errors import explain
from edge_runtime.settings.camera import CameraConfig


def test_a_text_and_a_list_of_texts_share_the_sections_settings():
    assert [x.address for x in CameraConfig(source="a", sees_visible=True).each()] == ["a"]
    both = CameraConfig(source=["a", "b"], sees_visible=True).each()
    assert [(x.address, x.sees_visible) for x in both] == [("a", True), ("b", True)]


def test_a_table_overrides_the_section_for_its_camera_alone():
    config = CameraConfig(source=["a", {"source": "b", "rotation": 0}], rotation=90, fps=15)
    assert [(x.rotation, x.fps) for x in config.each()] == [(90, 15), (0, 15)]
    assert (config.for_source("b").rotation, config.for_source("c").rotation) == (0, 90)
    assert config.for_source("c").address == "c"


def test_a_change_reaches_one_camera():
    config = CameraConfig(source=["a", "b"])
    changed = CameraConfig(**config.changes_for(1, zone=[0.5, 0, 1, 1]))
    assert [x.in_zone(0.2, 0.5) for x in changed.each()] == [True, False]
    assert CameraConfig().changes_for(0, rotation=90) == {"rotation": 90}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"rotation": 45}, "rotation"),
        ({"zone": [0.6, 0, 0.4, 1]}, "zone"),
        ({"zone": [0, 0, 640, 480]}, "zone"),
        ({"certificate_sha256": "ab:cd"}, "certificate_sha256"),
        ({"source": ["a", {"source": "b", "rotaton": 90}]}, "source.1: rotaton"),
        ({"source": [{"rotation": 90}]}, "source.0"),
    ],
)
def test_a_wrong_setting_is_named(settings, named):
    with pytest.raises(ValidationError) as raised:
        CameraConfig(**settings)
    assert named in explain(raised.value)
