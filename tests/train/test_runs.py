"""Training, evaluating and translating, by the real commands at the smallest size."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from PIL import Image

from calibration.datasets.crops import cache_file, caching_in
from edge_runtime import NightgateError
from edge_runtime.base.samples import COLLINS
from nightgate import DataSpec, evaluate, translate
from tests.support.cli import nightgate_here
from tests.support.training import TORCHRUN, train_like
from train import checkpoints
from train.run import Run


def tensors(run, stage):
    return checkpoints.load(run / stage / "last.safetensors")[0]


def test_a_run_leaves_checkpoints_grids_and_its_record(trained):
    for stage in ("full", "student"):
        assert (trained / stage / "best.safetensors").exists()
        assert len(list((trained / stage / "samples").iterdir())) == 2
        assert any((trained / stage / "tensorboard").iterdir())
    record = json.loads((trained / "run.json").read_text())
    assert (record["format"], record["simulated"], len(record["seen"])) == (2, True, 6)
    assert not trained.stat().st_mode & 0o077


KILLED_IN_STEP_5 = """
import os
from nightgate.app import main
from train.loop import Trainer

differentiate = Trainer._differentiate
Trainer._differentiate = lambda self, step: (
    os.kill(os.getpid(), 9) if step == 4 else differentiate(self, step)
)
main()
"""


def test_a_killed_run_resumes_to_the_very_same_weights(light_train_command, tmp_path):
    command = [*light_train_command, "--set", "style_weight=0", "--set", "micro_batch=2"]
    whole = train_like(command, tmp_path / "whole", previews=False)
    words = map(str, [*command, "--out", tmp_path / "run"])
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_STEP_5, *words], timeout=600)
    assert killed.returncode == -9
    assert checkpoints.load(tmp_path / "run/full/last.safetensors")[1]["step"] == 3

    run = train_like(command, tmp_path / "run", previews=False)
    for stage in ("full", "student"):
        resumed = tensors(run.folder, stage)
        torch.testing.assert_close(resumed, tensors(whole.folder, stage), rtol=0, atol=0)
    with pytest.raises(NightgateError, match="differs in seed"):
        train_like(command, run, {"seed": 1})


def test_raising_kimg_continues_a_finished_run_of_the_first_format(
    trained, train_command, tmp_path
):
    folder = shutil.copytree(trained, tmp_path / "run")
    record = json.loads((folder / "run.json").read_text()) | {"format": 1}
    record["settings"] |= {"recompute": False, "cycle_weight": 10}
    del record["settings"]["match_scenes"], record["settings"]["colour_weight"]
    (folder / "run.json").write_text(json.dumps(record))

    run = train_like(train_command, folder, {"kimg": 0.028}, licence="toys only")
    assert checkpoints.load(folder / "full/last.safetensors")[1]["step"] == 7
    assert Run.load(folder) == run
    settings = run.settings
    assert (settings.kimg, settings.cycle_weight, settings.match_scenes) == (0.028, 10, False)
    assert run.stages() == ["full", "student"]
    earlier = tensors(folder, "student-of-0.024-kimg")
    torch.testing.assert_close(earlier, tensors(trained, "student"), rtol=0, atol=0)
    with pytest.raises(NightgateError, match="can only be raised"):
        train_like(train_command, folder, licence="toys only")


def test_a_loss_that_is_not_finite_stops_the_run(light_train_command, tmp_path):
    with pytest.raises(NightgateError, match="is not finite"):
        train_like(
            light_train_command, tmp_path / "run", {"learning_rate": 1e30, "style_weight": 0}
        )
    assert not (tmp_path / "run/full/last.safetensors").exists()


def test_two_processes_pretrain_beside_a_users_own_train_py_and_the_terms_pass_on(
    light_train_command, tmp_path
):
    for name in ("train", "export", "calibration", "edge_runtime"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    first = [*light_train_command, "--preset", "pretrain", "--licence", "for study", "--out", "a"]
    command = [*TORCHRUN, "-m", "nightgate", *map(str, first)]
    subprocess.run(command, check=True, timeout=600, cwd=tmp_path)
    settings = {"kimg": 0.004, "student_kimg": 0, "style_weight": 0, "mixed_precision": True}
    run = train_like(
        light_train_command, tmp_path / "b", settings, init=tmp_path / "a", previews=False
    )
    assert "for study" in run.licences.values()
    assert not list(run.folder.rglob("*.png"))


def test_a_program_named_train_py_can_use_the_api(tmp_path):
    (tmp_path / "train.py").write_text("import nightgate; assert callable(nightgate.train)")
    assert subprocess.run([sys.executable, tmp_path / "train.py"]).returncode == 0


def test_aligned_faces_can_be_kept_out_of_the_users_cache(trained, tmp_path):
    usual = cache_file()
    with caching_in(tmp_path / "scratch"):
        (result,) = translate(trained, COLLINS, tmp_path, student=True)
    assert result.output.exists()
    assert (tmp_path / "scratch/crops.db").exists()
    assert cache_file() == usual


def test_evaluate_puts_every_way_side_by_side_and_counts_a_broken_file(
    trained, toy_people, tmp_path, caplog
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
    ran = nightgate_here(
        "evaluate", trained, people, *options, "--strangers", tmp_path / "strangers"
    )
    rows = ["no translation", "full", "full, fused", "student", "student, fused"]
    assert [(line["row"], line["night"]) for line in ran.lines] == [
        (row, "simulated") for row in rows
    ]
    assert {round(line["failure_to_acquire"], 3) for line in ran.lines} == {0.333}
    assert max(line["rank1"] for line in ran.lines) <= 2 / 3
    assert "toy08/1.jpg" in caplog.text
    assert {line["tar_0.1%"] for line in ran.lines} == {None}
    page = (tmp_path / "report/report.html").read_text()
    assert "kind = &lt;b&gt;" in page
    assert page.count("data:image/png") == 3
    assert "Real NIR strangers" in page
    assert "<td>too few</td>" in page


def test_evaluate_refuses_people_who_were_trained_on(trained, toy_people):
    checkpoint = trained / "student/last.safetensors"
    with pytest.raises(NightgateError, match="was trained on people"):
        evaluate(checkpoint, DataSpec(str(toy_people), split="0,0,1"))


def test_evaluate_takes_a_bundle_over_several_folds(light_bundle_folder, toy_people, tmp_path):
    for number, person in enumerate(sorted(toy_people.iterdir())):
        for kind, mode, photo in (("VIS", "RGB", "0.jpg"), ("NIR", "L", "1.jpg")):
            (folder := tmp_path / f"s1/{kind}/{number}").mkdir(parents=True)
            Image.open(person / photo).convert(mode).save(folder / "001.jpg")
    for fold, people in ((1, "0123"), (2, "45678")):
        for name in ("vis_gallery", "nir_probe"):
            lines = [f"s1\\{name[:3].upper()}\\{n}\\001.bmp\n" for n in people]
            (tmp_path / f"{name}_{fold}.txt").write_text("".join(lines))
    (row,) = nightgate_here(
        "evaluate", light_bundle_folder, tmp_path, "--out", tmp_path / "r", "--json"
    ).lines
    assert (row["row"], row["night"]) == ("no translation", "real NIR")
    folds = json.loads((tmp_path / "r/results.json").read_text())["folds"]
    first, second = (folds[n]["no translation"]["separation"] for n in "12")
    assert row["separation"] == pytest.approx((first + second) / 2)
    assert row["std"]["separation"] == pytest.approx(abs(first - second) / 2**0.5)


def test_translate_marks_what_it_draws_and_goes_on_past_a_bad_file(trained, tmp_path):
    options = "--to", "nir", "--out", tmp_path, "--json"
    ran = nightgate_here("translate", trained, __file__, COLLINS, *options)
    assert (ran.status, [line["synthesized"] for line in ran.lines]) == (1, [False, True])
    bad, good, again = translate(trained, [__file__, COLLINS, COLLINS], tmp_path)
    assert (bad.output, again.reason) == (None, f"{good.output} exists")
    for output in (ran.lines[1]["output"], good.output):
        assert "Synthesized" in Image.open(output).info["Description"]


def test_the_loop_and_the_methods_import_on_a_machine_with_no_door_side():
    check = (
        "import sys, train.loop, train.methods.csgan, train.methods.distil;"
        "assert not {'pydantic', 'gi', 'openvino'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
