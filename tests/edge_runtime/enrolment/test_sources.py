"""Reading rosters, folders and zips. Nothing here looks at a face."""

import io
import zipfile
from datetime import date, datetime

import pytest
import xlsxwriter

from edge_runtime import NightgateError
from edge_runtime.enrolment.columns import Columns, UnknownColumns
from edge_runtime.enrolment.sources import open_roster, uploaded_roster
from edge_runtime.faces.photos import UnreadableImage


@pytest.fixture
def read(site):
    def entries(data, photos=None, **chosen):
        data = data.encode() if isinstance(data, str) else data
        return uploaded_roster("staff", data, photos or {}, Columns(site.database, chosen)).entries

    return entries


def listed(entries):
    return [(x.name, x.fault or " ".join(photo.spelled for photo in x.photos)) for x in entries]


def workbook(fill):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        fill(book)
    return data.getvalue()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        'name,photo\n"Zoë, Jr",z.jpg\nAl,a.jpg',
        "\ufeffName;Photo\r\nZoë, Jr;z.jpg\r\n;\r\nAl;a.jpg\r\n",
        "sep=;\nStaff, 2027\n\nEmail;Photo File;Full Name;\nz@x;z.jpg;Zoë, Jr;\na@x; a.jpg ;Al",
        "NAME\tPHOTO\rZoë, Jr\tz.jpg\rname\tphoto\rAl\ta.jpg",
        '"name", "notes", "photo"\n"Zoë, Jr", "two\nlines", z.jpg\nAl, y, a.jpg',
    ],
)
def test_rosters_as_spreadsheets_save_them(read, text):
    assert listed(read(text)) == [("Zoë, Jr", "z.jpg"), ("Al", "a.jpg")]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8", "Иван"), ("utf-8-sig", "Zoë"), ("cp1252", "Åsa O’Neill"), ("utf-16", "李明")],
)
def test_each_of_excels_encodings_gives_the_same_name(read, encoding, name):
    assert read(f"name\tgroups\r\n{name}\ta\r\n".encode(encoding))[0].name == name


@pytest.mark.parametrize(
    "text",
    [
        "Given name,Family name,photo\nAda,King,a.jpg\nAda,Lee,b.jpg",
        "Name,Surname,photo\nAda,King,a.jpg\nAda,Lee,b.jpg",
        "Name,Surname,photo\nAda King,King,a.jpg\nAda Lee,Lee,b.jpg",
        "Full name,First name,Last name,photo\nAda King,A,King,a.jpg\nAda Lee,A,Lee,b.jpg",
    ],
)
def test_names_in_two_columns(read, text):
    assert listed(read(text)) == [("Ada King", "a.jpg"), ("Ada Lee", "b.jpg")]


def test_other_spellings_of_the_limits_and_a_heading_that_comes_twice(read):
    [entry] = read("Person,Access group,Group,Valid till,Status\nAl,Guests,,2026-05-31,Left")
    assert entry.fields == {"groups": ["guests"], "valid_until": "2026-05-31"}
    assert entry.enabled is False
    [entry] = read("name,expires,last day\nAl,2026-05-31,2030-01-01")
    assert '"last day" differs' in entry.fault


def test_an_unknown_column_waits_for_a_choice_which_is_remembered(read):
    text = "name,Pass lapses,Desk,Unused\nAl,2026-05-31,7,"
    with pytest.raises(UnknownColumns) as raised:
        read(text)
    assert raised.value.headings == ["Pass lapses", "Desk"]
    with pytest.raises(NightgateError, match="Choose from"):
        read(text, Desk="chair")
    for chosen in ({"pass lapses": "valid until", "Desk": "ignore"}, {}):
        assert read(text, **chosen)[0].fields == {"valid_until": "2026-05-31"}


def test_headings_in_another_language_can_be_explained(read):
    text = "Mitarbeiter;Bild\nAl;a.jpg"
    with pytest.raises(UnknownColumns, match='"Mitarbeiter", "Bild"'):
        read(text)
    assert listed(read(text, Mitarbeiter="name", Bild="photo")) == [("Al", "a.jpg")]


