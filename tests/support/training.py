import sys

import nightgate

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def small_training(people, bundle_folder):
    """The command for a few steps of the real thing, at the smallest size."""
    changes = ["kimg=0.024", "student_kimg=0.016", "student_batch=4", "checkpoints=2"]
    options = [word for change in changes for word in ("--set", change)]
    return ["train", people, "--bundle", bundle_folder, "--size", 32, "--seeds", 4, *options]


def train_like(command, out, settings=None, **options):
    """What the `train_command` fixture trains, in this process, which has torch loaded already."""
    pairs = list(zip(command[2::2], command[3::2], strict=True))
    given = dict(pairs)
    changes = dict(value.split("=") for name, value in pairs if name == "--set")
    return nightgate.train(
        nightgate.DataSpec(str(command[1]), seeds=given["--seeds"]),
        out,
        size=given["--size"],
        bundle=given["--bundle"],
        settings=changes | (settings or {}),
        **options,
    )
