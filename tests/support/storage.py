"""Ways to get at a site's database as another program would, and to kill a command part-way."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

_KILL_AT = """
import importlib, os, signal, sys
module, name = sys.argv.pop(1).split(":")
def kill(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)
setattr(importlib.import_module(module), name, kill)
from nightgate.app import main
main()
"""


def tamper(folder, script):
    """Runs SQL without the master key, after dropping the triggers that would refuse it."""
    with closing(sqlite3.connect(folder / "site.db")) as raw:
        triggers = raw.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
        raw.executescript("".join(f"DROP TRIGGER {name};" for (name,) in triggers) + script)


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def on_disk(folder):
    """Read by another process: closing the file here would drop this one's locks on it."""
    files = list(folder.glob("site.db*"))
    return subprocess.run([shutil.which("cat"), *files], capture_output=True, check=True).stdout


def killed_at(function, *arguments, **options):
    """Runs a command that is killed when it calls "module:function"."""
    command = [sys.executable, "-c", _KILL_AT, function, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == -9, done.stderr
