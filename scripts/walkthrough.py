"""Trains a tiny CS-GAN, evaluates it, exports it and runs the door with it, by the commands."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from calibration.simulator import FPS, head_clip
from edge_runtime import Site
from edge_runtime.base.samples import COLLINS
from edge_runtime.capture.writer import write_video
from scripts.fetch_test_models import TEST_MODELS
from scripts.scratch import load_portrait
from scripts.toy_people import write_toy_people


def nightgate(*words: object) -> str:
    arguments = [str(word) for word in words]
    print(f"\n$ nightgate {shlex.join(arguments)}", flush=True)
    command = [sys.executable, "-m", "nightgate", *arguments]
    out = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(out, end="", flush=True)
    return out


def main(out: Path) -> int:
    shutil.rmtree(out, ignore_errors=True)
    # Its keys and its cache of faces stay in its own folder.
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_CACHE_HOME"] = str(out.resolve() / "home")
    site, run, bundle, clip = (out / name for name in ("site", "run", "bundle", "night.webm"))
    people = write_toy_people(out / "people")
    print("The people are warps of two portraits, so the figures below measure nothing.")

    nightgate("init", site, "--models", TEST_MODELS)
    nightgate("enroll", "Eileen Collins", COLLINS, "--site", site)
    tiny = (
        "--size",
        32,
        "--set",
        "kimg=0.4",
        "--set",
        "student_kimg=0.6",
        "--set",
        "checkpoints=2",
    )
    nightgate("train", people, "--site", site, "--out", run, *tiny)
    nightgate("evaluate", run, "--out", out / "report")
    nightgate("export", run, "--translator", "student", "--out", bundle)
    nightgate("activate", bundle, "--site", site)
    with Site(site) as opened:
        write_video(clip, head_clip(load_portrait(COLLINS, opened.models.detector), 4), FPS)
    lines = nightgate("run", "--source", clip, "--site", site, "--json").splitlines()
    return int([json.loads(line)["decision"] for line in lines] != ["grant"])


if __name__ == "__main__":
    sys.exit(main(Path("out/walkthrough")))
