"""Training, evaluating and translating, by the real commands at the smallest size."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from PIL import Image

from edge_runtime.base.samples import COLLINS
from scripts.processes import COMMAND, eventually
from tests.support.cli import nightgate
from train import checkpoints

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def tensors(run, stage):
    return checkpoints.load(run / stage / "last.safetensors")[0]


def test_a_run_leaves_checkpoints_grids_and_its_record(trained):
    for stage in ("full", "student"):
        assert (trained / stage / "best.safetensors").exists()
        assert len(list((trained / stage / "samples").iterdir())) == 2
        assert any((trained / stage / "tensorboard").iterdir())
    record = json.loads((trained / "run.json").read_text())
    assert (record["format"], record["simulated"], len(record["seen"])) == (1, True, 6)


def test_a_killed_run_resumes_to_the_very_same_weights(trained, train_command, tmp_path):
    command = [*train_command, "--out", tmp_path / "run", "--licence", "toys only"]
    with subprocess.Popen([*COMMAND, *map(str, command)]) as process:
        eventually((tmp_path / "run/full/last.safetensors").exists, 300)
        process.kill()
    assert checkpoints.load(tmp_path / "run/full/last.safetensors")[1]["step"] == 3
    ran = nightgate(*command)
    assert "hours and" in ran.err
    for stage in ("full", "student"):
        torch.testing.assert_close(
            tensors(tmp_path / "run", stage), tensors(trained, stage), rtol=0, atol=0
        )
    assert "differs in seed" in nightgate(*command, "--set", "seed=1").err


def test_a_loss_that_is_not_finite_stops_the_run(train_command, tmp_path):
    changes = "--set", "learning_rate=1e30", "--set", "style_weight=0"
    ran = nightgate(*train_command, "--out", tmp_path / "run", *changes)
    assert ran.status == 1
    assert "is not finite" in ran.err.splitlines()[-1]
    assert not (tmp_path / "run/full/last.safetensors").exists()


def test_two_processes_pretrain_and_the_terms_pass_on(train_command, tmp_path):
    first = [
        *train_command,
        "--preset",
        "pretrain",
        "--licence",
        "for study",
        "--out",
        tmp_path / "a",
    ]
    subprocess.run([*TORCHRUN, "-m", "nightgate", *map(str, first)], check=True, timeout=300)
    changes = [
        x
        for c in ("student_kimg=0", "style_weight=0", "mixed_precision=true")
        for x in ("--set", c)
    ]
    ran = nightgate(*train_command, *changes, "--init", tmp_path / "a", "--out", tmp_path / "b")
    assert ran.status == 0, ran.err
    assert "for study" in json.loads((tmp_path / "b/run.json").read_text())["licences"].values()


TEAMWORK = """
import sys, torch
from torch import nn
from train.loop import Trainer
from train.presets import Settings
from train.team import join_team

class Slope:
    learners, frozen = nn.ModuleDict({"generator": nn.Linear(1, 1, bias=False)}), nn.ModuleDict()
    def losses(self, batch, step):
        yield "generator", {"loss": self.learners["generator"](batch).mean()}

with join_team() as team:
    draw = lambda count, rng: torch.full((count, 1), 1.0 + 2 * team.rank)
    Trainer(Slope(), Settings(batch=6, micro_batch=2), draw, team)._differentiate(0)
    assert team.size == 2 and abs(Slope.learners["generator"].weight.grad.item() - 2) < 1e-6
"""


def test_gradients_are_the_mean_over_pieces_and_processes(tmp_path):
    (tmp_path / "teamwork.py").write_text(TEAMWORK)
    assert subprocess.run([*TORCHRUN, tmp_path / "teamwork.py"], timeout=300).returncode == 0


def test_evaluate_puts_every_way_side_by_side_and_counts_a_broken_file(
    trained, toy_people, tmp_path
):
    people = shutil.copytree(toy_people, tmp_path / "people")
    (people / "toy08" / "1.jpg").write_text("broken")
    (tmp_path / "groups.csv").write_text("Person;Kind\ntoy06;<b>\ntoy07;x\ntoy08;x\n")
    options = (
        "--seeds",
        4,
        "--groups",
        tmp_path / "groups.csv",
        "--out",
        tmp_path / "report",
        "--json",
    )
    for unseen in sorted(people.iterdir())[-3:]:
        shutil.copytree(unseen, tmp_path / "strangers" / unseen.name)
    ran = nightgate("evaluate", trained, people, *options, "--strangers", tmp_path / "strangers")
    rows = ["no translation", "full", "full, fused", "student", "student, fused"]
    assert [(line["row"], line["night"]) for line in ran.lines] == [
        (row, "simulated") for row in rows
    ]
    assert {round(line["failure_to_acquire"], 3) for line in ran.lines} == {0.333}
    assert max(line["rank1"] for line in ran.lines) <= 2 / 3
    assert "toy08/1.jpg" in ran.err
    page = (tmp_path / "report/report.html").read_text()
    assert "kind = &lt;b&gt;" in page
    assert page.count("data:image/png") == 3
    assert "Real NIR strangers" in page


def test_evaluate_refuses_people_who_were_trained_on(trained, toy_people, tmp_path):
    checkpoint = trained / "student/last.safetensors"
    ran = nightgate("evaluate", checkpoint, toy_people, "--split", "0,0,1", "--out", tmp_path)
    ran.failed_with("was trained on people")


def test_evaluate_takes_a_bundle_over_several_folds(bundle_folder, toy_people, tmp_path):
    for number, person in enumerate(sorted(toy_people.iterdir())):
        for kind, mode, photo in (("VIS", "RGB", "0.jpg"), ("NIR", "L", "1.jpg")):
            (folder := tmp_path / f"s1/{kind}/{number}").mkdir(parents=True)
            Image.open(person / photo).convert(mode).save(folder / "001.jpg")
    for fold, people in ((1, "0123"), (2, "45678")):
        for name in ("vis_gallery", "nir_probe"):
            lines = [f"s1\\{name[:3].upper()}\\{n}\\001.bmp\n" for n in people]
            (tmp_path / f"{name}_{fold}.txt").write_text("".join(lines))
    (row,) = nightgate("evaluate", bundle_folder, tmp_path, "--out", tmp_path / "r", "--json").lines
    assert (row["row"], row["night"]) == ("no translation", "real NIR")
    folds = json.loads((tmp_path / "r/results.json").read_text())["folds"]
    first, second = (folds[n]["no translation"]["separation"] for n in "12")
    assert row["separation"] == pytest.approx((first + second) / 2)
    assert row["std"]["separation"] == pytest.approx(abs(first - second) / 2**0.5)


@pytest.mark.parametrize("to", ["vis", "nir"])
def test_translate_marks_what_it_draws_and_goes_on_past_a_bad_file(trained, tmp_path, to):
    ran = nightgate(
        "translate", trained, __file__, COLLINS, "--to", to, "--out", tmp_path, "--json"
    )
    assert (ran.status, [line["synthesized"] for line in ran.lines]) == (1, [False, True])
    assert "Synthesized" in Image.open(ran.lines[1]["output"]).info["Description"]


def test_the_loop_and_the_methods_import_on_a_machine_with_no_door_side():
    check = (
        "import sys, train.loop, train.methods.csgan, train.methods.distil;"
        "assert not {'pydantic', 'gi', 'openvino'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
