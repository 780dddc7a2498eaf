"""A restore brings the time back, and undoes no purge, revocation, statement or void."""

import sqlite3
from contextlib import closing

import pytest

from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.location import Location
from tests.support.billing import DAY, billed, close, correct, set_client, work
from tests.support.editors import beat, heartbeat
from tests.support.postgresql import execute, on_both_databases
from tests.support.server import running_server
from tests.support.transcripts import append, claude_session, gemini, gemini_file

SECRETS = {"title": "Secret title", "branch": "secret-branch"}


@pytest.fixture
def folder(database):
    return BackupFolder(Location.parse(database))


@pytest.fixture
def server(settings, clock):
    return lambda **changes: running_server(settings, clock, token="admin", **changes)


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.path.parent.rglob("*") if path.is_file()).lower()


@pytest.fixture
def month_end(server, cli, tmp_path):
    """A backup, and what was decided after it. Gives the file, the tokens and the first statement's copy."""
    with server() as api:
        for name in ("Acme", "Beta"):
            set_client(api, name)
        work(api, "a", "acme/api", "10:00", "11:00")
        work(api, "b", "beta/api", "12:00", "13:00")
        work(api, "s", "secret/repo", "14:00", "14:30", **SECRETS)
        beat(api, heartbeat("15:00", "/work/secret/notes/a.py", project="notes"))
        tokens = [api.post("/tokens", json={"person": "ana"}).json()["token"]]
        cli("backup", tmp_path / "old.db")

        api.delete("/tokens/1").raise_for_status()
        tokens.append(api.post("/tokens", json={"person": "ana"}).json()["token"])
        api.post("/sessions/s/purge").raise_for_status()
        assert api.post("/editor-time/purge", json={"project": "/work/secret/notes"}).json()["deleted"] == 1
        close(api, "Beta")
        api.post("/statements/1/void").raise_for_status()
        close(api, "Acme")
        return tmp_path / "old.db", tokens, api.get("/statements/2?format=html").text


def assert_nothing_is_undone(server, tokens, copy):
    with server() as api:
        assert [api.as_holder_of(token).get("/corrections").status_code for token in tokens] == [401, 200]
        assert api.get("/sessions/s").status_code == 404
        assert [project["name"] for project in api.get("/projects").json()["projects"]] == [
            "acme/api",
            "beta/api",
        ]
        assert api.get("/statements/2?format=html").text == copy
        assert api.get("/statements/1").json()["status"] == "void"
        assert api.post("/statements", json={"client": "Acme", "from": DAY, "to": DAY}).status_code == 409
        assert close(api, "Beta")["number"] == 3
        assert api.post("/tokens", json={"person": "bob"}).json()["id"] == 3


@on_both_databases
def test_what_was_decided_since_is_carried_over(month_end, cli, server, folder):
    old, tokens, copy = month_end
    before = old.read_bytes()
    restored = cli("restore", old, "--yes", "--json").json
    assert (restored["sessions"], restored["minutes"]) == (2, 120)
    assert (restored["carried_over"]["tokens"], restored["carried_over"]["statements"]) == (2, 2)
    assert old.read_bytes() == before
    assert [backup.path.name for backup in folder.backups() if backup.reason == "set-aside"] == [
        restored["set_aside"].replace("\\", "/").rpartition("/")[2]
    ]
    assert_nothing_is_undone(server, tokens, copy)
    assert b"secret" not in all_bytes(folder)


@pytest.mark.parametrize("remains", [None, b"", b"garbage" * 1000], ids=["missing", "empty", "corrupt"])
@pytest.mark.parametrize("names_a_file", [False, True])
def test_without_a_store_the_newest_backup_tells_what_was_decided(
    month_end, cli, server, sqlite_path, remains, names_a_file
):
    old, tokens, copy = month_end
    sqlite_path.unlink() if remains is None else sqlite_path.write_bytes(remains)
    restored = cli("restore", *[old][:names_a_file], "--yes", "--json").json
    assert bool(restored["set_aside"]) == bool(remains)
    assert_nothing_is_undone(server, tokens, copy)


def test_a_restore_can_be_taken_back_however_many_follow(server, cli, folder, tmp_path):
    with server() as api:
        work(api, "a", "acme/api", "10:00", "11:00")
        cli("backup", tmp_path / "old.db")
        work(api, "b", "acme/api", "12:00", "13:00")
    first, *_ = [cli("restore", tmp_path / "old.db", "--yes", "--json").json for _ in range(3)]
    assert cli("restore", "--yes", "--json").json["minutes"] == 60
    assert cli("restore", first["set_aside"], "--yes", "--json").json["minutes"] == 120


def test_no_day_is_billed_twice_under_a_clients_old_name(server, cli, tmp_path):
    with server() as api:
        set_client(api, "Acme")
        work(api, "a", "acme/api", "10:00", "11:00")
        cli("backup", tmp_path / "old.db")
        api.patch("/clients/Acme", json={"name": "Acme GmbH"}).raise_for_status()
        close(api, "Acme GmbH")
    cli("restore", tmp_path / "old.db", "--yes")
    with server() as api:
        assert billed(api) == {"Acme GmbH": 60}


@on_both_databases
def test_it_refuses_while_a_server_has_the_store(api, cli, tmp_path):
    work(api, "a", "acme/api", "10:00", "11:00")
    cli("backup", tmp_path / "old.db")
    assert "Stop it, and restore again" in cli("restore", tmp_path / "old.db", "--yes", exits=1).stderr


