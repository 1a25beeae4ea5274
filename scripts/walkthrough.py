"""Runs the shell blocks of docs/train.md, in a scratch folder, as a reader would type them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.fetch_test_models import TEST_MODELS

ROOT = Path(__file__).parents[1]


def main(out: Path) -> int:
    shutil.rmtree(out, ignore_errors=True)
    (out / ".cache").mkdir(parents=True)
    (out / ".cache/test-models").symlink_to(TEST_MODELS.resolve())
    for package in ("edge_runtime", "scripts"):
        (out / package).symlink_to(ROOT / package)
    # Its keys and its cache of faces stay in its own folder.
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = str(out.resolve() / "home")
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/train.md").read_text(), re.DOTALL)
    last_output = ""
    for command in "".join(blocks[1:]).splitlines():  # the first block installs
        print(f"\n$ {command}", flush=True)
        last_output = subprocess.check_output(command, shell=True, cwd=out, text=True)
        print(last_output, end="", flush=True)
    return 0 if "Eileen Collins" in last_output else 1


if __name__ == "__main__":
    sys.exit(main(Path("out/walkthrough")))
