"""Added time from calendars and CSV files."""

import base64

import pytest

from tests.support.billing import DAY, billed, close, correct, refusal, set_client, work
from tests.support.imports import calendar, event, imported, send
from tests.support.postgresql import on_both_databases


def added(api):
    live = [each for each in api.get("/corrections").json()["corrections"] if not each["undone_at"]]
    return sorted(f"{each['start'][5:16]}-{each['end'][11:16]} {each['project']}" for each in live)


@pytest.fixture
def api(serve):
    api = serve()
    for name in ("Acme", "Beta"):
        set_client(api, name)
    return api


def test_a_meeting_goes_to_the_one_client_in_its_title_and_the_rest_are_listed_or_counted(api):
    text = calendar(
        event("1", "Call with ACME's team", "0900", "1000"),
        event("2", "Acmeology", "1000", "1030"),
        event("3", "Acme and Beta", "1030", "1100"),
        event("4", "Acme", "1100", "1200", "STATUS:CANCELLED"),
        event("5", "Acme", "1200", "1300", "ATTENDEE;PARTSTAT=DECLINED:mailto:Me@example.com"),
        event("6", "Acme", "", "", "DTSTART;VALUE=DATE:20261222"),
        event("7", "Acme", "1300", "1400", "TRANSP:TRANSPARENT"),
        event("8", "Acme", "1730", "1830", day="20261225"),
        event("9", "Acme", "1400", "1500", "RRULE:FREQ=SECONDLY"),
        event("10", "Acme", "", "", "DTSTART;TZID=Nowhere/Land:20261222T100000"),
        event("11", "Acme", "1500", "1600", day="20261130"),
    )
    preview = imported(api, text, email="me@example.com", dry_run=True)
    assert [row["project"] for row in preview["rows"]] == ["Acme", None, None]
    once = dict.fromkeys(["cancelled", "declined", "all_day", "free", "future"], 1)
    assert preview["left_out"] == {**once, "unreadable": 2, "no_project": 2}
    assert (preview["id"], preview["effects"][0]["after"]["billed_minutes"], added(api)) == (None, 60, [])
    assert "Someone declined 1 meeting" in imported(api, text, dry_run=True)["notices"][0]

    imported(api, text, email="me@example.com")
    assert api.get("/reports/timesheet").json()["rows"][0]["description"] == "Call with ACME's team"


def test_a_series_keeps_its_clock_time_and_its_project(api):
    weekly = [
        "DTSTART;TZID=W. Europe Standard Time:20261019T090000",
        "DURATION:PT30M",
        "RRULE:FREQ=WEEKLY;COUNT=8",
    ]
    text = calendar(event("s", "Weekly", "", "", *weekly))
    october = {"from": "2026-10-01", "to": "2026-10-31"}
    keys = [row["key"] for row in imported(api, text, **october, dry_run=True)["rows"]]
    imported(api, text, **october, choices=dict.fromkeys(keys, "Beta"))
    imported(api, calendar(event("s", "Renamed", "", "", *weekly), event("t", "WEEKLY", "1500", "1530")))
    assert added(api) == [
        "10-19T07:00-07:30 Beta",
        "10-26T08:00-08:30 Beta",
        "12-07T08:00-08:30 Beta",
        "12-21T15:00-15:30 Beta",
    ]


@on_both_databases
def test_again_adds_only_what_is_new_a_move_replaces_and_one_undo_takes_it_back(api):
    daily = event("d", "Beta daily", "0800", "0815", "RRULE:FREQ=DAILY;COUNT=2")
    first = calendar(event("1", "Acme", "0900", "1000"), event("2", "Acme", "1100", "1200"), daily)
    imported(api, first)
    before = added(api)
    again = imported(api, first)
    assert (again["id"], again["left_out"]) == (None, {"known": 4})

    moved_once = event("d", "Beta daily", "0830", "0845", "RECURRENCE-ID:20261222T080000Z", day="20261222")
    cancelled = event("2", "Acme", "1100", "1200", "STATUS:CANCELLED")
    second = imported(api, calendar(event("1", "Acme", "0930", "1030"), cancelled, daily, moved_once))
    assert added(api) == ["12-21T08:00-08:15 Beta", "12-21T09:30-10:30 Acme", "12-22T08:30-08:45 Beta"]
    assert (second["withdrawn"], [row["moved"] for row in second["rows"]]) == (3, [True, True])

    assert api.delete(f"/corrections/imports/{second['id']}").json() == {"id": 2, "undone": 2, "restored": 3}
    assert added(api) == before
    api.delete("/corrections/imports/1").raise_for_status()
    assert added(api) == []
    imported(api, first)
    assert added(api) == before


