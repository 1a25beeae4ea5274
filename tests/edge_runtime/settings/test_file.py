import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.settings.file import read_config, render_config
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
