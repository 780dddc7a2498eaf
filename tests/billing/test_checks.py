"""Each check shows while its cause lasts, and goes away with it."""

import json
import re

import pytest

from tests.support.billing import DAY, close, correct, refusal, set_client, sheet, work
from tests.support.postgresql import on_both_databases
from tests.support.transcripts import claude_session

NOVEMBER = {"from": "2026-11-01", "to": "2026-11-30"}


def checks(api, **query):
    found = sheet(api, **query)["checks"]
    return [(each["code"], each.get("client"), each.get("from"), each.get("to")) for each in found]


@pytest.fixture(params=["on the store", "through a collector"])
def sync(request, api, cli):
    """Syncs this machine, where `/work/api` is Acme's."""
    set_client(api, "Acme", projects=["/work/api"])
    where = [] if request.param == "on the store" else ["--to", api.url]
    return lambda exits=0: cli("sync", *where, exits=exits)


@on_both_databases
def test_days_whose_transcripts_were_deleted_before_the_first_sync(api, sync):
    claude_session("kept", "2026-11-28T10:00Z")
    sync()
    assert checks(api, **NOVEMBER) == [("before_records", None, "2026-11-01", "2026-11-25")]
    assert checks(api) == checks(api, **NOVEMBER, agent="codex") == []

    claude_session("restored", "2026-10-30T10:00Z")
    sync()
    assert checks(api, **NOVEMBER) == []


def test_an_agent_that_keeps_its_transcripts_longer_leaves_no_doubt(api, sync, home):
    claude_session("kept", "2026-11-28T10:00Z")
    (home / ".claude/settings.json").write_text(json.dumps({"cleanupPeriodDays": 365}))
    sync()
    assert checks(api, **NOVEMBER) == []


def test_a_break_between_syncs_that_outlasts_the_transcripts(api, sync, clock):
    old = claude_session("old", "10:00")
    sync()
    old.unlink()
    clock.advance(days=40)
    claude_session("new", "2027-02-01T10:00Z")
    sync()
    assert checks(api, to="2027-02-03") == [("before_records", None, "2026-12-25", "2027-01-04")]


@on_both_databases
def test_a_machine_that_has_stopped_syncing(api, sync, clock):
    claude_session("a", "10:00")
    sync()
    set_client(api, "Beta")
    work(api, "b", "beta/app", "12:00", "13:00", machine="desktop")
    clock.advance(days=3)
    assert checks(api, to="2026-12-28") == [("machine_behind", "Acme", "2026-12-25", "2026-12-28")]
    assert checks(api) == checks(api, to="2026-12-28", client="Beta") == []
    sync()
    assert checks(api, to="2026-12-28") == []


@on_both_databases
def test_a_store_that_cannot_be_read(api, sync, home, cli):
    database = home / ".local/share/opencode/opencode.db"
    database.parent.mkdir(parents=True)
    database.write_bytes(b"This is no database. " * 100)
    sync(exits=1)
    [check] = sheet(api)["checks"]
    assert (check["code"], "opencode.db" in check["message"]) == ("unread_files", True)
    assert check["message"] in cli("timesheet", "--no-sync").stderr
    assert check["message"] in [each["message"] for each in cli("doctor", "--json").json["checks"]]
    database.unlink()
    sync()
    assert checks(api) == []


def test_days_that_retention_has_taken(serve, cli, monkeypatch):
    claude_session("old", "2026-12-02T10:00Z", "2026-12-03T10:00Z")
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "10")
    december = "timesheet", "--from", "2026-12-01", "--json"
    [check] = cli(*december).json["checks"]
    assert (check["code"], check["from"], check["to"]) == ("expired", "2026-12-02", "2026-12-03")
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "100")
    assert cli(*december).json["checks"] == []


def test_time_before_the_first_rate(api):
    set_client(api, "Acme", rates=[{"rate": "120", "from": "2026-11-10"}])
    for day in ("05", "09", "12"):
        work(api, day, "acme/api", f"2026-11-{day}T10:00Z", f"2026-11-{day}T11:00Z")
    assert checks(api, **NOVEMBER) == [("unpriced_time", "Acme", "2026-11-05", "2026-11-09")]
    set_client(api, "Acme", rates=[{"rate": "0"}, {"rate": "120", "from": "2026-11-10"}])
    assert checks(api, **NOVEMBER) == []
    set_client(api, "Acme", rate=None)
    assert checks(api, **NOVEMBER) == [("unpriced_time", "Acme", "2026-11-05", "2026-11-12")]
    set_client(api, "Acme", rate=None, currency=None)
    assert checks(api, **NOVEMBER) == []


def test_amounts_without_a_currency(api):
    set_client(api, "Acme", currency=" ")
    work(api, "a", "acme/api", "10:00", "11:00")
    assert checks(api) == [("no_currency", "Acme", DAY, DAY)]
    set_client(api, "Acme")
    assert checks(api) == []


def test_a_tie(api):
    set_client(api, "Acme")
    set_client(api, "Beta", projects=["*/api"])
    work(api, "a", "acme/api", "10:00", "11:00")
    assert checks(api) == [("tie", None, DAY, DAY)]
    set_client(api, "Beta", projects=["acme/api"])
    assert checks(api) == []