@pytest.mark.parametrize(
    ("method", "day", "second"),
    [
        ("CANCEL", "20261222", []),
        ("REQUEST", "20261222", ["12-22T11:00-11:15 Beta"]),
        ("REQUEST", "20270105", []),
    ],
)
def test_a_mailed_change_to_one_meeting_spares_the_rest_of_its_series(api, method, day, second):
    imported(api, calendar(event("d", "Beta daily", "0800", "0815", "RRULE:FREQ=DAILY;COUNT=3")))
    one = event("d", "Beta daily", "1100", "1115", "RECURRENCE-ID:20261222T080000Z", day=day)
    imported(api, calendar(f"METHOD:{method}", one))
    assert added(api) == ["12-21T08:00-08:15 Beta", *second, "12-23T08:00-08:15 Beta"]


def test_the_command_shows_what_an_import_only_takes_back(api, cli, home):
    imported(api, calendar(event("1", "Acme", "0900", "1000")))
    (file := home / "cancel.ics").write_text(calendar("METHOD:CANCEL", event("1", "Acme", "0900", "1000")))
    done = cli("correct", "import", file, "--month", "this", input="y\n")
    assert "Add 0m, and take back 1 correction?" in done.stderr
    assert "Acme 2026-12-21 1h 00m" in " ".join(done.stdout.split())


@pytest.mark.parametrize(("choice", "right"), [(None, {"Acme": 60}), ("Beta", {"Acme": 60, "Beta": 60})])
def test_a_trimmed_meetings_rest_follows_the_choice(api, choice, right):
    correct(api, "add", project="Acme", start="2026-12-21T11:00Z", end="2026-12-21T12:00Z")
    text = calendar(event("1", "Acme", "1000", "1200"))
    [row] = imported(api, text)["rows"]
    api.delete("/corrections/1").raise_for_status()
    imported(api, text, choices={row["key"]: choice})
    assert billed(api) == right


def test_what_is_gone_from_the_same_calendar_is_taken_back_unless_it_is_kept(api):
    kept, deleted = event("1", "Acme", "0900", "1000"), event("2", "Acme", "1100", "1200", day="20261222")
    imported(api, calendar(kept, deleted))
    assert imported(api, calendar(kept), to="2026-12-21")["withdrawn"] == 0
    assert imported(api, calendar("METHOD:REQUEST", kept))["withdrawn"] == 0
    still_billed = imported(api, calendar(kept), take_back=False)["notices"][1]
    assert "1 earlier row of these days, such as 'Acme' on 2026-12-22" in still_billed
    assert [row["start"][:10] for row in imported(api, calendar(kept))["taken_back"]] == ["2026-12-22"]
    assert billed(api) == {"Acme": 60}


def test_another_calendar_takes_nothing_back(api):
    both = event("1", "Acme", "0900", "1000")
    imported(api, calendar("X-WR-CALNAME:Work", both, event("2", "Acme", "1100", "1200")))
    assert imported(api, calendar("X-WR-CALNAME:Home", both))["withdrawn"] == 0
    assert imported(api, calendar(event("3", "Beta", "1300", "1400")))["withdrawn"] == 0
    assert imported(api, calendar("X-WR-CALNAME:Work"))["withdrawn"] == 2


def test_two_calendars_of_one_name_are_told_apart_by_their_meetings(api):
    imported(api, calendar("X-WR-CALNAME:Calendar", event("1", "Acme", "0900", "1000")))
    imported(api, calendar("X-WR-CALNAME:Calendar", event("2", "Beta", "1100", "1200")))
    assert billed(api) == {"Acme": 60, "Beta": 60}


