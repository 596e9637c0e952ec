"""Downloads as Canvas and Moodle name them. Every student here is made up."""

import errno
import io
import json
import shutil
import struct
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

from autograde.course import Course, collect_folder, marks
from autograde.course.late import set_late_policy
from autograde.course.roster import add_students, read_roster
from autograde.course.submissions import SubmissionFolder
from solutions import DataError

NAME = "sums_exercises.ipynb"
CANVAS_ROSTER = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (77),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Madeup, Ann",11,007,ann@example.org,A,9.00,90.00
"Twin, Sam",12,008,sam1,A,,
"Twin, Sam",13,009,sam2,A,EX,
学生甲,14,010,jia,B,3.00,30.00
"Student, Test",99,,0f3a9c,A,,
"""
WORKSHEET = """\
Identifier,"Full name","Email address",Status,Grade,"Last modified (submission)"
"Participant 501","Ann Madeup",ann@example.org,Submitted,,"Friday, 15 January 2027, 11:59 PM"
"Participant 502","Sam Twin",sam2@example.org,Submitted,,"Saturday, 16 January 2027, 12:05 AM"
"Participant 503","Sam Twin",sam1@example.org,"No submission",,-
"""
PLAIN_ROSTER = """\
id,first_name,last_name,email
s0001,Ann,Madeup,ann@example.org
s0002,Sam,Twin,sam1@example.org
s0003,Sam,Twin,sam2@example.org
s0004,,学生甲,
"""


@pytest.fixture(autouse=True)
def course(tiny_lessons, tiny_course, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tiny_course, "my course"))
    return Course(Path.cwd())


@pytest.fixture
def collect(course):
    return lambda origin, **options: collect_folder(course, "01_sums", Path(origin), **options)


@pytest.fixture
def enrol(course):
    return lambda roster: add_students(course, read_roster(written("roster.csv", roster)))


def written(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def work(words, *, strip=()):
    notebook = json.loads(Path("release/01_sums", NAME).read_bytes())
    notebook["cells"][0]["source"] = words
    for cell in notebook["cells"]:
        for part in strip:
            del cell[part]
    return json.dumps(notebook).encode()


def zipped(members, *, day=20, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name) if isinstance(name, str) else name
            member.date_time = (2027, 1, day, 12, 0, 0)
            archive.writestr(member, content, method)
    return stream.getvalue()


def download(members, **options):
    return written("download.zip", zipped(members, **options))


def stored():
    return {
        path.parts[1]: json.loads(path.read_bytes())["cells"][0]["source"]
        for path in Path("submitted").glob(f"*/01_sums/{NAME}")
    }


def files_of(student):
    folder = Path("submitted", student, "01_sums")
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_rosters_of_canvas_and_moodle():
    canvas = read_roster(written("canvas.csv", CANVAS_ROSTER))
    assert list(canvas) == ["11", "12", "13", "14"]
    assert canvas["11"] == {
        "first_name": "Ann",
        "last_name": "Madeup",
        "email": "ann@example.org",
        "lms_user_id": "11",
    }
    assert read_roster(written("sheet.csv", WORKSHEET))["ann@example.org"] == {
        "last_name": "Ann Madeup",
        "email": "ann@example.org",
    }
    people = "First name,Last name,ID number,Email address\nA,B,07,a@x.org\nC,D,{},c@x.org\n"
    assert list(read_roster(written("a.csv", people.format("08")))) == ["07", "08"]
    assert list(read_roster(written("b.csv", people.format("")))) == ["a@x.org", "c@x.org"]


@pytest.mark.parametrize("unpacked", [False, True])
def test_canvas_goes_by_user_id(loaderlab, enrol, unpacked):
    enrol(CANVAS_ROSTER)
    members = {
        "madeupann_11_900_My work (2)-1.ipynb": work("ann"),
        "madeupann_11_901_helper-1.py": "x = 1",
        "twinsam_LATE_13_902_hw_1_2_final.ipynb": work("sam 13"),
        "twinsam_12_text.html": "<p>sorry</p>",
        "学生甲_14_903_作业.zip": zipped({"w/a.ipynb": work("jia"), "w/pkg/__init__.py": ""}),
        "madeupann_55_904_a.ipynb": work("another Ann"),
    }
    origin = download(members)
    if unpacked:
        shutil.unpack_archive(origin, "in/submissions")
        origin = "in"
    printed = loaderlab("class", "collect", "1", "--from", origin)
    assert stored() == {"11": "ann", "13": "sam 13", "14": "jia"}
    assert Path("submitted/11/01_sums", NAME).read_bytes() == work("ann")
    assert files_of("11") == {NAME, "helper.py"}
    assert files_of("14") == {NAME, "pkg/__init__.py"}
    assert "LATE, but no late penalty is set: 13" in printed
    assert "twinsam (Canvas user 12): no notebook" in printed
    assert '--match "55=STUDENT"' in printed


def test_a_shared_name_is_left_until_the_instructor_says(loaderlab, enrol, collect):
    enrol(PLAIN_ROSTER)
    members = {
        "madeupann_11_900_a.ipynb": work("ann"),
        "twinsam_12_901_a.ipynb": work("sam"),
        "nobodyknown_15_902_a.ipynb": work("stranger"),
    }
    left = collect(download(members)).left
    assert stored() == {"s0001": "ann"}
    assert "s0002, s0003" in left["twinsam (Canvas user 12)"]
    assert "nobody in the class" in left["nobodyknown (Canvas user 15)"]
    arguments = ("class", "collect", "1", "--from", "download.zip", "--match")
    assert "nothing in the download" in loaderlab(*arguments, "21=s0003", status=2)
    assert "cannot all be s0001's" in loaderlab(*arguments, "12=s0001")
    loaderlab(*arguments, "12=s0002")
    page = written("feedback/s0002/01_sums/sums_exercises.html", "A classmate's work and mark")
    assert "was s0002's until now" in loaderlab(*arguments, "12=s0003")
    assert not page.exists()
    assert collect(download({"twinsam_12_950_a.ipynb": work("sam again")})).replaced == ["s0003"]
    assert stored() == {"s0001": "ann", "s0003": "sam again"}


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle_goes_by_name_and_then_by_its_worksheet(enrol, collect, joint):
    enrol(PLAIN_ROSTER)
    members = {
        f"Ann Madeup_501_assignsubmission_file{joint}x.ipynb": work("ann"),
        f"Ann Madeup_501_assignsubmission_file{joint}helper.py": "x = 1",
        f"Sam Twin_502_assignsubmission_file{joint}x.ipynb": work("sam"),
        f"甲 学生_504_assignsubmission_file{joint}x.ipynb": work("jia"),
    }
    assert list(collect(download(members)).left) == ["Sam Twin (Moodle number 502)"]
    assert files_of("s0001") == {NAME, "helper.py"}  # No time is taken from the zip.
    with pytest.raises(DataError, match="same assignment"):
        collect("download.zip", times=written("other.csv", WORKSHEET.replace(" 50", " 60")))
    assert not collect("download.zip", times=written("sheet.csv", WORKSHEET)).left
    assert stored() == {"s0001": "ann", "s0003": "sam", "s0004": "jia"}
    assert "timestamp.txt" in files_of("s0001") - files_of("s0004")


def test_two_accounts_never_share_the_one_student_of_their_name(enrol, collect):
    enrol(PLAIN_ROSTER)
    first, second = (
        {f"Ann Madeup_{number}_assignsubmission_file/x.ipynb": work(str(number))}
        for number in (1, 2)
    )
    assert len(collect(download(first | second)).left) == 2
    collect(download(first))
    assert collect(download(second)).left
    assert stored() == {"s0001": "1"}


def test_no_roster_is_needed(collect):
    collect(download({"twinsam_12_1_a.ipynb": work("12"), "twinsam_13_2_a.ipynb": work("13")}))
    members = {
        f"{name}_assignsubmission_file/x.ipynb": work(name)
        for name in ("Ann Madeup_1", "Bo Double_2", "Bo Double_3")
    }
    members |= {"LATE_anon_aB3x9_5_a.ipynb": work("anonymous")}
    assert len(collect(download(members)).left) == 2
    assert stored() == {
        "12": "12",
        "13": "13",
        "Ann Madeup": "Ann Madeup_1",
        "anon_aB3x9": "anonymous",
    }
    with Gradebook("sqlite:///gradebook.db") as gradebook:
        assert gradebook.find_student("13").lms_user_id == "13"


def test_plain_names_are_matched_when_they_can_mean_one_student(enrol, collect):
    enrol(PLAIN_ROSTER)
    names = ("madeup ann", "Sam Twin", "s0002_Sam_Twin", "s0004_hw1", "s0003_Ann_Madeup")
    names += ("x_2027_11_a", "y_2027_11_a")
    members = {f"download/{name}.ipynb": work(name) for name in names}
    left = {"Sam Twin", "s0003_Ann_Madeup", "x_2027_11_a", "y_2027_11_a"}
    assert set(collect(download(members)).left) == {f"{name}.ipynb" for name in left}
    assert stored() == {
        "s0001": "madeup ann",
        "s0002": "s0002_Sam_Twin",
        "s0004": "s0004_hw1",
    }


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "gbk") for name in ("张三", "王芳", "刘洋")),
        *((name, "cp850") for name in ("Müller", "Jürgen", "Schäfer", "João", "Søren")),
        ("朱昊_image_classification", "gbk"),
        ("张三", "utf-8"),
    ],
)
def test_names_in_a_zip_that_does_not_state_their_encoding(collect, name, encoding):
    raw = name.encode(encoding)
    stand_in = "q" * len(raw)
    content = zipped({f"{stand_in}\\a.ipynb": work("mine")}).replace(stand_in.encode(), raw)
    assert collect(written("in.zip", content)).new == [name]


def test_a_notebook_is_known_by_what_is_left_of_its_cells(collect):
    other = Path("release/02_signs/signs_exercises.ipynb").read_bytes()
    members = {
        "s1/Untitled.ipynb": work("ids", strip=["metadata"]),
        f"s1/{NAME}": other,
        "s2/Copy.ipynb.txt": work("tests", strip=["metadata", "id"]),
        "s3/a.ipynb": other,
    }
    assert list(collect(download(members)).left) == ["s3"]
    assert stored() == {"s1": "ids", "s2": "tests"}


@pytest.mark.parametrize(
    ("old", "new", "days"),
    [
        ("a_11_900_a.ipynb", "a_11_950_a-1.ipynb", (20, 20)),
        ("11_1_assignsubmission_file/a.ipynb", "11_1_assignsubmission_file/a.ipynb", (20, 21)),
    ],
)
def test_an_older_download_replaces_nothing(collect, old, new, days):
    older = written("older.zip", zipped({old: work("first")}, day=days[0]))
    collect(download({new: work("second")}, day=days[1]))
    assert "older than" in next(iter(collect(older).left.values()))
    assert stored() == {"11": "second"}
    assert collect(older, force=True).replaced == ["11"]
    assert Path("replaced/11/01_sums/1", NAME).read_bytes() == work("second")


def test_a_fresh_download_of_old_work_does_not_undo_a_mailed_one(collect):
    collect(download({"s1.ipynb": work("first")}, day=20))
    collect(download({"s1.ipynb": work("mailed")}, day=21))
    assert collect(download({"s1.ipynb": work("first")}, day=22)).left
    assert stored() == {"s1": "mailed"}


def test_a_zip_writes_only_harmless_files_in_its_own_folder(collect, tmp_path):
    link = zipfile.ZipInfo("s1/link.py")
    link.external_attr = 0o120777 << 16
    names = ("../../out.py", "..\\out.py", "C:out.py", "aux.py", "Timestamp.txt", f"{NAME}/a.py")
    members = {f"s1/{name}": "x" for name in (*names, "data", "data/a.csv", "ok.py")}
    members |= {"s1/a.ipynb": work("s1"), link: "ok.py", "../out.ipynb": work("out")}
    found = collect(download(members))
    assert files_of("s1") == {NAME, "data", "ok.py"}
    assert not list(tmp_path.rglob("*out.*"))
    assert list(found.left) == [".."]
    assert found.remarks[-1] == "s1: 5 more not taken"


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_in_a_folder_are_not_followed(collect):
    written("in/s1/a.ipynb", work("s1"))
    Path("in/s1/seed.json").symlink_to(Path("loaderlab_course.json").resolve())
    Path("in/s1/answers").symlink_to(Path("source").resolve())
    Path("in/s2.ipynb").symlink_to(Path("source/01_sums", NAME).resolve())
    assert "link" in collect("in").left["s2.ipynb"]
    assert files_of("s1") == {NAME}


def patched(content, offset, form, value):
    """Change a field in every entry of a zip's index."""
    head, *entries = content.split(b"PK\x01\x02")
    field = struct.pack(form, value)
    entries = [entry[: offset - 4] + field + entry[offset - 4 + len(field) :] for entry in entries]
    return b"PK\x01\x02".join([head, *entries])


