import stat
import sys

import pytest
from sqlalchemy import Column, Integer, Table, Text

from minutebook.errors import Conflict
from minutebook.store.backups import writing
from minutebook.store.db import tables
from minutebook.store.db.database import open_store
from tests.support.posters import Poster
from tests.support.postgresql import on_both_databases
from tests.support.posting import API, worked

VIEWS = (
    "/sessions/history?size=500",
    "/workspaces/-/sessions?size=100&view=organized",
    "/workspaces/-/sessions?size=100&order=created",
    "/workspaces/-/sessions?archiveState=archived",
    f"{API}/session-groups",
    "/sessions/pinned",
)


def views(api):
    return [api.get(route).raise_for_status().json() for route in VIEWS]


@pytest.fixture
def full(api, cli, recorded_home):
    """A server whose store has something in every table."""
    cli("sync")
    for session_id in ("purged", "pinned", "archived"):
        worked(api, session_id, "10:00", "10:20", title="Zoë's 🕰")
    group = api.post(f"{API}/session-groups", json={"name": "Group", "color": "red"}).json()["group"]
    api.patch(
        "/session/pinned/organization", json={"isPinned": True, "groupId": group["id"]}
    ).raise_for_status()
    api.post("/sessions/archive", json={"sessionIds": ["archived"]}).raise_for_status()
    api.post("/sessions/purged/purge").raise_for_status()
    return api


@pytest.mark.slow
def test_a_copy_to_postgresql_and_back_has_identical_history(full, cli, serve, postgresql_url, tmp_path):
    back = str(tmp_path / "back.db")
    assert cli("copy-to", postgresql_url, "--json").json == {"sessions": 30, "minutes": 50}
    assert "Copied 30 sessions and 50 minutes" in cli("copy-to", back, "--database", postgresql_url).stdout
    for database in (postgresql_url, back):
        copy = serve(database=database)
        assert views(copy) == views(full)
        assert cli("sync", "--database", database, "--json").json["files"] == 0
        worked(copy, "new", "11:00", cwd="/work/new")
        assert copy.get("/workspaces/-/sessions?order=created").json()["sessions"][0]["sessionId"] == "new"


@on_both_databases
def test_a_target_that_has_data_is_refused(full, cli, database, tmp_path):
    other, before = tmp_path / "other.db", views(full)
    cli("sync", "--database", other)
    assert "already has data" in cli("copy-to", database, "--database", other, exits=1).stderr
    assert "already has data" in cli("copy-to", database, exits=1).stderr
    assert views(full) == before


@on_both_databases
def test_a_backup_restores_to_the_same_history(full, cli, serve, tmp_path):
    backup, restored = tmp_path / "backups" / "monday.db", tmp_path / "restored.db"
    backup.parent.mkdir()
    assert "Backed up 30 sessions and 50 minutes from" in cli("backup", backup).stdout
    written = backup.read_bytes()
    assert list(backup.parent.iterdir()) == [backup]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600 or sys.platform == "win32"
    cli("copy-to", restored, "--database", backup)
    assert (views(serve(database=str(restored))), backup.read_bytes()) == (views(full), written)


@on_both_databases
def test_a_backup_of_a_busy_server_has_all_that_was_acknowledged_before_it(cli, serve, tmp_path):
    poster = Poster(api := serve(retention_days=0))
    with poster.posting(api, api):
        poster.wait_for(20)
        before = set(poster.acknowledged)
        cli("backup", tmp_path / "backup.db")
    assert poster.failures == []
    assert before <= poster.stored(serve(database=str(tmp_path / "backup.db"), retention_days=0))


def test_a_backup_replaces_no_file_and_needs_a_store(cli, sqlite_path, tmp_path):
    for command in ("backup", "copy-to"):
        assert f"There is no store at {sqlite_path}" in cli(command, tmp_path / "new.db", exits=1).stderr
    assert not (tmp_path / "new.db").exists()
    cli("sync")
    assert "already exists" in cli("backup", sqlite_path, exits=1).stderr
    assert "Can't back up" in cli("backup", tmp_path / "typo" / "new.db", exits=1).stderr
    assert "`copy-to` takes a URL" in cli("backup", "postgresql://127.0.0.1/x", exits=2).stderr


def test_an_empty_file_or_database_is_no_source(cli, postgresql_url, tmp_path):
    (empty := tmp_path / "empty.db").touch()
    for source in (empty, postgresql_url):
        assert "There is no store" in cli("backup", tmp_path / "new.db", "--database", source, exits=1).stderr
    assert empty.read_bytes() == b""


@pytest.fixture
def new_table():
    table = Table(
        "added_later", tables.metadata, Column("id", Integer, primary_key=True), Column("text", Text)
    )
    yield table
    tables.metadata.remove(table)


@pytest.mark.anyio
@on_both_databases
async def test_a_table_that_is_added_later_is_copied_and_protected(store, tmp_path, new_table):
    await store.write(lambda connection: new_table.create(connection, checkfirst=True))
    async with open_store(str(tmp_path / "source.db")) as source:
        await source.write(lambda connection: connection.execute(new_table.insert().values(text="kept")))
        await writing.copy(source, store)
        await store.write(lambda connection: connection.execute(new_table.insert().values(text="next")))
        with pytest.raises(Conflict, match="already has data"):
            await writing.copy(source, store)
    assert await store.read(lambda connection: connection.execute(new_table.select()).all()) == [
        (1, "kept"),
        (2, "next"),
    ]