@pytest.mark.parametrize(("title", "client"), [("Beta planning", "Beta"), ("Planning", "Acme")])
def test_a_renamed_meeting_replaces_its_import(api, title, client):
    imported(api, calendar(event("1", "Acme planning", "0900", "1000")))
    assert imported(api, calendar(event("1", title, "0900", "1000")))["withdrawn"] == 1
    assert billed(api) == {client: 60}


def test_a_renamed_meeting_keeps_the_project_that_was_chosen_against_its_title(api):
    text = calendar(event("1", "Acme planning", "0900", "1000"))
    [row] = imported(api, text, dry_run=True)["rows"]
    imported(api, text, choices={row["key"]: "Beta"})
    imported(api, text.replace("planning", "review"))
    assert billed(api) == {"Beta": 60}


LOGIN, REPORT, DEPLOY = "02,9:00,11:00,Acme,Login", "07,9:00,10:30,Beta,Report", "21,9:00,10:00,Acme,Deploy"


@pytest.mark.parametrize(
    ("rows", "acme", "beta"),
    [
        pytest.param([LOGIN, REPORT, "21,9:00,10:00,Beta,Deploy"], 120, 150, id="another client"),
        pytest.param([LOGIN, REPORT, "18,9:00,10:00,Acme,Deploy"], 180, 90, id="the last row's date"),
        pytest.param([LOGIN, DEPLOY], 180, 90, id="only one client's rows"),
        pytest.param(["02,8:00,8:30,Acme,Login", "22,9:00,10:00,Beta,Other"], 210, 150, id="another file"),
        pytest.param([REPORT, DEPLOY, "23,9:00,10:00,Acme,Login"], 240, 90, id="a later range"),
    ],
)
def test_a_second_table_bills_each_hour_once(api, rows, acme, beta):
    for each in ([LOGIN, REPORT, DEPLOY], rows):
        imported(api, "date,start,end,client,note\n" + "".join(f"2026-12-{row}\n" for row in each))
    assert billed(api) == {"Acme": acme, "Beta": beta}


def test_a_table_says_nothing_of_a_calendars_meetings(api):
    imported(api, calendar("X-WR-CALNAME:Work", event("1", "Acme", "1400", "1500")))
    assert imported(api, f"date,start,end,client,note\n2026-12-{DEPLOY}")["notices"] == []


def test_googles_out_of_office_is_left_out(api):
    text = calendar(event("1", "Out of office", "0900", "1700"))
    assert imported(api, text, project="Acme")["left_out"] == {"out_of_office": 1}


def test_a_refusal_quotes_the_heading_and_not_the_title(api):
    refusal = send(api, "Stunden;;\nDatum;Beginn;Ende\n01.12.2026;9:00;10:00").json()["error"]
    assert "'Datum', 'Beginn', 'Ende'" in refusal


def test_a_corrected_row_replaces_its_import_and_other_days_stay(api):
    heading = "date,start,end,project,note\n"
    imported(api, f"{heading}2026-12-07,9:00,10:00,Acme,Call\n2026-12-14,9:00,11:00,Acme,Call")
    imported(api, f"{heading}2026-12-14,13:00,15:00,Acme,Call")
    assert added(api) == ["12-07T09:00-10:00 Acme", "12-14T13:00-15:00 Acme"]


@pytest.mark.parametrize(
    ("cause", "line"),
    [
        ("private", "CLASS:CONFIDENTIAL"),
        ("out_of_office", "X-MICROSOFT-CDO-BUSYSTATUS:OOF"),
        ("tentative", "ATTENDEE;PARTSTAT=TENTATIVE:mailto:me@example.com"),
        ("unanswered", "ATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:me@example.com"),
        ("delegated", "ATTENDEE;PARTSTAT=DELEGATED:mailto:me@example.com"),
    ],
)
def test_what_may_be_no_work_is_added_only_on_purpose_and_then_stays(api, cause, line):
    text = calendar("X-WR-CALNAME:me@example.com", event("1", "Leaving Acme", "0900", "1000", line))
    [row] = imported(api, text)["left_out_rows"]
    assert (row["title"], row["start"][:16], row["cause"], added(api)) == (
        "Leaving Acme",
        "2026-12-21T09:00",
        cause,
        [],
    )
    imported(api, text, choices={row["key"]: "Acme"})
    assert imported(api, text)["left_out"] == {"known": 1}
    [note] = [each["note"] for each in api.get("/corrections").json()["corrections"]]
    assert note == (None if cause == "private" else "Leaving Acme")