def test_one_bad_upload_stops_nobody_else(collect):
    one = zipped({"a.ipynb": work("x")})
    bad = {
        "password": patched(one, 8, "<H", 1),
        "damaged in the zip": patched(one, 16, "<I", 0),
        "over 100 MB": patched(one, 24, "<I", 4_000_000_000),
        "cut short": one[:-30],
        "unusual method": zipped({"a.ipynb": work("x")}, method=zipfile.ZIP_BZIP2),
        "over 200 notebooks": zipped({f"{number}.ipynb": "" for number in range(201)}),
        "whole download": zipped({"ann_11_900_a.ipynb": work("x")}),
    }
    many = {f"good/{number}.txt": "" for number in range(210)}
    members = {f"{words}.zip": content for words, content in bad.items()}
    found = collect(download(members | many | {"good/a.ipynb": work("good"), "good/z.py": "x"}))
    assert stored() == {"good": "good"}
    assert len(files_of("good")) == 201
    assert "z.py" in files_of("good")
    for words in bad:
        assert words in found.left[f"{words}.zip"]


def test_a_bad_download_is_refused_whole(collect, monkeypatch):
    content = zipped({f"s{number}.ipynb": work("x") for number in range(30)})
    with pytest.raises(DataError, match="would unpack to 3 GB"):
        collect(written("bomb.zip", patched(content, 24, "<I", 99_000_000)))
    with pytest.raises(DataError, match="damaged or cut short"):
        collect(written("cut.zip", content[:-30]))
    for limit, words in (("MAX_MEMBERS", "over 29 files"), ("_MAX_INDEX_BYTES", "list of files")):
        monkeypatch.setattr(f"autograde.course.collecting.downloads.{limit}", 29)
        with pytest.raises(DataError, match=words):
            collect(written("many.zip", content))
    assert not stored()


