import shutil
from pathlib import Path

import pytest

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Sample, people_of
from calibration.datasets.spec import DataSpec
from edge_runtime import NightgateError
from edge_runtime.base.samples import COLLINS


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


def listed(file):
    return [
        line.replace(",", " ").split()[0].replace("\\", "/")
        for line in file.read_text().splitlines()
    ]


@pytest.mark.parametrize(
    ("layout", "lists", "others", "sizes"),
    [
        ("casia", "*_1.txt", "s1/{s}/9{n}/001.bmp", (358, 6208, 358)),
        ("lamp", "*1.txt", "{s}/{s}_X{n}_1_a.jpg", (273, 27263, 273)),
        ("oulu", "test_*.txt", "{o}/Weak/P90{n}/Fear/000.jpeg", (960, 960, 20)),
        ("oulu", "*.csv", "{o}/Weak/P90{n}/Fear/000.jpeg", (1920, 1920, 40)),
        ("buaa", "*.txt", "90{n}/{b}.bmp", (100, 1284, 100)),
    ],
)
def test_the_published_lists(data, tmp_path, layout, lists, others, sizes):
    files = list((data / "protocols" / layout).glob(lists))
    # This copy has other extensions than the lists, as real copies do.
    touch(tmp_path, *(str(Path(name).with_suffix(".bmp")) for f in files for name in listed(f)))
    spectra = {"s": "NIR", "o": "NI", "b": 2}, {"s": "VIS", "o": "VL", "b": 1}
    touch(tmp_path, *(others.format(n=n, **each) for n in range(5) for each in spectra))
    (tmp_path / "protocols").mkdir()
    for file in files:
        shutil.copy(file, tmp_path / "protocols")

    dataset = DataSpec(str(tmp_path)).read()
    fold = dataset.fold(1)
    gallery, probes = fold.test.gallery, fold.test.probes
    assert (dataset.layout, dataset.simulated) == (layout, False)
    assert (len(gallery), len(probes), len(people_of(gallery))) == sizes
    assert all(each.path.exists() for each in gallery + probes)
    assert {each.nir for each in gallery} == {False}
    assert {each.nir for each in probes} == {True}
    assert (len(people_of(fold.train)), len(people_of(fold.validation.probes))) == (3, 2)


def casia(root, trained):
    touch(root, *(f"s1/{x}_128x128/{n}/001.bmp" for x in ("NIR", "VIS") for n in range(6)))
    (root / "protocols").mkdir()
    for fold in range(1, 11):
        for name, people in (
            ("vis_gallery", [4, 5]),
            ("nir_probe", [4, 5]),
            ("vis_train", trained),
            ("nir_train", trained),
        ):
            lines = [f"s1\\{name[:3].upper()}\\{n}\\001.jpg\r\n" for n in people]
            (root / "protocols" / f"{name}_{fold}.txt").write_text("\ufeff" + "".join(lines))
    return DataSpec(str(root))


def test_casia_has_ten_folds_and_may_hold_only_its_crops(tmp_path):
    dataset = casia(tmp_path, [0, 1, 2]).read()
    assert sorted(dataset.folds) == list(range(1, 11))
    assert dataset.fold(7).test.probes[0] == Sample(
        tmp_path / "s1/NIR_128x128/4/001.bmp", "4", True
    )


@pytest.mark.parametrize("trained", [[0, 1, 4], [4, 5, 6, 7]])
def test_a_person_in_training_and_test_is_an_error(tmp_path, trained):
    with pytest.raises(NightgateError, match="both trains and tests on 4"):
        casia(tmp_path, trained).read()


def test_a_plain_folder_splits_by_name_and_is_real_if_it_has_nir(tmp_path):
    touch(
        tmp_path, *(f"{n}/{x}" for n in range(9) for x in ("NIR/a.png", "vis/a.jpg", "vis/b.jpg"))
    )
    dataset = DataSpec(str(tmp_path)).read()
    fold = dataset.fold(1)
    assert not dataset.simulated
    groups = fold.train, fold.validation.probes, fold.validation.gallery, fold.test.probes
    assert ["".join(sorted(people_of(x))) for x in groups] == ["01234", "5", "012345", "678"]
    assert [each.path.name for each in fold.test.gallery] == ["a.jpg"] * 9

    shutil.copy(tmp_path / "0/vis/a.jpg", tmp_path / "8/vis/a.jpg")
    with pytest.raises(NightgateError, match="same photo"):
        DataSpec(str(tmp_path)).read()


def test_the_fixed_split_of_the_portraits(data):
    dataset = DataSpec(str(data / "portraits"), exclude="*profile*").read()
    fold = dataset.fold(1)
    assert dataset.simulated
    assert (len(people_of(fold.train)), len(fold.validation.probes)) == (40, 8 * 5 * 10)
    assert (len(fold.test.gallery), len(fold.test.probes)) == (72, 24 * 5 * 10)
    assert {each.path.stem for each in fold.test.gallery} == {"neutral_front"}
    assert "neutral_front" not in {each.path.stem for each in fold.test.probes}


def test_faces_are_aligned_once_and_again_when_the_file_changes(models, tmp_path, monkeypatch):
    sample = Sample(Path(shutil.copy(COLLINS, tmp_path)), "a", nir=False)
    first = Crops(models, 112)[sample].pixels
    with monkeypatch.context() as patch:
        patch.setattr(models.detector, "detect", None)
        assert (Crops(models, 112)[sample].pixels == first).all()
    sample.path.write_text("no longer a photo")
    crops = Crops(models, 112)
    assert crops.prepare([sample]) == []
    assert "not a JPEG" in crops.faults[sample]