def test_the_owner_is_the_one_who_is_in_every_meeting(api):
    def meeting(number, mine, theirs):
        people = (
            f"ATTENDEE;PARTSTAT={mine}:mailto:me@x.org",
            f"ATTENDEE;PARTSTAT={theirs}:mailto:{number}@x.org",
        )
        return event(number, "Acme", f"1{number}00", f"1{number}30", *people)

    meetings = meeting(1, "DECLINED", "ACCEPTED"), meeting(2, "ACCEPTED", "DECLINED")
    found = imported(api, calendar(*meetings), dry_run=True)
    assert (found["left_out"], found["needs_email"]) == ({"unknown_answer": 2}, True)
    found = imported(api, calendar(*meetings, meeting(3, "ACCEPTED", "ACCEPTED")))
    assert (found["left_out"], found["added_minutes"]) == ({"declined": 1}, 60)


def test_a_bad_entry_costs_only_itself_and_only_in_the_range(api):
    bad = [
        event(day, "Bad", "0900", "1000", "RRULE:FREQ=OFTEN;UNTIL=" + day, day=day)
        for day in ("20261201", "20250101")
    ]
    revised = [
        event("r", "Acme", start, "1300", f"SEQUENCE:{number}")
        for number, start in ((2, "1230"), (1, "1200"))
    ]
    folded = (
        calendar(*bad, *revised, event("f", "Acme Müller", "1400", "1500"))
        .encode()
        .replace(b"\xc3", b"\xc3\r\n ")
    )
    found = send(api, "", content=base64.b64encode(folded).decode()).json()
    assert [(row["title"], row["minutes"]) for row in found["rows"]] == [("Acme", 30), ("Acme Müller", 60)]
    assert [(row["title"], row["cause"]) for row in found["left_out_rows"]] == [("Bad", "unreadable")]

    found = imported(
        api, "date,start,end,note\n2026-12-14,9:00,10:00,Acme\n2026-12-15,soon,,Bad\n2026-11-15,soon,,Old"
    )
    [row] = found["left_out_rows"]
    assert (found["added_minutes"], row["title"], row["reason"][:18]) == (60, "Bad", "Line 3 has a start")


def test_a_choice_fills_its_series_and_a_projects_name_suggests_it(api):
    work(api, "a", "acme/storefront", "10:00", "10:01")
    text = calendar(
        event("d", "Daily", "0800", "0815", "RRULE:FREQ=DAILY;COUNT=3"),
        event("s", "Storefront demo", "0900", "1000"),
    )
    first, demo, *_ = imported(api, text, dry_run=True)["rows"]
    assert demo["project"] == "acme/storefront"
    assert [row["project"] for row in imported(api, text, choices={first["key"]: "Beta"})["rows"]].count(
        "Beta"
    ) == 3


def test_a_terminal_chooses_for_each_series(api, cli, home, monkeypatch):
    meetings = (
        event("d", "Daily", "0800", "0815", "RRULE:FREQ=DAILY;COUNT=3"),
        event("t", "Dentist", "0900", "1000"),
    )
    (file := home / "work.ics").write_text(calendar(*meetings))
    words = "correct", "import", file, "--month", "this"
    assert cli(*words, "--choose", "daily", "Acme", "--dry-run", "--json").json["added_minutes"] == 45
    monkeypatch.setattr("minutebook.cli.output.is_at_a_terminal", lambda: True)
    cli(*words, input="Beta\n\ny\n")
    assert billed(api) == {"Beta": 45}


def test_one_that_was_undone_by_itself_stays_away(api):
    text = calendar(event("1", "Acme", "0900", "1000"))
    imported(api, text)
    api.delete("/corrections/1").raise_for_status()
    assert imported(api, text)["added_minutes"] == 0