def test_the_choice_for_a_column_with_no_heading_is_not_remembered(read):
    assert read("name,,groups\nAl,1,a", **{"column 2": "ignore"})[0].fault is None
    with pytest.raises(UnknownColumns, match="column 2"):
        read("name,,groups\nAl,2020-01-01,a")


@pytest.mark.parametrize(
    ("other", "day"),
    [
        ("20/06/2029 23:59", "2029-05-04"),
        ("6/20/2029", "2029-04-05"),
        *((other, None) for other in ("2029-06-20", "20 June 2029", "06/06/2029")),
        ("20/06/2029\nCy,6/20/2029", None),
    ],
)
def test_a_columns_other_dates_settle_day_or_month(read, other, day):
    first, second, *_ = read(f"name,last day\nAl,04/05/2029\nBo,{other}")
    assert first.fields.get("valid_until") == day
    assert day or "could mean" in first.fault
    assert second.fields["valid_until"][:7] == "2029-06"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Al,,,,,,extra", "line 2 has more cells"),
        (",a", "line 2: there is no name"),
        ("Total,2", "does not look like a person"),
        ("Al,a\nal,b", "line 3 gives them another groups"),
        ("Al,a\nAl,,,,,on leave", "line 3: the status 'on leave' is not known"),
        ("Al,,2027-02-02,2027-02-01", "is before the first"),
        ("Al,,,,1.2E+11", "rounded"),
        ("Al,,,,e1\nAnn,,,,E1", "another name has that employee id"),
        ("Al,,,,E1\nAl,,,,E2\nAl,vault", "line 4 needs an employee id"),
    ],
)
def test_a_fault_in_any_row_is_the_whole_persons_and_the_rest_go_on(read, rows, cause):
    *faulty, last = read(f"name,groups,first day,last day,employee id,status\n{rows}\nDi,d")
    assert all(cause in entry.fault for entry in faulty)
    assert (last.name, last.fault) == ("Di", None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Al,a.jpg", "header row"),
        ("name,photo\n,\n", "lists nobody"),
        ("name\nAl\nBo", 'names alone. Add a "photo" column'),
        ("first name,surname\nAl,Bo", "names alone"),
        ('name,notes\nAl,x\nBo,"from May\nCy,porter\n', "line 3: a quote is not closed"),
        ('name,notes\nBo,"from May\nCy,"porter"\n', "line 2: a quote is not closed"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "not a table"),
        (b"\xd0\xcf\x11\xe0", "plain .xlsx"),
        (b"PK\x03\x04 cut off", "damaged"),
    ],
)
def test_a_roster_that_cannot_be_read_says_why(read, data, cause):
    with pytest.raises(NightgateError, match=cause):
        read(data)


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_workbook_keeps_its_dates_numbers_merged_cells_and_errors(read):
    def fill(book):
        book.add_worksheet("About").write(0, 0, "Staff")
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["Name", "Card", "Last day", "Groups"])
        sheet.write_row(3, 1, ["Al", 3456, date(2028, 2, 3)])
        sheet.write_row(4, 1, ["Bo", None, datetime(2028, 2, 3, 17, 30)])
        sheet.merge_range(3, 4, 4, 4, "guests")
        sheet.write(5, 1, "Cy")
        sheet.write_formula(5, 3, "=NA()", None, "#N/A")
        sheet.write_row(6, 1, ["Di", 1234567890123456789])

    al, bo, cy, di = read(workbook(fill))
    assert al.fields == {"card_number": 3456, "valid_until": "2028-02-03", "groups": ["guests"]}
    assert bo.fields == {"valid_until": "2028-02-03T17:30:00", "groups": ["guests"]}
    assert "line 6: Last day: '#N/A'" in cy.fault
    assert "digits alone" in di.fault


def test_a_workbook_with_two_rosters_or_a_stray_far_cell_is_refused(read):
    def twice(book):
        for title in ("Staff", "Leavers"):
            sheet = book.add_worksheet(title)
            sheet.write_row(0, 0, ["Name", "Groups"])
            sheet.write_row(1, 0, ["Al", "a"])

    with pytest.raises(NightgateError, match="Staff, Leavers"):
        read(workbook(twice))
    with pytest.raises(NightgateError, match="stray"):
        read(workbook(lambda book: book.add_worksheet().write("XFD1048576", "x")))


