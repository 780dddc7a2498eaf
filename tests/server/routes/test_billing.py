import csv
import io
from decimal import Decimal
from unittest.mock import ANY

import pytest
import vobject

from minutebook.common.clock import format_instant
from minutebook.config.settings import ClientSettings
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked

pytestmark = on_both_databases

CLIENTS = {"Acme": ClientSettings(("/work/*",), "blocks", 15, Decimal(90), "EUR")}
HOSTILE = '=1+1,"<script>\x1b[31m\r\nEND:VEVENT;é'
SHOWN = '=1+1,"<script>\\x1b[31m\\r\\nEND:VEVENT;é'


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def events(text):
    return vobject.readOne(text).contents.get("vevent", [])


def times(event):
    return tuple(format_instant(int(each.value.timestamp() * 1000)) for each in (event.dtstart, event.dtend))


@pytest.fixture
def api(serve):
    api = serve(clients=CLIENTS)
    worked(api, "a", "10:00", "10:20")
    return api


def test_the_timesheet_as_json(api):
    assert api.get("/reports/timesheet").json()["rows"] == [
        {"date": "2026-12-25", "client": "Acme", "person": "me", "active_minutes": 2, "block_minutes": 21}
        | {"minutes": 21, "billed_minutes": 30, "amount": "45.00", "currency": "EUR", "rate": "90"}
        | {"projects": ["/work/api"], "description": "Development", "added_minutes": 0}
        | {"shared_with": [], "explanation": ANY}
        | {"tickets": [{"ticket": None, "minutes": 21, "billed_minutes": 30, "amount": "45.00"}]}
    ]
    assert api.get("/reports/timesheet?basis=active&round=6").json()["totals"]["amounts"] == {"EUR": "9.00"}
    assert "`round` is invalid" in api.get("/reports/timesheet?round=0").json()["error"]


def test_the_import_formats_have_their_tools_columns_in_local_time(api):
    def download(form):
        return api.get(
            "/reports/timesheet", params={"format": form, "tz": "Europe/Berlin", "email": "me@example.com"}
        ).text

    assert download("toggl").splitlines() == [
        "User,Email,Client,Project,Description,Billable,Start date,Start time,Duration",
        "me,me@example.com,Acme,Acme,Development,Yes,2026-12-25,11:00:00,00:30:00",
    ]
    assert download("kimai").splitlines() == [
        "Date,From,To,Duration,User,Email,Customer,Project,Activity,Description,Rate,HourlyRate",
        "2026-12-25,11:00,11:30,1800,me,me@example.com,Acme,Acme,Development,Development,45.00,90",
    ]


def test_one_email_is_not_given_to_a_whole_team(api):
    worked(api, "b", "10:00", person="ann")
    assert api.get("/reports/timesheet?format=toggl&email=me@example.com").status_code == 400


def test_names_stay_text_in_every_format(api, cli):
    worked(api, "b", "12:00", cwd="/x", project=HOSTILE, branch=HOSTILE)
    for form, column in (("csv", "client"), ("toggl", "Client")):
        assert [row[column] for row in table(cli("timesheet", "--format", form).stdout)][-1] == "'" + SHOWN
    assert table(cli("timesheet", "--format", "kimai").stdout)[-1]["Customer"].startswith("_1+1,__script_")
    assert SHOWN in cli("timesheet").stdout
    assert [each.summary.value for each in events(cli("calendar").stdout)] == ["/work/api", SHOWN]


def test_a_range_past_retention_says_so(api, cli):
    for route in ("/reports/timesheet", "/reports/totals", "/sessions/history", "/calendar.ics"):
        assert "past retention" in api.get(route, params={"days": 200}).text
    assert "past retention" in api.get("/reports/timesheet?days=200&format=csv").headers["Minutebook-Notice"]
    for command in ("timesheet", "calendar"):
        assert "past retention" in cli(command, "--days", 200).stderr


