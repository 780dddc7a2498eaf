"""The sweep takes whole days, and leaves those that somebody can still be billed for."""

import pytest

from minutebook.common.clock import format_instant, format_minute, parse_instant
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.location import Location
from minutebook.store.sweep import deleting
from tests.support.billing import DAY, billed, close, correct, set_client, sheet, work
from tests.support.clock import minute
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.posting import worked
from tests.support.server import eventually, running_server, unused_url
from tests.support.transcripts import append, claude_file, claude_session, user

pytestmark = on_both_databases


def after_its_sweep(api, clock):
    eventually(lambda: api.get("/health").json()["last_sweep_at"] == format_instant(clock()))
    return api


def stored_minutes(api, *session_ids):
    return [api.get(f"/sessions/{name}").json()["active_minutes"] for name in session_ids]


def test_unbilled_time_outlives_its_transcript_and_retention(cli, serve, clock, tmp_path):
    transcript = claude_session("s1", *(f"{hour}:{minute:02}" for hour in (10, 11) for minute in range(60)))
    cli("client", "set", "Acme", "--project", "/work/*", "--rate", 100, "--currency", "EUR")
    cli("sync")
    transcript.unlink()
    clock.advance(days=185)

    api = after_its_sweep(serve(), clock)
    found = sheet(api)
    assert (found["totals"]["amounts"], found["checks"], found["notices"]) == ({"EUR": "200.00"}, [], [])
    swept = cli("sweep", "--json").json
    assert (swept["deleted"], swept["held_by"], swept["held_from"]) == (0, ["Acme"], DAY)
    assert api.get("/sweep").json() == swept | {"dry_run": True}
    through_the_server = cli("doctor", "--url", api.url, "--database", tmp_path / "none.db")
    for said in (
        cli("sweep"),
        cli("doctor", "--url", unused_url()),
        through_the_server,
    ):
        assert f"Days from {DAY} on are kept past retention, for unbilled time of 'Acme'" in said.stdout

    close(api, "Acme")
    assert cli("sweep", "--json").json | {"cutoff": None} == {
        "deleted": 120,
        "cutoff": None,
        "dry_run": False,
        "held_by": [],
        "held_from": None,
    }
    assert sheet(api)["checks"] == []


def test_force_goes_past_and_the_bill_then_has_a_check_with_or_without_a_filter(api, cli, clock):
    for name in ("Acme", "Beta"):
        set_client(api, name)
    work(api, "a", "acme/api", "10:00", "12:00")
    work(api, "b", "beta/api", "13:00", "14:00")
    work(api, "h", "hobby", "15:00", "16:00")
    close(api, "Beta")
    clock.advance(days=185)
    assert cli("sweep", "--force", "--json").json["deleted"] == 240

    for asked in ({}, {"client": "Acme"}, {"project": "acme/api"}, {"agent": "unknown"}, {"person": "me"}):
        assert [(each["code"], each["client"], each["from"]) for each in sheet(api, **asked)["checks"]] == [
            ("expired", "Acme", DAY)
        ]
    assert sheet(api, client="Beta")["checks"] == []


@pytest.mark.parametrize("terms", [{"rate": "0"}, {"rate": None}, {"projects": ["other/*"]}])
def test_time_that_bills_no_money_holds_nothing(api, cli, clock, terms):
    set_client(api, "Acme", **terms)
    work(api, "a", "acme/api", "10:00", "11:00")
    clock.advance(days=185)
    assert cli("sweep", "--json").json["deleted"] == 60


def test_added_and_ignored_time_hold_nothing(api, cli, clock):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    correct(api, "ignore", session_id="a")
    correct(api, "add", project="Acme", start="12:00", end="13:00")
    clock.advance(days=185)
    assert cli("sweep", "--json").json["deleted"] == 60
    assert (billed(api), sheet(api)["checks"]) == ({"Acme": 60}, [])


