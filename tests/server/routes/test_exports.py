"""Toggl, Kimai, spreadsheets and calendars."""

import csv
import io

import vobject

from minutebook.billing import exports
from tests.support.billing import DAY, correct, set_client, work


def export(api, form, **query):
    answer = api.get("/reports/timesheet", params={"format": form, "email": "me@example.com", **query})
    return list(csv.DictReader(io.StringIO(answer.raise_for_status().text, newline="")))


def test_one_persons_entries_follow_each_other_also_when_exported_by_client(api):
    work(api, "a", "AA", "2026-12-24T10:00Z", "2026-12-24T11:00Z", title="Fix it")
    work(api, "b", "BB", "2026-12-24T10:30Z", "2026-12-24T11:30Z")
    entries = export(api, "kimai")
    assert [(each["From"], each["To"], each["Description"]) for each in entries] == [
        ("10:00", "10:45", "Fix it"),
        ("10:45", "11:30", "Development"),
    ]
    assert export(api, "kimai", client="BB") == entries[1:]
    work(api, "c", "CC", "2026-12-23T23:40Z", "2026-12-23T23:50Z")
    work(api, "d", "DD", "2026-12-23T23:50Z", "2026-12-23T23:55Z")
    assert [each["Start time"] for each in export(api, "toggl", round=30)[:2]] == ["23:00:00", "23:30:00"]


def test_exactly_the_paying_clients_are_billable_in_toggl(api):
    for hour, (name, rate) in enumerate({"Paid": "1", "Free": "0", "Norate": None}.items(), 10):
        set_client(api, name, rate)
        work(api, name, f"{name.lower()}/x", f"{hour}:00", f"{hour}:10")
    work(api, "h", "hobby", "14:00", "14:10")
    billable = {each["Client"]: each["Billable"] for each in export(api, "toggl")}
    assert billable == {"Free": "No", "Norate": "Yes", "Paid": "Yes", "hobby": "No"}


def test_kimais_limits_are_met_or_named(serve, monkeypatch):
    api = serve(timezone="Europe/Berlin")
    set_client(api, "A", projects=["one"])
    for hour, project in enumerate(["one", 'x<y>="z"', "long" * 50], 10):
        work(api, f"s{hour}", project, f"{hour}:00", f"{hour}:10")
    assert [each["Customer"] for each in export(api, "kimai")] == ["A_", ("long" * 50)[-149:], "x_y___z_"]
    notice = api.get("/reports/timesheet?format=kimai").headers["minutebook-notice"]
    assert all(each in notice for each in ("Europe/Berlin", "'A' to EUR", "has 'A_'", "email"))
    monkeypatch.setattr(exports, "_KIMAI_ROWS", 2)
    assert "Choose a shorter range" in api.get("/reports/timesheet?format=kimai").json()["error"]


def test_a_downloads_name_has_its_client(api):
    answer = api.get("/reports/timesheet", params={"format": "toggl", "client": 'Müller/"x"\n', "from": DAY})
    assert answer.headers["content-disposition"] == (
        'attachment; filename="timesheet-M_ller-x-2026-12-25-2026-12-25-toggl.csv"; '
        "filename*=UTF-8''timesheet-M%C3%BCller-x-2026-12-25-2026-12-25-toggl.csv"
    )


def test_text_stays_text_for_a_spreadsheet_that_splits_on_semicolons(api):
    work(api, "s", "a;=1+1;", "10:00", "10:01", title='b; "+1;@x')
    for form in ("csv", "toggl", "kimai"):
        text = api.get(f"/reports/timesheet?format={form}").text
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=";") for cell in row]
        assert [cell for cell in cells if cell.lstrip(' "').startswith(("=", "+", "@"))] == []


def test_the_calendar_keeps_a_backslash_is_valid_when_empty_and_answers_head(serve):
    api = serve(token="write", read_token="read")
    empty = vobject.readOne(api.get("/calendar.ics").text)
    assert [each.name for each in empty.components()] == ["VTIMEZONE"]
    assert empty.contents["refresh-interval"][0].value == "PT15M"
    work(api, "s", "C:\\Users\\Nina\\new", "10:00", "10:01")
    correct(api, "add", project="x", start="11:00", end="12:00", note="a\\Nb; c")
    first, second = vobject.readOne(api.get("/calendar.ics").text).vevent_list
    assert (first.summary.value, second.description.value) == ("C:\\Users\\Nina\\new", "a\\Nb; c")
    api.headers.clear()
    answer = api.head("/calendar.ics?token=read")
    assert (answer.status_code, answer.headers["content-type"].split(";")[0]) == (200, "text/calendar")
    assert api.head("/calendar.ics").status_code == 401
