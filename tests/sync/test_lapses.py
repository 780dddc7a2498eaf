"""A sync that runs under a wrong clock, or too seldom."""

import pytest

from tests.support.billing import DAY
from tests.support.editors import save
from tests.support.postgresql import on_both_databases
from tests.support.repositories import repository
from tests.support.transcripts import append, claude_session, user

pytestmark = on_both_databases


def test_records_that_a_slow_clock_left_out_are_read_once_it_is_right(cli, clock):
    cli("client", "set", "Acme", "--project", "/work/*", "--rate", 100, "--currency", "EUR")
    hours = ("2026-12-22T10", "2026-12-24T10", "2026-12-25T10")
    transcript = claude_session("s1", *(f"{hour}:{minute:02}Z" for hour in hours for minute in range(60)))
    clock.advance(days=-3)
    assert cli("sync", "--json").json["skipped_future"] == 120
    append(transcript, user("2100-01-01T10:00Z"))
    assert [cli("sync", "--json").json["files"] for _ in range(2)] == [1, 0]

    clock.advance(days=3)
    closed = cli(
        "statement", "close", "--client", "Acme", "--from", "2026-12-20", "--to", DAY, "--strict", "--json"
    )
    assert closed.json["totals"]["amounts"] == {"EUR": "300.00"}
    assert cli("sync", "--json").json["files"] == 0


def test_so_are_saves(cli, clock, home, monkeypatch):
    save(repository(home / "api") / "a.py", "10:00", "10:10")
    clock.advance(days=-3)
    assert cli("sync", "--json").json["skipped_future"] == 2
    clock.advance(days=3)
    assert cli("report", "--json").json["totals"]["focus_minutes"] == 11


@pytest.mark.parametrize("command", ["report", "summary", "usage"])
def test_a_report_says_when_transcripts_were_deleted_before_a_sync(cli, clock, command):
    first = claude_session("s1", "10:00")
    cli("sync")
    clock.advance(days=44)
    first.unlink()
    claude_session("s2", "2027-01-09T10:00Z")

    assert (
        "Work of 2026-12-25 to 2027-01-08 may be missing, since Claude Code"
        in cli(command, "--days", 45).stderr
    )
    assert "may be missing" not in cli(command, "--days", 28).stderr
    assert "may be missing" not in cli(command, "--days", 45, "--agent", "codex").stderr


def test_a_first_report_says_to_run_setup(cli):
    claude_session("s1", "10:00")
    assert ["`minutebook setup`" in cli("report").stderr for _ in range(2)] == [True, False]
