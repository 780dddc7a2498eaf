"""Swept days show from their totals."""

import re
import zlib

import pytest

from minutebook.common.clock import parse_instant
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.location import Location
from tests.support.billing import DAY, correct, work
from tests.support.editors import beat, heartbeat
from tests.support.postgresql import execute, on_both_databases
from tests.support.posting import worked
from tests.support.server import running_server, unused_url
from tests.support.transcripts import append, claude_session

pytestmark = on_both_databases

DECEMBER = {"from": "2026-12-01", "to": "2026-12-31"}


@pytest.fixture
def august(api, cli, clock):
    """Two projects' December, swept."""
    work(api, "a", "acme/api", "10:00", "11:00", branch="ACME-7-login", title="The login", agent="claude")
    work(api, "b", "beta/web", "12:00", "12:30", branch="main", agent="codex")
    used = {"id": "r", "model": "claude-sonnet-4-5", "input_tokens": 100_000}
    api.post("/sessions/a/activity", json={"events": [{"ts": f"{DAY}T10:00Z", "usage": used}]})
    clock.advance(days=230)
    assert cli("sweep", "--json").json["deleted"] == 90
    return api


def get(api, route, **asked):
    return api.get(route, params=DECEMBER | asked).raise_for_status().json()


def focus(api, **asked):
    entries = get(api, "/sessions/history", **asked)["entries"]
    return {entry["project"]: entry["focus_minutes"] for entry in entries}


def stored_text(database):
    return "".join(
        zlib.decompress(row[0]).decode() for row in execute(database, "SELECT record FROM day_totals")
    )


def test_last_december_in_august(august, cli):
    for server in ([], ["--server", "--url", august.url]):
        report = cli("report", "--month", "2026-12", *server)
        assert "Total  You 1h 30m, agents 1h 30m" in report.stdout
        assert "acme/api  You 1h 00m" in report.stdout
        assert "Warning" not in report.stderr
    assert "$0.30" in cli("usage", "--month", "2026-12").stdout
    assert "- ACME-7 (1h 00m)" in cli("summary", "--month", "2026-12").stdout
    assert [(each["name"], each["minutes"]) for each in cli("projects", "--json").json["projects"]] == [
        ("acme/api", 60),
        ("beta/web", 30),
    ]

    entry = get(august, "/sessions/history")["entries"][0]
    assert (entry["swept"], entry["blocks"], entry["total_sessions"]) == (True, [], 1)
    assert [
        day["swept"] for route in ("days", "heatmap") for day in get(august, f"/reports/{route}")["days"]
    ] == [True] * 2


def test_they_have_no_title_and_no_id(august, database):
    text = stored_text(database)
    assert ("ACME-7" in text, "login" in text, '"a"' in text) == (True, False, False)


def test_history_pages_through_them(august):
    first = get(august, "/sessions/history", size=1)
    second = get(august, "/sessions/history", size=1, cursor=first["next_cursor"])
    assert [page["entries"][0]["project"] for page in (first, second)] == ["acme/api", "beta/web"]
    assert second["next_cursor"] is None


def test_a_filter_that_they_cannot_answer_leaves_them_out_with_a_notice(august):
    for name, value in (("agent", "claude"), ("machine", "laptop")):
        report = get(august, "/reports/totals", **{name: value})
        assert report["totals"]["active_minutes"] == 0
        assert f"leaves out what was swept of {DAY}" in report["notice"]
        assert f"no {name}s" in report["notice"]
    assert "no sessions" in get(august, "/reports/usage", by="session")["notices"][0]
    assert "swept days" in august.get("/reports/usage?session_id=a").json()["notices"][0]
    assert "no clock times" in get(august, "/reports/calendar")["notice"]
    assert "keep the time zone" in get(august, "/reports/totals", tz="Asia/Tokyo")["notice"]

    of_agent = get(august, "/reports/usage", agent="claude")
    assert of_agent["totals"]["cost_usd"] == "0.30"
    assert "You and Agents leave out the days past retention" in of_agent["notices"][0]
    assert focus(august, project="/work/acme/api") == {"acme/api": 60}


def test_one_of_a_projects_several_roots_is_such_a_filter(api, cli, clock):
    for name in ("one", "two"):
        worked(api, name, "10:00", cwd=f"/work/{name}", project="acme/api")
    clock.advance(days=230)
    cli("sweep")
    assert "no folders" in get(api, "/reports/totals", project="/work/one")["notice"]


