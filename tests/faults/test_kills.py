"""kill -9, and then the same command again."""

import pytest

from minutebook.common.clock import format_minute, parse_instant
from tests.support.crash import crash
from tests.support.ledger import before_the_first_migration
from tests.support.posters import FIRST, Poster
from tests.support.postgresql import on_both_databases
from tests.support.server import server_process
from tests.support.transcripts import append, claude_file, user

pytestmark = on_both_databases


def agent_minutes(cli):
    return cli("report", "--no-sync", "--from", "2026-01-01", "--json").json["totals"]["agent_minutes"]


def test_every_acknowledged_post_survives(serve):
    with server_process("--no-sync") as doomed:
        poster = Poster(doomed)
        with poster.posting(*[doomed] * 8):
            poster.wait_for(100)
            doomed.process.kill()
            doomed.process.wait()
    assert poster.stored(serve(retention_days=0)) >= poster.acknowledged


def test_a_killed_sync_keeps_what_it_committed_and_the_next_one_reads_the_rest(cli):
    for number in range(450):
        append(claude_file(f"s{number}"), user(format_minute(FIRST + number)))
    crash("INSERT INTO checkpoints", 2, "sync")
    assert agent_minutes(cli) == 200
    resumed = cli("sync", "--json").json
    assert (resumed["files"], resumed["recorded"], agent_minutes(cli)) == (250, 250, 450)


@pytest.mark.parametrize(
    "statement", ["INSERT INTO day_totals", "DELETE FROM activity_hours", "DELETE FROM minute_marks"]
)
def test_a_killed_sweep_changes_no_total_and_the_next_one_finishes(cli, clock, statement):
    def totals():
        return cli("report", "--no-sync", "--from", format_minute(FIRST)[:10], "--json").json["totals"]

    expired = [user(format_minute(FIRST + number)) for number in range(20_000)]
    append(claude_file(), *expired, user("2100-01-01T10:00Z"))
    clock.now = parse_instant("2100-01-01T18:00Z")
    cli("sync")
    before = totals()
    crash(statement, 7 if "INSERT" in statement else 2, "sweep", "--retention-days", "1")
    assert totals() == before
    assert 0 < cli("sweep", "--retention-days", "1", "--json").json["deleted"] < 20_000
    assert (totals(), cli("session", "s1", "--json").json["session"]["activeMinutes"]) == (before, 1)


@pytest.mark.parametrize("old", [False, True])
def test_a_killed_migration_leaves_no_half_made_schema(cli, sqlite_path, old):
    if old:
        before_the_first_migration(sqlite_path)
    crash("CREATE TABLE", 5, "sync")
    append(claude_file(), user("10:00"))
    assert cli("sync", "--json").json["recorded"] == 1


@pytest.mark.parametrize("by", ["SIGKILL", "SIGINT", "SIGTERM"])
def test_a_killed_copy_leaves_its_target_empty(cli, database, tmp_path, by):
    append(claude_file(), user("10:00"))
    source = str(tmp_path / "source.db")
    cli("sync", "--database", source)
    crash("INSERT INTO session_activity", 1, "copy-to", database, "--database", source, by=by)
    assert cli("copy-to", database, "--database", source, "--json").json == {"sessions": 1, "minutes": 1}


def test_a_backup_that_is_stopped_leaves_no_file(cli, tmp_path):
    cli("sync")
    (backups := tmp_path / "backups").mkdir()
    crash("count(*)", 1, "backup", backups / "today.db", by="SIGTERM")
    assert list(backups.iterdir()) == []


def test_what_a_killed_backup_left_goes_with_the_next_one(cli, tmp_path):
    cli("sync")
    (backups := tmp_path / "backups").mkdir()
    crash("count(*)", 1, "backup", backups / "today.db")
    assert [each.name[0] for each in backups.iterdir()] == ["."]
    cli("backup", backups / "tomorrow.db")
    assert [each.name for each in backups.iterdir()] == ["tomorrow.db"]
