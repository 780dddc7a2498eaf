"""Which backups are made, and which are kept."""

import shutil
import stat
import threading
from pathlib import Path

import pytest

from minutebook.server import background
from minutebook.store.backups import writing
from minutebook.store.db import files
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.location import Location
from tests.support.billing import close, set_client, work
from tests.support.needs import not_on_windows
from tests.support.postgresql import on_postgresql
from tests.support.server import eventually, unused_url
from tests.support.transcripts import claude_session


@pytest.fixture
def folder(database):
    return BackupFolder(Location.parse(database))


@pytest.fixture
def add(folder, database, clock, create_store):
    create_store()
    return lambda reason="daily": writing.add_backup(Location.parse(database), reason, clock())


def reasons(folder):
    return [backup.reason for backup in folder.backups()]


def test_a_command_backs_up_once_a_day(cli, clock, folder):
    cli("report")
    assert folder.backups() == []  # there is nothing to lose yet

    claude_session("s1", "10:00")
    cli("report")
    cli("sync")
    clock.advance(days=1)
    cli("sync")
    assert [backup.path.name for backup in folder.backups()] == [
        "000002-2026-12-26-daily.db",
        "000001-2026-12-25-daily.db",
    ]
    assert str(folder.newest().path) in cli("doctor", "--url", unused_url()).stdout


@not_on_windows
def test_only_the_owner_can_read_them(add, folder):
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (add(), folder.path)]
    assert modes == [0o600, 0o700]


def test_the_server_backs_up_each_day_and_answers_meanwhile(serve, clock, folder, monkeypatch):
    monkeypatch.setattr(background, "_BACKUP_LOOK_SECONDS", 0.01)
    api = serve()
    work(api, "s1", "acme/api", "10:00", "10:05")
    eventually(folder.backups)

    has_begun, may_end, vacuum_into = threading.Event(), threading.Event(), files.vacuum_into

    def slowly(*paths):
        has_begun.set()
        may_end.wait(20)
        vacuum_into(*paths)

    monkeypatch.setattr(files, "vacuum_into", slowly)
    clock.advance(days=1)
    assert has_begun.wait(20)
    work(api, "s2", "acme/api", "11:00", "11:05")
    assert api.get("/reports/totals").json()["totals"]["active_minutes"] == 10
    assert len(folder.backups()) == 1
    may_end.set()
    eventually(lambda: len(folder.backups()) == 2)


def test_what_no_restore_may_undo_is_backed_up_at_once(api, folder):
    work(api, "s1", "acme/api", "10:00", "11:00")
    set_client(api, "Acme")
    api.post("/tokens", json={"person": "ana"})
    steps = {
        "closing": lambda: close(api, "Acme"),
        "void": lambda: api.post("/statements/1/void"),
        "revocation": lambda: api.delete("/tokens/1"),
        "purge": lambda: api.post("/sessions/s1/purge"),
    }
    for reason, step in steps.items():
        step()
        # The server's own backup of the day may come at any time.
        newest = next(backup for backup in folder.backups() if backup.reason != "daily")
        assert newest.reason == reason


def test_they_can_be_turned_off(cli, folder, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_BACKUPS", "false")
    claude_session("s1", "10:00")
    cli("report")
    cli("purge", "s1", "--yes")
    assert not folder.path.exists()


@on_postgresql
def test_postgresql_has_no_daily_one(cli, folder):
    claude_session("s1", "10:00")
    cli("report")
    assert folder.backups() == []


def test_the_latest_seven_days_and_four_weeks_are_kept(add, folder, clock):
    add("before-upgrade")
    add("before-sweep")
    for _ in range(70):
        clock.advance(days=1)
        add()
    for _ in range(9):
        add("closing")

    days = [f"{backup.day:%m-%d}" for backup in folder.backups()]
    assert days[:8] == ["03-05", "03-05", "03-04", "03-03", "03-02", "03-01", "02-28", "02-27"]
    assert days[8:] == ["02-26", "02-21", "02-14", "02-07", "12-25", "12-25"]
    assert reasons(folder)[-2:] == ["before-sweep", "before-upgrade"]


@pytest.mark.parametrize("days_off", [4000, -4000])
def test_a_wrong_clock_rotates_no_good_one_away_and_makes_no_old_one_the_newest(add, folder, clock, days_off):
    good = []
    for _ in range(6):
        clock.advance(days=1)
        good.append(add())
    clock.advance(days=days_off)
    assert folder.is_due(clock())
    assert add() == folder.newest().path
    clock.advance(days=-days_off)
    assert folder.is_due(clock())
    assert add() == folder.newest().path
    assert all(path.exists() for path in good)


def test_one_that_fails_stops_no_write_and_is_shown_until_one_works(api, cli, folder):
    folder.path.write_text("in the way")
    work(api, "s1", "acme/api", "10:00", "11:00")
    set_client(api, "Acme")
    assert close(api, "Acme")["number"] == 1
    assert "Can't back up" in api.get("/health").json()["backup_error"]
    assert "Can't back up" in cli("doctor", "--url", unused_url()).stdout
    assert "Can't back up" in cli("report").stderr

    folder.path.unlink()
    cli("report")
    assert api.get("/health").json()["backup_error"] is None


@pytest.mark.parametrize(
    "lose",
    [Path.unlink, lambda path: path.write_bytes(b""), lambda path: path.write_bytes(b"\n")],
    ids=["missing", "empty", "one byte"],
)
def test_a_lost_store_is_refused_beside_its_backups(cli, sqlite_path, folder, lose):
    transcript = claude_session("s1", "10:00", "10:01")
    cli("sync")
    lose(sqlite_path)
    for command in (
        ["report"],
        ["sync"],
        ["sweep"],
        ["doctor", "--url", unused_url()],
        ["serve", "--port", 0],
    ):
        said = cli(*command, exits=1).output
        assert "`minutebook restore`" in said
        assert f"To start afresh, move {folder.path} away" in said

    transcript.unlink()
    shutil.move(folder.path, sqlite_path.with_name("elsewhere"))
    assert cli("report", "--json").json["entries"] == []


def test_a_store_that_was_emptied_while_it_was_open_is_not_backed_up(add, folder, sqlite_path):
    good = add()
    sqlite_path.write_bytes(b"")
    with pytest.raises(Exception, match="Can't back up"):
        add()
    assert folder.newest().path == good