def test_a_folder_names_people_by_subfolder_or_by_file(site, tmp_path):
    names = ["Al/1.JPG", "Al/old/2.png", "Al/Thumbs.db", "Al/._1.JPG", "Bo/.DS_Store"]
    for name in [*names, "Cy Li (2).jpg", "Cy Li.avif", "IMG_0042.jpg", "read me.txt"]:
        (file := tmp_path / "staff" / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()

    def found():
        with open_roster(tmp_path / "staff", Columns(site.database)) as roster:
            return listed(roster.entries)

    assert found() == [
        ("Al", "Al/1.JPG Al/old/2.png"),
        ("Bo", "the folder holds no photo"),
        ("Cy Li", "Cy Li (2).jpg Cy Li.avif"),
        ("", "name the file after the person, or put it in a subfolder that is"),
        ("", "it is not a photo"),
    ]
    (tmp_path / "staff" / "limits.csv").touch()
    assert [name for name, _ in found() if name] == ["Al", "Bo"]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["Al.jpg", "Bo/1.jpg", "__MACOSX/._Al.jpg"], ["Al", "Bo"]),
        (["staff/Al.jpg", "staff/Zoë.jpg"], ["Al", "Zoë"]),
        (["staff/Al/1.jpg"], ["Al"]),
        (["Al/1.jpg", "Al/IMG_0042.jpg"], ["Al"]),
    ],
)
def test_a_zip_of_photos(read, paths, names):
    entries = read(zipped(dict.fromkeys(paths, b"photo")))
    assert [entry.name for entry in entries] == names
    assert entries[0].photos[0].open().read() == b"photo"


def test_a_roster_in_a_zip_or_a_request_reaches_no_file_outside_it(read, tmp_path):
    (outside := tmp_path / "outside.jpg").write_bytes(b"secret")
    text = f"name,photo\nAl,Photos\\AL.jpg\nBo,{outside}"
    al, bo = read(zipped({"hr/staff.csv": text, "hr/photos/al.JPG": b"photo"}))
    assert al.photos[0].open().read() == b"photo"
    with pytest.raises(UnreadableImage, match="not in the zip"):
        bo.photos[0].open()
    al, bo = read(text, {"al.jpg": b"photo"})
    assert al.photos[0].open().read() == b"photo"
    assert bo.photos[0].open is None


def test_an_upload_that_two_folders_could_mean_goes_to_neither(read):
    for entry in read("name,photo\nAl,al/1.jpg\nBo,bo/1.jpg", {"1.jpg": b"photo"}):
        with pytest.raises(UnreadableImage, match="several folders"):
            entry.photos[0].open()


@pytest.mark.parametrize("result", [b"", b"<v></v>", b"<v />"])
def test_a_formula_that_was_never_calculated_is_not_an_empty_cell(read, result):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["name", "last day"])
        sheet.write_row(1, 0, ["Al", "=TODAY()-1"])

    with zipfile.ZipFile(io.BytesIO(workbook(fill))) as saved:
        files = {
            x: saved.read(x).replace(b"<v>0</v></c></row>", result + b"</c></row>")
            for x in saved.namelist()
        }
    with pytest.raises(NightgateError, match="formula in B2"):
        read(zipped(files))
    as_empty_text = {x: data.replace(b'r="B2"', b'r="B2" t="str"') for x, data in files.items()}
    assert listed(read(zipped(as_empty_text))) == [("Al", "")]


def test_copies_of_a_photo_are_the_same_persons(read):
    names = ["Al.jpg", "Al - Copy.jpg", "Al - Copy (2).jpg", "Al copy 2.jpg"]
    [entry] = read(zipped(dict.fromkeys(names, "")))
    assert (entry.name, len(entry.photos)) == ("Al", 4)


def test_a_sum_is_not_a_person(read):
    al, total = read("name,groups\nAl,staff\nTotal: 1,\n")
    assert al.fault is None
    assert "not look like a person" in total.fault