def test_a_full_disk_leaves_the_earlier_work_whole_with_its_time(collect, monkeypatch):
    def times(day):
        return written("times.csv", f"id,submitted\ns1,2027-01-{day}\ns2,2027-01-{day}\n")

    def everything():
        return {path: path.is_dir() or path.read_bytes() for path in Path("submitted").rglob("*")}

    collect(download({"s1.ipynb": work("first")}), times=times(15))
    before, later, write = everything(), times(16), Path.write_bytes
    origin = download({"s1.ipynb": work("second"), "s2.ipynb": work("new")})
    for last_straw in (b'"cells"', b" UTC", b"loaderlab-origin"):

        def until_full(path, content, last_straw=last_straw):
            if last_straw in content:
                write(path, content[:5])
                raise OSError(errno.ENOSPC, "No space left on device")
            return write(path, content)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", until_full)
            assert len(collect(origin, times=later).left) == 2
        assert everything() == before
    found = collect(origin, times=later)
    assert (found.replaced, found.new) == (["s1"], ["s2"])


def test_dropping_a_file_or_changing_an_init_file_is_new_work(collect, course, loaderlab):
    files = {"s1/a.ipynb": work("same"), "s1/pkg/__init__.py": "x = 1", "s1/helper.py": ""}
    collect(download(files, day=20))
    loaderlab("class", "grade", "1")
    files["s1/pkg/__init__.py"] = "x = 2"
    assert collect(download(files, day=22)).replaced == ["s1"]
    assert marks(course, "01_sums")[0].status == "not graded"
    del files["s1/helper.py"]  # It was the newest, so what is left is dated earlier.
    assert collect(download(files, day=21)).replaced == ["s1"]
    assert files_of("s1") == {NAME, "pkg/__init__.py"}
    assert collect(download(files, day=21)).unchanged == ["s1"]