def test_another_parser_reads_the_blocks_of_history(serve, cli, recorded_home):
    cli("sync")
    api = serve()
    history = [
        (entry["project"], block["start"], block["end"])
        for entry in api.get("/sessions/history").json()["entries"]
        for block in entry["blocks"]
    ]
    found = events(api.get("/calendar.ics").text)
    assert sorted((each.summary.value, *times(each)) for each in found) == sorted(history)
    assert len(history) == 3
    assert {each.transp.value for each in found} == {"TRANSPARENT"}


def test_an_event_is_a_whole_block_and_keeps_its_uid_in_any_range(serve):
    api = serve()
    half_hours = [
        f"2026-12-{day}T{hour:02}:{minute}Z"
        for day in (21, 22, 23, 24)
        for hour in range(24)
        for minute in ("00", "30")
    ]
    worked(api, "long", *half_hours)
    (before,) = events(api.get("/calendar.ics?from=2026-12-24").text)
    assert times(before) == ("2026-12-21T00:00:00.000Z", "2026-12-24T23:31:00.000Z")
    worked(api, "next", "00:01")
    (after,) = events(api.get("/calendar.ics?from=2026-12-21&to=2026-12-21").text)
    assert (after.uid.value, times(after)[1]) == (before.uid.value, "2026-12-25T00:02:00.000Z")


def test_the_feed_has_90_days_and_takes_only_the_read_token_in_its_address(serve):
    api = serve(token="write", read_token="read")
    worked(api, "in", "2026-09-27T10:00Z")
    worked(api, "out", "2026-09-26T10:00Z")
    del api.headers["Authorization"]
    assert len(events(api.get("/calendar.ics?token=read").text)) == 1
    refused = (
        "/calendar.ics",
        "/calendar.ics?token=write",
        "/reports/totals?token=read",
        "/dashboard/setup",
        "/static/../metrics",
    )
    assert [api.get(path).status_code for path in refused] == [401] * 5
    assert [api.get(path).status_code for path in ("/", "/static/main.js", "/static/..%2Fguard.py")] == [
        200,
        200,
        404,
    ]


def test_the_command_prints_a_table_with_the_clients_from_the_settings(api, cli, monkeypatch):
    monkeypatch.setenv(
        "MINUTEBOOK_CLIENTS", '{"Acme": {"projects": ["/work/*"], "rate": "90", "currency": "EUR"}}'
    )
    assert cli("timesheet", "--round", 15).stdout.splitlines() == [
        "Date              Billed     Amount  Description",
        "Acme",
        "  Fri 2026-12-25     30m  45.00 EUR  Development",
        "Total                30m  45.00 EUR",
    ]
    assert "--email" in cli("timesheet", "--format", "toggl").stderr


def test_a_kimai_entry_ends_at_the_right_local_time_across_a_clock_change(api):
    worked(api, "s", "2026-10-24T23:30Z", "2026-10-25T01:29Z")
    query = "from=2026-10-25&to=2026-10-25&tz=Europe/Berlin&gap=120&basis=blocks&format=kimai"
    assert "2026-10-25,01:30,02:30,7200," in api.get(f"/reports/timesheet?{query}").text


@pytest.mark.parametrize(
    "route", ["/reports/totals", "/reports/timesheet", "/sessions/history", "/calendar.ics"]
)
def test_an_unknown_parameter_is_refused_with_the_nearest_known_name(api, route):
    answer = api.get(route, params={"projct": "/w/acme"})
    assert (answer.status_code, answer.json()["code"]) == (400, "unknown_parameter")
    assert "Did you mean 'project'?" in answer.json()["error"]


@pytest.mark.parametrize(
    "route", ["/workspaces/-/sessions", "/capabilities", "/wakatime/users/current/statusbar/today"]
)
def test_other_programs_protocols_ignore_an_unknown_parameter(api, route):
    assert api.get(route, params={"future": 1}).status_code == 200
