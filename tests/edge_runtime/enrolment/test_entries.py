import pytest

from edge_runtime import NightgateError
from edge_runtime.enrolment.entries import read_entries


def listed(source):
    root = source if source.is_dir() else source.parent
    return [(e.name, e.fault or str(e.file.relative_to(root))) for e in read_entries(source)]


@pytest.fixture
def roster(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "staff.csv").write_bytes(text.encode(encoding))
        return tmp_path / "staff.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        'name,photo\n"Zoë, Jr",p/z.jpg\nAl,a.jpg',
        "\ufeffName;Photo\r\nZoë, Jr;p\\z.jpg\r\n;\r\nAl;a.jpg\r\n",
        "sep=;\nStaff, 2027\n\nID;Photo File;Full Name;\n1;p/z.jpg;Zoë, Jr;\n2; a.jpg ;Al",
        "NAME\tPHOTO\rZoë, Jr\tp/z.jpg\rname\tphoto\rAl\ta.jpg",
        '"name", "site, floor", "photo"\n"Zoë, Jr", x, p/z.jpg\nAl, y, a.jpg',
    ],
)
def test_rosters_as_spreadsheets_save_them(roster, text):
    assert listed(roster(text)) == [("Zoë, Jr", "p/z.jpg"), ("Al", "a.jpg")]


def test_a_bad_row_is_named_and_the_rest_go_on(roster):
    found = listed(roster("name,photo\nSmith, Al,a.jpg\nBo\n,c.jpg\nDi,d.jpg"))
    assert "line 2 has more cells" in found[0][1]
    assert found[1:] == [("Bo", "line 3 has no photo"), ("", "line 4 has no name"), ("Di", "d.jpg")]


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("Al,a.jpg", "utf-8", "header row"),
        ("name,photo\n", "utf-8", "no photos"),
        ("name,photo,name\nAl,a.jpg,Bo", "utf-8", 'exactly one "name"'),
        ("name,photo\nZoë,z.jpg", "cp1252", "CSV UTF-8"),
    ],
)
def test_a_roster_that_cannot_be_read_says_why(roster, text, encoding, cause):
    with pytest.raises(NightgateError, match=cause):
        read_entries(roster(text, encoding))


def test_a_folder_has_a_subfolder_per_person(tmp_path):
    for name in ("Al/1.JPG", "Al/old/2.png", "Al/Thumbs.db", "Al/._1.JPG", "Bo/.DS_Store", "x.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert listed(tmp_path) == [
        ("Al", "Al/1.JPG"),
        ("Al", "Al/old/2.png"),
        ("Bo", "the folder holds no photo"),
        ("", "put it in a subfolder named after the person"),
    ]