@pytest.mark.parametrize("change", [{"day": "20261222"}, {}], ids=["moved", "cancelled"])
def test_a_trimmed_meeting_gets_its_rest_once_there_is_room(api, change):
    second = event("2", "Beta", "1030", "1130")
    imported(api, calendar(event("1", "Acme", "1000", "1100"), second))
    assert billed(api)["Beta"] == 30
    changed = calendar(
        event("1", "Acme", "1000", "1100", *([] if change else ["STATUS:CANCELLED"]), **change), second
    )
    assert "known" not in imported(api, changed)["left_out"]
    assert billed(api)["Beta"] == 60
    assert imported(api, changed)["added_minutes"] == 0
    api.delete("/corrections/imports/2").raise_for_status()
    assert billed(api) == {"Acme": 60, "Beta": 30}


def test_a_title_that_has_gone_to_two_projects_decides_nothing(api):
    correct(api, "add", project="Acme", start="08:00", end="08:30", note="Call")
    correct(api, "add", project="Beta", start="09:00", end="09:30", note="call")
    assert imported(api, calendar(event("1", "Call", "1000", "1100")))["left_out"] == {"no_project": 1}


@pytest.mark.parametrize(
    ("cause", "of_calendar", "of_event"),
    [
        ("cancelled", "METHOD:CANCEL", "SEQUENCE:1"),
        ("free", "METHOD:PUBLISH", "X-MICROSOFT-CDO-BUSYSTATUS:FREE"),
        ("declined", "METHOD:PUBLISH", "ATTENDEE;PARTSTAT=DECLINED;EMAIL=me@example.com:/a/principal/"),
    ],
)
def test_other_ways_to_say_that_a_meeting_took_no_time(api, cause, of_calendar, of_event):
    text = calendar(of_calendar, event("1", "Acme", "1000", "1100", of_event))
    assert imported(api, text, email="me@example.com")["left_out"] == {cause: 1}


def test_overlaps_are_trimmed_and_closed_days_left_out(api):
    correct(api, "add", project="Beta", start="09:20", end="09:40")
    work(api, "a", "acme/api", "2026-12-21T10:00:00Z", "2026-12-21T10:05:00Z")
    close(api, "Acme", "2026-12-21", "2026-12-21")
    times = [("0900", "1000"), ("0930", "1030"), ("1000", "1015")]
    today = [event(start, "Acme", start, end, day="20261225") for start, end in times]
    found = imported(api, calendar(event("closed", "Acme", "0900", "1000"), *today))
    assert billed(api) == {"Acme": 5 + 70, "Beta": 20}
    assert found["left_out"] == {"closed": 1, "overlapped": 1}
    assert "Trimmed 50m off 2 rows" in found["notices"][1]


@pytest.mark.parametrize(
    "export",
    [
        "/calendar.ics",
        *(f"/reports/timesheet?email=a@example.com&format={form}" for form in ("csv", "toggl", "kimai")),
    ],
)
def test_our_own_exports_are_left_out(api, export):
    work(api, "a", "acme/api", "10:00", "10:30")
    found = imported(api, api.get(export).raise_for_status().text, project="Acme")
    assert (found["added_minutes"], found["left_out"]) == (0, {"own_export": 1})


