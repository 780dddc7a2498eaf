"""A server or a collector of an earlier release that is left running through an upgrade."""

from datetime import UTC, datetime

import pytest

from tests.support.postgresql import execute, on_both_databases
from tests.support.released import put_in_place, run_released
from tests.support.server import connect, server_process, unused_url
from tests.support.transcripts import append, claude_file, user


@on_both_databases
@pytest.mark.parametrize("release", ["first_release", "second_release", "third_release"])
def test_its_writes_of_time_fail(request, release, database, cli):
    app = request.getfixturevalue(release)
    with (
        server_process("--no-sync", PYTHONPATH=app, MINUTEBOOK_DATABASE=database) as server,
        connect(server.url) as old,
    ):
        new_session = {"cwd": "/work/api", "id": "s1"}
        assert old.post("/sessions", json=new_session).is_success
        cli("report")
        minute = {"events": [{"ts": datetime.now(UTC).isoformat()}]}
        report = {"id": "s1", "agent": "claude"}
        statuses = [
            old.post("/sessions/s1/activity", json=minute).status_code,
            old.post("/sessions", json=new_session | {"id": "s2"}).status_code,
            old.post("/sync", json={"machine": "laptop", "person": "me", "sessions": [report]}).status_code,
        ]
    assert all(status >= 500 for status in statuses), statuses


@on_both_databases
def test_the_upgrade_counts_the_minutes_that_one_has_written_already(database, cli):
    put_in_place("0005", database)
    execute(database, "DELETE FROM activity_hours")
    assert cli("report", "--no-sync", "--days", 30, "--json").json["totals"]["active_minutes"] > 0
    assert cli("doctor", "--url", unused_url(), "--json").json["store"]["drift"] == {
        "hours": 0,
        "search_texts": 0,
    }


@pytest.mark.parametrize("revision", ["0001", "0005"])
def test_nothing_differs_from_its_source_in_a_released_store(revision, database, cli):
    put_in_place(revision, database)
    assert cli("doctor", "--url", unused_url(), "--json").json["store"]["drift"] == {
        "hours": 0,
        "search_texts": 0,
    }


@pytest.mark.parametrize("release", ["first_release", "second_release", "third_release"])
def test_an_older_collector_is_told_to_upgrade(request, release, api):
    append(claude_file(), user("10:00"))
    with pytest.raises(AssertionError, match="Upgrade Minutebook on this machine"):
        run_released(request.getfixturevalue(release), "sync", "--to", api.url)
    assert api.post("/sync", json={"machine": "m", "person": "me"}).json()["code"] == "collector_too_old"
    assert api.get("/sessions/s1").status_code == 404


def test_this_collector_sends_nothing_to_an_older_server(third_release, cli):
    append(claude_file(), user("10:00"))
    with server_process("--no-sync", PYTHONPATH=third_release) as old:
        for flags in ([], ["--watch"]):
            assert "Upgrade the server first" in cli("sync", "--to", old.url, *flags, exits=1).stderr
        assert old.get("/sessions/s1").status_code == 404