def test_going_back_to_an_earlier_answer_counts_when_its_time_is_later(collect):
    for day, words in ((15, "first"), (16, "second"), (17, "first")):
        times = written("times.csv", f"id,submitted\ns1,2027-01-{day}\n")
        assert not collect(download({"s1.ipynb": work(words)}), times=times).left
    assert stored() == {"s1": "first"}


def test_canvas_numbers_in_file_names_are_no_versions(collect):
    members = {
        "ann_11_900_lab-1.ipynb": work("ann"),
        "ann_11_901_lab-2.ipynb": Path("release/02_signs/signs_exercises.ipynb").read_bytes(),
        "ann_11_902_part-1.py": "x = 1",
        "ann_11_903_part-2.py": "x = 2",
        "bo_12_904_lab-1.ipynb": work("one"),
        "bo_12_905_lab-2.ipynb": work("another"),
    }
    assert "2 different notebooks" in collect(download(members)).left["bo (Canvas user 12)"]
    assert stored() == {"11": "ann"}
    assert files_of("11") == {NAME, "part-1.py", "part-2.py"}


def test_canvas_names_keep_their_combining_marks(enrol, collect):
    enrol("id,first_name,last_name\ns1,कमल,नकली\ns2,कमला,नकली\ns3,สมมุติ,ชื่อ\n")
    names = {"s1": "नकलीकमल_11", "s2": "नकलीकमला_LATE_12", "s3": "ชื่อสมมุติ_13"}
    members = {f"{name}_900_a.ipynb": work(student) for student, name in names.items()}
    assert not collect(download(members)).left
    assert stored() == {student: student for student in names}