def test_late_time_and_a_tie_hold_it(api, cli, clock):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    close(api, "Acme")
    work(api, "late", "acme/api", "12:00", "12:10")
    for name in ("One", "Two"):
        set_client(api, name, projects=["tied/*"])
    work(api, "t", "tied/api", "12:00", "12:10", person="bob")
    clock.advance(days=185)
    assert cli("sweep", "--json").json["held_by"] == ["Acme", "One", "Two"]

    api.post("/statements/1/supplement").raise_for_status()
    swept = cli("sweep", "--json").json
    assert (swept["deleted"], swept["held_by"]) == (70, ["One", "Two"])


def test_it_stops_for_each_person_at_their_oldest_unbilled_day(api, cli, clock):
    set_client(api, "Acme")
    for name, person, project, day in [
        ("before", "ana", "hobby", "01"),
        ("unbilled", "ana", "acme/api", "12"),
        ("after", "ana", "hobby", "24"),
        ("others", "bob", "hobby", "24"),
    ]:
        worked(api, name, f"2026-12-{day}T10:00Z", project=project, person=person)
    clock.advance(days=185)
    assert cli("sweep", "--dry-run", "--json").json["deleted"] == cli("sweep", "--json").json["deleted"] == 2
    assert stored_minutes(api, "before", "unbilled", "after", "others") == [0, 1, 1, 0]


def test_sync_and_posts_accept_minutes_in_held_days(api, cli, clock):
    set_client(api, "Acme", projects=["/work/*"])
    worked(api, "a", "2026-12-20T10:00Z")
    clock.advance(days=185)
    cli("sweep")

    api.post("/sessions", json={"id": "p", "cwd": "/work/api", "created_at": "2026-12-01T00:00Z"})
    events = [{"ts": f"2026-12-{day}T08:00Z"} for day in (19, 20, 24)]
    posted = api.post("/sessions/p/activity", json={"events": events}).json()
    assert (posted["recorded"], posted["skipped_expired"]) == (2, 1)
    append(claude_file(), *(user(f"2026-12-{day}T09:00Z") for day in (19, 20, 24)))
    synced = cli("sync", "--json").json
    assert (synced["recorded"], synced["skipped_expired"]) == (2, 1)
    assert cli("sync", "--json").json["files"] == 0