def test_it_asks_first_and_names_what_it_cannot_take(cli, tmp_path):
    assert "There is no backup to restore in" in cli("restore", exits=1).stderr
    claude_session("s1", "10:00")
    cli("sync")
    assert "-daily.db? [y/N]" in cli("restore", input="n\n", exits=1).stderr
    (tmp_path / "notes.txt").write_text("no store" * 100)
    assert "is no backup" in cli("restore", tmp_path / "notes.txt", "--yes", exits=1).stderr
    assert "There is no store at" in cli("restore", tmp_path / "typo.db", "--yes", exits=1).stderr
    assert cli("report", "--no-sync", "--json").json["totals"]["active_minutes"] == 1


def test_another_stores_backup_is_refused(cli, tmp_path):
    for client, where in (("Acme", []), ("Beta", ["--database", tmp_path / "other.db"])):
        cli("correct", "add", "--project", client, "--date", DAY, "--start", "9:00", "--end", "10:00", *where)
        cli("statement", "close", "--client", client, "--from", DAY, "--to", DAY, *where)
    assert "another store" in cli("restore", tmp_path / "other.db", "--yes", exits=1).stderr
    assert [each["client"] for each in cli("statement", "list", "--json").json["statements"]] == ["Acme"]


def test_a_token_whose_number_was_given_again_is_kept(cli, sqlite_path, tmp_path):
    claude_session("s1", "10:00")
    cli("sync")
    cli("token", "create", "--person", "ana")
    cli("backup", tmp_path / "mine.db")
    sqlite_path.unlink()
    cli("restore", "--yes")
    cli("token", "create", "--person", "bob")
    cli("restore", tmp_path / "mine.db", "--yes")
    tokens = cli("token", "list", "--json").json["tokens"]
    assert {token["id"]: token["person"] for token in tokens} == {1: "ana", 2: "bob"}


@on_both_databases
def test_the_corrections_behind_a_statement_go_with_it(server, cli, tmp_path):
    with server() as api:
        for name in ("Acme", "Beta"):
            set_client(api, name)
        correct(api, "add", project="Beta", start="10:00", end="11:00")
        cli("backup", tmp_path / "old.db")
        api.delete("/corrections/1").raise_for_status()
        correct(api, "add", project="Acme", start="14:00", end="15:00")
        close(api, "Acme")
    assert "1 statement, 2 corrections" in cli("restore", tmp_path / "old.db", "--yes").output
    with server() as api:
        assert billed(api) == {"Acme": 60}
        assert api.get("/statements/1").json()["changes"] == []
        assert correct(api, "add", project="Beta", start="08:00", end="09:00")["id"] == 3


def test_a_damaged_backup_is_passed_over(cli, clock, sqlite_path, folder):
    claude_session("s1", "10:00")
    for _ in range(2):
        clock.advance(days=1)
        cli("sync")
    newest, older = folder.backups()
    newest.path.write_bytes(newest.path.read_bytes()[:50_000])
    sqlite_path.unlink()
    assert cli("restore", "--yes", "--json").json["backup"] == str(older.path)


def test_a_locked_backup_keeps_no_other_from_being_purged_or_made(cli, clock, folder):
    claude_session("s1", "10:00")
    for _ in range(2):
        clock.advance(days=1)
        cli("sync")
    locked, older = folder.backups()
    with closing(sqlite3.connect(locked.path)) as connection:
        connection.executescript("BEGIN; SELECT * FROM sessions")
        cli("purge", "s1", "--yes")
    assert folder.newest().reason == "purge"
    assert execute(str(older.path), "SELECT id FROM sessions") == []


def test_a_store_that_is_deleted_under_a_server_takes_no_more_writes(api, sqlite_path):
    work(api, "a", "acme/api", "10:00", "11:00")
    sqlite_path.unlink()
    for answer in (api.post("/sessions", json={"id": "b", "cwd": "/b"}), api.get("/health")):
        assert (answer.status_code, answer.json()["code"]) == (503, "store_missing")


def test_a_purge_reaches_every_backup(server, cli, clock, folder):
    # The server's own backup of the day could fall between two posts.
    with server(backups=False) as api:
        work(api, "a", "acme/api", "10:00", "11:00")
        work(api, "s", "secret/repo", "14:00", "14:30", **SECRETS)
        beat(api, heartbeat("15:00", "/work/secret/notes/a.py", project="notes"))
    for _ in range(3):
        clock.advance(days=1)
        cli("report")
    assert b"secret title" in all_bytes(folder)

    cli("purge", "s", "--yes")
    cli("purge", "--project", "/work/secret/notes", "--yes")
    assert b"secret" not in all_bytes(folder)
    assert cli("restore", folder.backups()[-1].path, "--yes", "--json").json["minutes"] == 60


def test_a_purge_reaches_a_session_that_a_backup_knows_by_its_short_id(server, cli, folder):
    append(gemini_file(), gemini("user", "10:00"))
    cli("sync")
    assert cli("sessions", "--json").json["sessions"][0]["sessionId"] == "abcd1234"
    with server() as api:
        api.post("/sessions", json={"id": "abcd1234-full", "agent": "gemini", "cwd": "/w"}).raise_for_status()
        api.post("/sessions/abcd1234-full/purge").raise_for_status()
    assert cli("restore", folder.backups()[-1].path, "--yes", "--json").json["sessions"] == 0


def test_an_admins_correction_outlives_a_members_purge_also_in_a_backup(server, cli, tmp_path):
    with server() as api:
        ana = api.as_holder_of(api.post("/tokens", json={"person": "ana"}).json()["token"])
        work(ana, "s", "acme/api", "10:00", "11:00")
        correct(api, "ignore", session_id="s")
        cli("backup", tmp_path / "old.db")
        ana.post("/sessions/s/purge").raise_for_status()
    cli("restore", tmp_path / "old.db", "--yes")
    assert [each["session_id"] for each in cli("correct", "list", "--json").json["corrections"]] == ["s"]