# The headings, labels and formats of time are those of Moodle's language packs.
MOODLE_LANGUAGES = {
    "en": (
        "Identifier,Full name,Email address,Status,Group,Grade,Last modified (submission),"
        "Last modified (grade)",
        "Participant ",
        "Saturday, 16 January 2027, 3:05 PM",
    ),
    "zh_cn": (
        "识别码,全名,Email地址,状态,群组,成绩,最后修改（学生）,最后修改（教师）",
        "参与者",
        "2027年01月16日 星期六 15:05",
    ),
    "de": (
        "ID-Nr.,Name,E-Mail,Status,Gruppe,Bewertung,Zuletzt geändert (Abgabe),"
        "Zuletzt geändert (Bewertung)",
        "Teilnehmer/in",
        "Samstag, 16. Januar 2027, 15:05",
    ),
}
GROUP_WORK = {
    "Red team_1_assignsubmission_file/x.ipynb": "red",
    "Default group_assignsubmission_file/x.ipynb": "default",
}


def group_worksheet(language):
    headings, label, time = MOODLE_LANGUAGES[language]
    return written(
        "sheet.csv",
        f"""{headings}
{label}1,Ann Madeup,ann@example.org,Nothing,Blue team,,-,-
{label}2,Sam Twin,sam1@example.org,Done,Red_team,,"{time}",-
{label}3,Sam Twin,sam2@example.org,Done,Red_team,,"{time}",-
{label}4,学生甲,,Done,Default group,,"{time}","{time.replace("16", "20")}"
""",
    )


@pytest.mark.parametrize("language", MOODLE_LANGUAGES)
def test_moodle_group_work_goes_to_the_members(enrol, collect, course, language):
    enrol(PLAIN_ROSTER)
    set_late_policy(course, "01_sums", due="2027-01-15 UTC")
    origin = download({name: work(words) for name, words in GROUP_WORK.items()})
    assert all("--times" in reason for reason in collect(origin).left.values())
    assert not stored()

    assert not collect(origin, times=group_worksheet(language)).left
    # Ann is participant 1, and the red team is group 1.
    assert stored() == {"s0002": "red", "s0003": "red", "s0004": "default"}
    times = {SubmissionFolder(course, "01_sums", student).time for student in stored()}
    assert times == {datetime(2027, 1, 16, 15, 5)}

    again = download({next(iter(GROUP_WORK)): work("red again")}, day=21)
    assert collect(again).replaced == ["s0002", "s0003"]