def test_late_time_is_all_that_closed_days_raise(api):
    set_client(api, "Acme", currency=None)
    work(api, "a", "acme/api", "10:00", "11:00")
    assert [each["code"] for each in close(api, "Acme")["checks"]] == ["no_currency"]
    assert checks(api) == []
    work(api, "late", "acme/api", "14:00", "14:30")
    [check] = sheet(api)["checks"]
    assert (check["code"], check["statement"]) == ("late_time", 1)
    api.post("/statements/1/supplement").raise_for_status()
    assert checks(api) == []


def test_unassigned_work_that_costs_a_client_minutes(api):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    work(api, "evening", "hobby", "16:00", "17:00")
    assert checks(api) == []
    work(api, "parallel", "hobby", "10:00", "11:00")
    assert checks(api) == [("unassigned", "Acme", DAY, DAY)]
    correct(api, "ignore", project="hobby")
    assert checks(api) == []


@pytest.mark.parametrize(
    ("title", "tells"),
    [
        ("Port it from BETA", True),
        ("As in beta/app", True),
        ("Fix the alphabetagamma", False),
        ("For Acme", False),
    ],
)
def test_a_description_that_names_another_client(api, title, tells):
    set_client(api, "Acme")
    set_client(api, "Beta")
    work(api, "b", "beta/app", "2026-11-05T10:00Z", "2026-11-05T11:00Z")
    work(api, "a", "acme/api", "10:00", "11:00", title=title)
    assert checks(api) == [("names_another_client", "Acme", DAY, DAY)] * tells
    correct(api, "note", client="Acme", date=DAY, note="The port")
    assert checks(api) == []


@pytest.mark.slow
def test_an_ordinary_month_closes_with_no_check(api, sync, clock):
    set_client(api, "Beta", projects=["/work/shop"])
    clock.advance(days=6)
    kept = []
    for day in range(1, 32):
        clock.advance(days=1)
        for hour, cwd in ((10, "/work/api"), (14, "/work/shop"), (16, "/work/hobby")):
            kept.append(claude_session(f"s{day}-{hour}", f"2027-01-{day:02}T{hour}:00Z", cwd=cwd))
        while len(kept) > 90:
            kept.pop(0).unlink()
        sync()
    clock.advance(days=1)
    for client in ("Acme", "Beta"):
        assert close(api, client, "2027-01-01", "2027-01-31", strict=True)["checks"] == []


@pytest.fixture
def doubtful(api):
    set_client(api, "Acme", currency=None)
    work(api, "a", "acme/api", "10:00", "11:00")
    return {"client": "Acme", "from": DAY, "to": DAY}


def test_a_strict_closing_stores_nothing_until_each_check_is_accepted(api, doubtful):
    assert [each["code"] for each in api.get("/statements/preview", params=doubtful).json()["checks"]] == [
        "no_currency"
    ]
    refused = api.post("/statements", json={**doubtful, "strict": True, "accept": ["tie"]})
    assert refusal(refused) == (409, "needs_review")
    assert [each["code"] for each in refused.json()["checks"]] == ["no_currency"]
    assert api.get("/statements").json()["statements"] == []
    assert close(api, "Acme", strict=True, accept=["no_currency"])["id"] == 1


def test_a_terminal_asks_and_a_script_is_refused(api, cli, doubtful, monkeypatch):
    closing = "statement", "close", "--client", "Acme", "--from", DAY, "--to", DAY
    for flags in ([], ["--yes"]):
        assert "--accept no_currency" in cli(*closing, *flags, exits=1).stderr
    assert "Check no_currency:" in cli(*closing, "--dry-run").stderr
    assert "Check no_currency:" in cli(*closing, "--strict", "--dry-run", exits=1).stderr
    with monkeypatch.context() as at_a_terminal:
        at_a_terminal.setattr("minutebook.cli.output.is_at_a_terminal", lambda: True)
        assert "no currency" in cli(*closing, input="n\n", exits=1).stderr
        assert api.get("/statements").json()["statements"] == []
        assert re.search("Development.*Closed statement 1", cli(*closing, input="y\n").stdout, re.DOTALL)
    cli("statement", "void", "1")
    assert "Statement 2" in cli(*closing, "--no-strict").stdout


def test_a_machine_that_last_synced_on_the_first_of_a_long_month(api, sync, clock):
    clock.advance(days=7)
    claude_session("a", "2027-01-01T10:00Z")
    sync()
    clock.advance(days=31)
    january = {"from": "2027-01-01", "to": "2027-01-31"}
    assert checks(api, **january) == [("machine_behind", "Acme", "2027-01-01", "2027-01-31")]


def test_a_supplement_that_names_another_client(api, cli):
    for name in ("Acme", "Beta"):
        set_client(api, name)
    work(api, "a", "acme/api", "10:00", "11:00")
    close(api, "Acme")
    work(api, "late", "acme/api", "12:00", "12:30", title="Port from Beta")
    assert "would read another client's name" in cli("statement", "supplement", 1, "--dry-run").stderr