def test_a_member_sees_only_their_own(serve, cli, clock):
    api = serve(token="admin")
    ana = api.as_holder_of(api.post("/tokens", json={"person": "ana"}).json()["token"])
    work(ana, "a", "acme/api", "10:00", "11:00")
    work(api, "b", "secret/web", "10:00", "10:30", person="bob")
    clock.advance(days=230)
    cli("sweep")

    assert [get(client, "/reports/days")["days"][0]["peak_concurrency"] for client in (ana, api)] == [1, 2]
    for route in ("/sessions/history", "/reports/work", "/reports/summary", "/reports/usage", "/projects"):
        assert not {"bob", "secret"} & set(re.findall(r"\w+", ana.get(route, params=DECEMBER).text))
    assert ana.post("/totals/purge", json={"project": "secret/web"}).json() == {"deleted": 0}
    assert ana.post("/totals/purge", json={"project": "secret/web", "person": "bob"}).status_code == 403


def test_they_follow_a_rename_and_a_whole_ignore(august):
    renamed = correct(august, "move", project="acme/api", to="acme/core")
    assert (renamed["notices"], focus(august)) == ([], {"acme/core": 60, "beta/web": 30})
    correct(august, "move", project="beta/web", to="acme/core")
    assert focus(august) == {"acme/core": 90}
    august.delete("/corrections/2")

    correct(august, "ignore", project="acme/core")
    totals = get(august, "/reports/totals")["totals"]
    assert (totals["focus_minutes"], totals["agent_minutes"]) == (30, 90)
    assert get(august, "/reports/usage")["notices"] == ["Left out 1 request in ignored time."]
    assert "acme" not in get(august, "/reports/summary")["markdown"]
    august.delete("/corrections/3")
    assert get(august, "/reports/totals")["totals"]["focus_minutes"] == 90


def test_a_rename_from_before_the_sweep_is_not_made_twice(api, cli, clock):
    work(api, "a", "one", "10:00", "11:00")
    work(api, "b", "two", "12:00", "12:30")
    correct(api, "move", project="two", to="three")
    correct(api, "move", project="one", to="two")
    clock.advance(days=230)
    cli("sweep")
    assert focus(api) == {"two": 60, "three": 30}


def test_a_folder_that_gets_a_name_takes_its_totals_along(api, cli, clock):
    worked(api, "a", "10:00")
    clock.advance(days=230)
    cli("sweep")
    api.post("/sessions", json={"cwd": "/work/api", "project": "acme/api"}).raise_for_status()
    assert focus(api) == {"acme/api": 1}


def test_time_can_still_be_added_to_a_swept_day_and_undone(august):
    correct(august, "add", project="acme/api", start="15:00", end="16:00")
    assert focus(august)["acme/api"] == 120
    august.delete("/corrections/1")
    assert focus(august)["acme/api"] == 60


def test_a_sessions_purge_takes_out_the_names_that_only_it_used(august, cli, clock, database):
    august.post("/sessions", json={"id": "c", "cwd": "/work/beta/web", "project": "beta/web"})
    cli("purge", "a", "b", "--yes")
    assert focus(august) == {"(purged)": 60, "beta/web": 30}
    assert get(august, "/reports/usage")["totals"]["cost_usd"] == "0.30"
    assert "acme" not in stored_text(database).lower()


def test_a_projects_totals_can_be_purged_also_from_the_backups(settings, cli, clock, database, tmp_path):
    with running_server(settings, clock) as api:
        work(api, "a", "acme/api", "10:00", "11:00")
        work(api, "b", "beta/web", "12:00", "12:30")
        beat(api, heartbeat("15:00"))
        cli("backup", tmp_path / "unswept.db")
    clock.advance(days=230)
    cli("sweep")
    cli("backup", tmp_path / "swept.db")

    def left():
        report = cli("report", "--month", "2026-12", "--json").json
        return [entry["project"] for entry in report["entries"]], report["totals"]["focus_minutes"]

    assert "1 swept day" in cli("purge", "--project", "acme/api", "--totals", "--yes").stdout
    assert left() == (["beta/web"], 30)
    for backup in ("swept.db", "unswept.db"):
        cli("restore", tmp_path / backup, "--yes")
        cli("sweep")
        assert left() == (["beta/web"], 30)


def test_neither_a_later_sweep_nor_a_repair_works_them_out_again(api, cli, clock):
    worked(api, "a", "2026-12-24T10:00Z", "2026-12-24T23:55Z")
    clock.advance(days=180)
    for _ in range(3):
        cli("sweep")
        cli("doctor", "--repair", "--url", unused_url())
        assert focus(api) == {"/work/api": 2}
        clock.advance(days=1)


