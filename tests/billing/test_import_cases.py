"""Calendars and tables as other programs write them, damaged ones, and ones that would never end."""

import base64
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import psutil
import pytest

from minutebook.billing.imports import reading
from minutebook.billing.imports.reader import read
from minutebook.errors import InvalidInput
from tests.support import effort
from tests.support.clock import minute
from tests.support.imports import calendar, event, imported, send

CASES = Path(__file__).parents[1] / "import_cases"
# Each file's added minutes, and what is left out.
RIGHT = {
    "until-date.ics": (180, {}),
    "out-of-office.ics": (60, {"out_of_office": 1}),
    "private.ics": (60, {"private": 1}),
    "tentative.ics": (60, {"tentative": 1}),
    "same-uid.ics": (120, {}),
    "trailing-spaces.ics": (60, {}),
    "display-zone.ics": (0, {"unreadable": 1}),
    "override-no-title.ics": (180, {}),
    "apple-todo.ics": (60, {}),
    "zone-is-a-folder.ics": (30, {"unreadable": 1}),
    "endless.ics": (30, {"unreadable": 1}),
    "google.zip": (60, {}),
    "toggl-dash.csv": (60, {}),
    "kimai-break.csv": (420, {}),
    "seconds.csv": (30, {}),
    "outlook.csv": (60, {}),
    "clock-change.csv": (60, {}),
    "title.csv": (90, {}),
    "total.csv": (90, {}),
    "datetime-cell.csv": (90, {}),
}


def send_bytes(api, content, **fields):
    return send(api, "", content=base64.b64encode(content).decode(), dry_run=True, **fields)


def case(api, name, **fields):
    return send_bytes(api, (CASES / name).read_bytes(), **fields).json()


@pytest.mark.parametrize("name", RIGHT)
def test_a_file_gives_its_minutes(api, name):
    found = case(api, name, project="Acme", email="me@example.com", tz="America/New_York")
    assert (found["added_minutes"], found["left_out"]) == RIGHT[name]


def test_what_the_rows_are_called(api):
    assert [row["title"] for row in case(api, "override-no-title.ics")["rows"]] == ["Acme call"] * 3
    assert case(api, "outlook.csv")["rows"][0]["title"] == "Acme call"
    assert case(api, "toggl-dash.csv")["left_out"] == {"no_project": 1}
    assert (
        "'(UTC-05:00) Eastern Time (US & Canada)' is unknown"
        in case(api, "display-zone.ics")["left_out_rows"][0]["reason"]
    )


def test_a_duration_settles_a_time_that_comes_twice(api):
    november = {"from": "2026-11-01", "to": "2026-11-30", "tz": "America/New_York"}
    assert case(api, "clock-change.csv", project="Acme", **november)["added_minutes"] == 40


def test_one_files_time_zone_is_not_the_next_ones(api):
    starts = [case(api, f"zone-{name}.ics")["rows"][0]["start"][11:16] for name in ("first", "second")]
    assert starts == ["09:00", "18:00"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("clockify-spanish.csv", "date, start, and end or duration.*'Fecha de inicio'"),
        ("harvest.csv", "has no start times"),
    ],
)
def test_a_refusal_names_what_was_found_and_what_is_needed(name, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_here((CASES / name).read_bytes())


def test_an_archive_of_several_calendars_names_them(api):
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name in ("work.ics", "home.ics"):
            files.writestr(name, calendar())
    assert "'work.ics', 'home.ics'" in send_bytes(api, archive.getvalue()).json()["error"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    ["date,start,end,note\n2026-12-14,9:00,10:00,Müller", calendar(event("1", "Müller", "0900", "1000"))],
)
def test_another_encoding_is_refused(text, encoding):
    with pytest.raises(InvalidInput, match="not UTF-8"):
        read_here(text.encode(encoding))


@pytest.mark.slow
def test_a_rule_that_never_comes_true_is_refused_and_leaves_no_process(api, monkeypatch):
    monkeypatch.setattr(reading, "MOST_SECONDS", 1)
    never = calendar(
        *(
            event(uid, "Acme", "0900", "1000", "RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30")
            for uid in range(200)
        )
    )
    with ThreadPoolExecutor(6) as pool:
        answers = [pool.submit(send, api, never) for _ in range(6)]
        assert api.get("/reports/totals").status_code == 200
    assert {answer.result().json()["code"] for answer in answers} == {"invalid_import", "import_busy"}
    assert not [
        child
        for child in psutil.Process().children()
        if "minutebook.billing.imports.reader" in child.cmdline()
    ]


def test_a_file_that_needs_too_much_memory_is_refused(api, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_MEMORY", 2**20)
    assert "takes over 1 MB" in send(api, calendar()).json()["error"]


def test_years_of_other_meetings_are_not_counted(api):
    old = [event(uid, "Old", "0900", "1000", day="20200101") for uid in range(10_001)]
    assert (
        imported(api, calendar(*old, event("new", "Call", "0900", "1000")), project="Acme")["added_minutes"]
        == 60
    )


def read_here(content):
    span = minute("2026-12-01T00:00Z"), minute("2027-01-01T00:00Z")
    return read(reading.Task(content, span, "America/New_York", span[1], None, None))


@pytest.mark.parametrize("seed", range(effort.cases(20)))
def test_a_damaged_file_gives_entries_or_a_refusal(seed):
    dice = random.Random(seed)
    pieces = [
        b"",
        b"\n",
        b"\r\n ",
        b'"',
        b",",
        b";",
        b":",
        b"0",
        b"99",
        b"-",
        b"=",
        b"\xff",
        b"T",
        b"END:VEVENT\n",
        b"BEGIN:",
    ]
    for name in RIGHT:
        content = bytearray((CASES / name).read_bytes())
        for _ in range(dice.randint(1, 4)):
            at = dice.randrange(len(content))
            content[at : at + dice.randrange(3)] = dice.choice(pieces)
        with suppress(InvalidInput):
            entries = read_here(bytes(content))
            assert all(0 < entry.span[1] - entry.span[0] < 1440 for entry in entries.found)