def test_it_takes_whole_local_days_and_keeps_what_shapes_the_next(serve, cli, clock, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_TIMEZONE", "Asia/Kathmandu")
    api = serve(timezone="Asia/Kathmandu")
    # Midnight there is at 18:15.
    worked(api, "s", "2026-12-20T10:00Z", "2026-12-20T18:10Z", "2026-12-20T18:20Z")
    before = cli("report", "--from", "2026-12-20", "--json").json["totals"]
    clock.now = parse_instant("2027-06-19T18:00Z")

    swept = cli("sweep", "--json").json
    assert (swept["deleted"], swept["cutoff"]) == (1, "2026-12-20T18:15:00.000Z")
    assert cli("report", "--from", "2026-12-20", "--json").json["totals"] == before
    assert [(row["date"], row["billed_minutes"]) for row in sheet(api, basis="focus")["rows"]] == [
        ("2026-12-21", 6)
    ]


@pytest.mark.anyio
async def test_minutes_that_come_while_it_plans_are_in_the_totals(ledger, monkeypatch):
    await ledger.start("a")
    await ledger.post("a", "10:00")
    ledger.clock.advance(days=185)
    write, posts = ledger.store.write, ["11:00"]

    async def after_a_post(change, *arguments):
        if change is deleting.carry_out and posts and arguments[0].totals:
            await ledger.post("a", posts.pop())
        return await write(change, *arguments)

    monkeypatch.setattr(ledger.store, "write", after_a_post)
    assert (await ledger.sweep()).deleted == 2
    assert (await ledger.totals(days=200)).active_minutes == 2


@pytest.mark.anyio
async def test_minutes_that_come_for_a_week_that_was_empty_are_not_passed_over(ledger, monkeypatch):
    await ledger.start("a", "2026-11-01T08:00Z")
    await ledger.post("a", "2026-11-02T10:00Z", "2026-12-20T10:00Z")
    ledger.clock.advance(days=185)
    write, posts = ledger.store.write, ["2026-11-25T10:00Z"]

    async def after_a_post(change, *arguments):
        if change is deleting.carry_out and posts:
            await ledger.post("a", posts.pop())
        return await write(change, *arguments)

    monkeypatch.setattr(ledger.store, "write", after_a_post)
    assert [(await ledger.sweep()).deleted for _ in range(2)] == [1, 2]
    assert (await ledger.totals(days=300)).active_minutes == 3


@pytest.mark.parametrize("days_ahead", [80, 200])
def test_a_clock_that_is_far_ahead_loses_no_total_and_leaves_a_backup(
    settings, clock, cli, database, days_ahead
):
    def totals():
        return cli("report", "--days", 180, "--json").json["totals"]

    with running_server(settings, clock) as api:
        for ago in range(0, 170, 10):
            start = minute("10:00") - ago * 1440
            work(api, f"s{ago}", "hobby", format_minute(start), format_minute(start + 60))
    before = totals()
    assert before["active_minutes"] == 1020

    clock.advance(days=days_ahead)
    with running_server(settings, clock) as api:
        after_its_sweep(api, clock)
        assert stored_minutes(api, "s160") == [0]
    clock.advance(days=-days_ahead)
    assert totals() == before

    [backup] = [
        each for each in BackupFolder(Location.parse(database)).backups() if each.reason == "before-sweep"
    ]
    assert cli("restore", backup.path, "--yes", "--json").json["minutes"] == 1020


def test_the_sweep_of_a_few_days_needs_no_backup_of_its_own(settings, clock, database):
    with running_server(settings, clock) as api:
        worked(api, "s", "2026-12-24T23:59Z", "10:00")
    clock.advance(days=186)
    with running_server(settings, clock) as api:
        assert stored_minutes(after_its_sweep(api, clock), "s") == [0]
    assert "before-sweep" not in [each.reason for each in BackupFolder(Location.parse(database)).backups()]


@on_sqlite
def test_a_backup_that_fails_stops_it(api, cli, clock, sqlite_path):
    in_the_way = sqlite_path.with_name("minutebook.db-backups")
    in_the_way.write_text("")
    worked(api, "s", "10:00")
    clock.advance(days=185)
    assert "Can't back up" in cli("sweep", exits=1).stderr
    assert stored_minutes(api, "s") == [1]
    in_the_way.unlink()
    assert cli("sweep", "--json").json["deleted"] == 1


@pytest.mark.anyio
async def test_a_swept_session_does_not_come_back_as_a_flat_span(ledger):
    await ledger.start("a", "2026-12-01T10:00Z")
    await ledger.post("a", "2026-12-01T10:00Z", "10:00")
    await ledger.backend.heartbeat("a")
    ledger.clock.advance(days=182)
    assert (await ledger.sweep(days=0)).deleted == 0
    await ledger.sweep(keep_totals=False)
    assert await ledger.entries(days=400) == []
    assert (await ledger.session("a")).active_minutes == 0


@pytest.mark.anyio
async def test_a_session_whose_minutes_were_dropped_as_expired_does_not_fall_back(ledger):
    for name in ("posted", "s1"):
        await ledger.start(name, "2026-01-01T10:00Z")
        await ledger.backend.end_session(name, "2026-01-22T10:00Z")
    assert (await ledger.post("posted", "2026-01-01T10:00Z")).skipped_expired == 1
    append(claude_file(), user("2026-01-01T10:00Z"))
    await ledger.sync()
    assert await ledger.entries(days=400) == []
