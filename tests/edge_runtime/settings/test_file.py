import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.settings.file import change_settings, read_config, render_config
from edge_runtime.settings.schema import Config


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_first_file_reads_back_as_the_defaults(tmp_path, mark, newline):
    (tmp_path / "c").write_bytes((mark + render_config(Config()).replace("\n", newline)).encode())
    assert read_config(tmp_path / "c") == Config()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"[camera]\nsorce = 'x'", "camera.sorce: unknown key. Did you mean camera.source?"),
        (b"fpir = 0.001", "Did you mean access.fpir?"),
        (b"[access]\nfpir = 0.5", "access.fpir"),
        (b"[access]\nfpir = nan", "access.fpir"),
        (b"[access]\nliveness = []", "access.liveness"),
        (b"[camera]\nsource = rtsp://a", "line 2"),
        (b"format = 99", "Upgrade"),
        ("format = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "c").write_bytes(text)
    with pytest.raises(NightgateError) as raised:
        read_config(tmp_path / "c")
    assert cause in str(raised.value)


def test_a_site_that_cannot_be_finished_leaves_nothing(bundle_folder, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "file"))
    with pytest.raises(OSError):
        Site.create(tmp_path / "site", bundle=bundle_folder)
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize("name", ["Hall", 'a "b" \\ \x7f\x1b\n[door]', "入口"])
def test_a_change_keeps_comments_and_text_stays_text(tmp_path, name):
    path = tmp_path / "site.toml"
    path.write_text("# mine\n[door]\nname = 'x'  # by the stairs\n[storage]\nkeep_days = 3\n")
    changes = {"door": {"name": name}, "storage": {"keep_days": None}, "access": {"fpir": 0.0001}}
    assert change_settings(path, changes) == (config := read_config(path))
    assert (config.door.name, config.storage.keep_days, config.access.fpir) == (name, 0, 0.0001)
    assert "# mine" in path.read_text() and "# by the stairs" in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_wrong_change_names_its_field_and_writes_nothing(tmp_path):
    (path := tmp_path / "site.toml").write_text("# mine\n")
    with pytest.raises(NightgateError) as raised:
        change_settings(path, {"door": {"name": "Hall"}, "access": {"fpir": 0.5}})
    assert (raised.value.field, path.read_text()) == ("access.fpir", "# mine\n")