@pytest.mark.parametrize(
    "text",
    [
        "User,Email,Client,Project,Task,Description,Billable,Start date,Start time,End date,End time,"
        "Duration\n"
        "A,me@example.com,Acme,Site,,Call,Yes,2026-12-14,14:00:00,2026-12-14,15:30:00,01:30:00\n"
        "B,other@example.com,Acme,Site,,Call,Yes,2026-12-15,14:00:00,2026-12-15,15:30:00,01:30:00\n",
        '"Project","Client","Description","Email","Start Date","Start Time","End Date","End Time"\r\n'
        '"Site","acme","Call","me@example.com","12/14/2026","02:00:00 PM","12/14/2026","03:30:00 PM"\r\n',
        "\ufeffsep=;\r\nDate;Start;Duration;Project;Note\r\n14.12.2026;14:00;1,5;Acme;Call\r\n;;;;\r\n",
        'date, start, duration, project, note\n14/12/26, 2pm, "1,5", Acme , Call',
        "date\tstart\tend\tproject\tnote\r2026/12/14\t2\t3:30pm\tACME\tCall\r",
        "start,minutes,note\n2026-12-14T15:00:00+01:00,90,Acme call\n",
    ],
)
def test_a_table_as_each_tool_or_person_writes_it(api, text):
    imported(api, text, email="me@example.com")
    assert added(api) == ["12-14T14:00-15:30 Acme"]
    assert imported(api, text, email="me@example.com")["added_minutes"] == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,start,end\n03/12/2026,9:00,10:00", "the day or the month may come first"),
        ("date,start,duration,project\n2026-12-14,9:00,1,5,Acme", "Line 2 has more cells"),
        ("date,start,hours,note\n2026-12-14,9:00,1,5,", "Line 2 may have hours that a comma has split"),
        ("user,date,start,end\nMe,2026-12-14,9:00,9:30\nAna,2026-12-14,10:00,11:00", "of 2 people"),
        ("date,start,duration\n2026-12-14,9:00,45", "Line 2 has a duration that is not a length"),
        ("date,start,end\n\n2026-12-14,10:00,9:00", "Line 3 ends before it starts"),
        ("date,start,end\n31.02.2026,9:00,10:00", "has no date"),
        ("date,start,end,email\n2026-12-14,9:00,10:00,a@x\n2026-12-14,9:00,10:00,b@x", "rows of 2 people"),
        ("hello", "neither a calendar nor CSV"),
        ("", "empty"),
        ("BEGIN:VCALENDAR\nBEGIN:VEVENT\n", "cut short"),
        pytest.param(
            "date,start,end\n" + "2026-12-14,9:00,10:00\n" * 10_001, "at most 10,000", id="too many"
        ),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(api, text, cause):
    answer = send(api, text)
    assert refusal(answer) == (400, "invalid_import")
    assert cause in answer.json()["error"]


def test_the_command_asks_first_and_undoes(api, cli, home):
    (file := home / "time.csv").write_text("date,start,end,note\n03/12/2026,23:30,0:15,Call\n")
    words = "correct", "import", file, "--month", "this", "--date-order", "dmy", "--project", "Acme"
    assert "Thu 2026-12-03 23:30–00:15" in cli(*words, input="n\n", exits=1).stdout
    assert added(api) == []
    assert "Import 1 added 45m" in cli(*words, input="y\n").stdout
    assert cli("correct", "undo", "--import", 1, "--server", "--url", api.url, "--json").json["undone"] == 1


@pytest.mark.parametrize(
    ("flags", "right"),
    [
        (["--duration", "45m"], "12-25T17:15-18:00"),
        (["--duration", "1h30", "--start", "9am", "--date", "yesterday"], "12-24T09:00-10:30"),
        (["--duration", "0,25 h", "--end", "14:00", "--date", DAY], "12-25T13:45-14:00"),
    ],
)
def test_a_duration_goes_with_a_start_or_an_end_or_ends_now(api, cli, flags, right):
    cli("correct", "add", "--project", "Acme", "--note", "Call", *flags)
    assert added(api) == [f"{right} Acme"]
    assert "added  Call" in cli("report").stdout


def test_a_meeting_that_moves_in_from_other_days_shows_there_too_and_leaves_a_closed_day_alone(api):
    def moved_to(day):
        return calendar(event("1", "Acme", "0900", "1000", day=day))

    imported(api, moved_to("20261202"))
    assert imported(api, moved_to("20261221"), **{"from": "2026-12-20"}, dry_run=True)["effects"] == []
    close(api, "Acme", "2026-12-01", "2026-12-05")
    assert imported(api, moved_to("20261221"), **{"from": "2026-12-20"})["left_out"] == {"closed": 1}


def test_a_row_that_is_not_billable_is_left_out_also_when_all_are(api):
    found = imported(api, "date,start,end,project,billable\n2026-12-14,9:00,10:00,Acme,No")
    assert (found["added_minutes"], found["left_out"]) == (0, {"not_billable": 1})


def test_the_command_names_its_default_range_when_that_is_empty(cli, home):
    (file := home / "old.csv").write_text(f"date,start,end,client,note\n2026-12-{LOGIN}")
    assert "the last 7 days" in cli("correct", "import", file, "--yes").stderr