def test_a_group_can_be_named_and_corrected_by_hand(enrol, collect):
    enrol(PLAIN_ROSTER)
    origin = download({next(iter(GROUP_WORK)): work("red")})
    collect(origin, matches={"1": "s0001"})
    collect(origin, matches={"1": "s0002, s0004"})
    assert stored() == {"s0002": "red", "s0004": "red"}
    collect(origin, matches={"1": "s0002,s0003"})
    assert collect(origin).unchanged == ["s0002", "s0003"]
    assert stored() == {"s0002": "red", "s0003": "red"}


def test_an_older_moodle_names_each_member_of_a_group(enrol, collect):
    enrol(PLAIN_ROSTER)
    members = {f"Red team-Sam Twin_{n}_assignsubmission_file_/x.ipynb": work("red") for n in (2, 3)}
    assert collect(download(members), times=group_worksheet("en")).new == ["s0002", "s0003"]


@pytest.mark.parametrize("language", MOODLE_LANGUAGES)
def test_a_worksheet_serves_as_roster_in_any_language(language):
    sheet = group_worksheet(language)
    written(sheet, sheet.read_text(encoding="utf-8").replace("甲,,", "甲,jia@example.org,"))
    roster = read_roster(sheet)
    assert len(roster) == 4
    assert roster["jia@example.org"] == {"last_name": "学生甲", "email": "jia@example.org"}


@pytest.mark.filterwarnings("default")
def test_a_roster_that_is_not_unicode_shows_how_it_was_read(loaderlab):
    written("roster.csv", "学号,姓名\n007,学生甲\n008,学生乙\n".encode("gbk"))
    printed = loaderlab("class", "init", ".", "--roster", "roster.csv")
    assert "Note: roster.csv is not UTF-8" in printed
    assert "学号,姓名" in printed
    assert "encoding=" not in printed


def test_a_mistyped_file_name_makes_no_student(enrol, collect, course):
    enrol(PLAIN_ROSTER)
    origin = download({"s00O1.ipynb": work("ann"), "guest.ipynb": work("guest")})
    assert "the nearest: s0001" in collect(origin).left["s00O1.ipynb"]
    assert course.students() == ["s0001", "s0002", "s0003", "s0004"]
    collect(origin, matches={"s00O1.ipynb": "s0001", "guest.ipynb": "s0005"})
    assert stored() == {"s0001": "ann", "s0005": "guest"}


def test_without_a_roster_a_corrected_name_takes_the_mistyped_student_away(collect, course):
    origin = download({"s00O1.ipynb": work("ann")})
    collect(origin)
    collect(origin, matches={"s00O1.ipynb": "s0001"})
    assert collect(origin).left
    assert course.students() == ["s0001"]


def test_a_removed_student_is_in_no_list_and_loses_nothing(enrol, collect, course, loaderlab):
    enrol(PLAIN_ROSTER)
    collect(download({"madeupann_11_900_a.ipynb": work("first")}))
    origin = download({"madeupann_11_901_a.ipynb": work("second")})
    collect(origin)
    loaderlab("class", "grade", "1")
    with course.gradebook() as gradebook:
        place = (Path(NAME).stem, "01_sums", "s0001")
        gradebook.find_grade("double_check", *place).manual_score = 0.75
        gradebook.find_comment("double", *place).manual_comment = "差不多"
        gradebook.db.commit()

    assert "not in the class" in loaderlab("class", "remove", "s9", status=2)
    loaderlab("class", "remove", "S0001")
    assert "was removed" in collect(origin).left["madeupann (Canvas user 11)"]
    assert "s0001" not in loaderlab("class", "export")
    kept = Path("removed/s0001/1")
    assert (kept / "submitted/01_sums" / NAME).read_bytes() == work("second")
    assert (kept / "replaced/01_sums/1" / NAME).read_bytes() == work("first")
    assert list(kept.glob("feedback/01_sums/*.html"))
    entries = json.loads((kept / "gradebook.json").read_bytes())["assignments"]["01_sums"]
    assert 0.75 in [grade["manual_score"] for grade in entries["grades"]]
    assert "差不多" in [comment["manual_comment"] for comment in entries["comments"]]

    enrol(PLAIN_ROSTER)
    shutil.move(kept / "submitted", "submitted/s0001")
    assert collect(origin).unchanged == ["s0001"]
    loaderlab("class", "grade", "1")
    assert marks(course, "01_sums")[0].status == "graded"