def test_minutes_take_over_once_a_day_is_whole_again(api, cli, clock, monkeypatch):
    def entry():
        [found] = cli("report", "--month", "2026-12", "--json").json["entries"]
        return found["active_minutes"], found.get("swept", False)

    claude_session("s1", "10:00", "10:01")
    gone = claude_session("s2", "12:00")
    cli("sync")
    content = gone.read_bytes()
    gone.unlink()
    clock.advance(days=230)
    cli("sweep")

    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "0")
    assert entry() == (3, True)
    claude_session("other", "14:00", "14:01", "14:02")
    assert entry() == (3, True)
    assert "lack work that came after they were swept" in cli("report", "--month", "2026-12").stderr
    append(gone, content)
    assert entry() == (6, False)

    monkeypatch.delenv("MINUTEBOOK_RETENTION_DAYS")
    assert cli("sweep", "--json").json["deleted"] == 6
    assert entry() == (6, True)


def test_posted_minutes_take_over_too(serve, cli, clock):
    api = serve(retention_days=0)
    worked(api, "a", "10:00", "10:01")
    clock.advance(days=230)
    cli("sweep")
    worked(api, "a", "10:00", "10:01")
    assert [
        (entry.get("swept", False), len(entry["blocks"]))
        for entry in get(api, "/sessions/history")["entries"]
    ] == [(False, 1)]


def test_a_change_of_time_zone_between_sweeps_loses_and_doubles_nothing(api, cli, clock, monkeypatch):
    worked(api, "a", *(f"2026-12-{day}T{hour:02}:30Z" for day in (20, 21, 22) for hour in range(24)))
    clock.advance(days=176)
    for zone in ("Asia/Tokyo", "America/Los_Angeles", "Pacific/Auckland", "UTC", "UTC"):
        monkeypatch.setenv("MINUTEBOOK_TIMEZONE", zone)
        cli("sweep")
        assert get(api, "/reports/totals")["totals"]["active_minutes"] == 72
        clock.advance(days=1)
    assert api.get("/sessions/a").json()["active_minutes"] == 0


def test_without_keep_totals_none_are_stored_and_the_others_go_after_a_backup(
    august, cli, clock, database, monkeypatch
):
    august.post("/sessions", json={"id": "c", "cwd": "/w", "created_at": "2027-08-01T00:00Z"})
    august.post("/sessions/c/activity", json={"events": [{"ts": "2027-08-01T23:55Z"}]})
    clock.now = parse_instant("2028-01-29T12:00Z")
    monkeypatch.setenv("MINUTEBOOK_KEEP_TOTALS", "false")
    cli("sweep")
    assert stored_text(database) == ""
    report = cli("report", "--days", 500, "--json")
    assert (report.json["entries"], "may be gone" in report.stderr) == ([], True)
    [backup] = [
        each for each in BackupFolder(Location.parse(database)).backups() if each.reason == "before-sweep"
    ]
    assert "acme/api" in stored_text(str(backup.path))


def test_they_go_with_a_copy(august, cli, tmp_path):
    cli("copy-to", tmp_path / "copy.db")
    copied = cli("report", "--month", "2026-12", "--json", "--database", tmp_path / "copy.db").json
    assert copied["totals"]["focus_minutes"] == 90


def test_other_work_on_a_day_that_a_wrong_clock_swept_counts_on_top(api, cli, clock):
    work(api, "early", "hobby", "08:00", "08:30")
    for days in (200, -200):
        clock.advance(days=days)
        cli("sweep")
    work(api, "later", "hobby", "10:00", "12:00")
    assert focus(api) == {"hobby": 150}
    clock.advance(days=185)
    assert cli("sweep", "--json").json["deleted"] == 120
    assert focus(api) == {"hobby": 150}


def test_a_purged_ticket_is_not_kept_for_a_longer_one(august, cli, database):
    august.post(
        "/sessions", json={"id": "c", "cwd": "/work/acme/api", "project": "acme/api", "branch": "ACME-71"}
    )
    cli("purge", "a", "--yes")
    assert "ACME-7" not in stored_text(database)


def test_a_swept_session_says_so(august, cli):
    assert "0m, and more before retention" in cli("session", "a").output


def test_an_undo_says_that_totals_keep_what_it_did(api, cli, clock):
    work(api, "a", "acme/api", "10:00", "11:00")
    correct(api, "ignore", project="acme/api")
    clock.advance(days=230)
    cli("sweep")
    assert (
        "Days that were swept while it held keep it in their totals."
        in api.delete("/corrections/1").json()["notices"]
    )
