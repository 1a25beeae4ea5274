import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from edge_runtime import NightgateError
from edge_runtime.gallery.erasure import not_erased
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.settings.file import change_settings
from tests.support.storage import on_disk


@pytest.mark.parametrize("retry", [SiteStore.tend, lambda store: SiteStore(store.folder).close()])
def test_a_wipe_that_a_reader_prevents_is_owed_until_it_is_done(site, retry):
    ann = site.people.add("Ann")
    [(key,)] = site.database.execute("SELECT sealed_key FROM people")
    with closing(sqlite3.connect(site.database.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM people").fetchall()
        site.people.delete(ann)
        retry(site.store)
        assert site.people.all() == [] and key in on_disk(site.folder)
        assert any("journal" in line for line in not_erased(site.store))
        reader.execute("COMMIT")
        retry(site.store)
        assert key not in on_disk(site.folder)
        assert not any("journal" in line for line in not_erased(site.store))


def test_a_store_knows_when_its_folder_was_renamed_or_replaced(site, new_site, tmp_path):
    assert not site.store.moved()
    site.folder.rename(tmp_path / "renamed")
    assert site.store.moved()
    replacement = new_site("site")
    assert site.store.moved() and not replacement.store.moved()


@pytest.mark.parametrize("typo", ["[camera\n", "[door]\nnmae = 'x'\n", "# caf\xe9\n"])
def test_a_revocation_opens_despite_a_typo_and_warns(site, tmp_path, caplog, typo):
    ann = site.people.add("Ann")
    (key_file := tmp_path / "elsewhere.key").write_bytes(site.store.key.secret)
    key_file.chmod(0o600)
    change_settings(site.folder / "site.toml", {"storage": {"key_file": str(key_file)}})
    with (site.folder / "site.toml").open("ab") as file:
        file.write(typo.encode("cp1252"))
    with pytest.raises(NightgateError, match=r"site\.toml"):
        SiteStore(site.folder)
    with SiteStore.for_revocation(site.folder) as store:
        assert store.key_file == key_file
        store.people.set_enabled(ann, False)
    assert "site.toml" in caplog.text and not site.people.find("Ann").enabled


_ON_A_BAD_DISK = """
import json, os, shutil, subprocess, sys, time
from pathlib import Path
from edge_runtime import NightgateError
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install.backup import back_up
from edge_runtime.store import hold

source, disk, fault, ended = Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", disk], check=True)
for name in ("site.toml", "site.db"):
    shutil.copy(source / name, disk)
if os.fork() == 0:
    store = SiteStore(disk)
    store.people.add("Ann")
    if ended == "closed":
        store.close()
    os._exit(0)
os.wait()
(disk / "site.db-shm").unlink(missing_ok=True)
if fault == "full":
    subprocess.run(["cp", "/dev/zero", disk / "filler"], stderr=subprocess.DEVNULL)
else:
    subprocess.run(["mount", "-o", "remount,ro,bind", disk], check=True)

store = SiteStore(disk)
seen = {"people": [each.name for each in store.people.all()], "events": store.verify()}
back_up(store, source / "backup", "correct horse battery")
for command in ("people", "events"):
    subprocess.run([sys.executable, "-m", "nightgate", command, "--site", disk], check=True)
try:
    store.people.add("Bob")
except NightgateError as error:
    seen["error"] = str(error)
if fault == "full":
    (disk / "filler").unlink()
else:
    subprocess.run(["mount", "-o", "remount,rw,bind", disk], check=True)
time.sleep(1.1)
store.people.add("Cy")
store.verify()
seen |= {"later": [each.name for each in store.people.all()], "held": hold.current(store.database)}
print(json.dumps(seen))
"""


@pytest.mark.parametrize("ended", ["closed", "killed"])
@pytest.mark.parametrize("fault", ["full", "read-only"])
@pytest.mark.light
def test_on_a_bad_disk_reading_works_and_a_write_names_the_cause(site, tmp_path, fault, ended):
    (disk := tmp_path / "disk").mkdir()
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run(
        [*unshare, "mount", "-t", "tmpfs", "none", disk], capture_output=True
    ).returncode:
        pytest.skip("needs a mount namespace of its own")
    site.events.append("deny", "unknown", None, {})
    site.store.close()
    command = [*unshare, sys.executable, "-c", _ON_A_BAD_DISK, site.folder, disk, fault, ended]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout.splitlines()[-1])
    assert "deny: unknown" in done.stdout
    assert f"is {fault}" in seen.pop("error")
    assert seen == {"people": ["Ann"], "events": 1, "later": ["Ann", "Cy"], "held": None}
