"""A store of the first release opens whole.

`0001.sqlite` was written by that release, from the recordings, one case and some posts. `0001.json` has what
its routes answered.
"""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from minutebook.config.settings import ClientSettings
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked
from tests.support.released import all_rows, assert_same_answers, put_in_place
from tests.support.server import unused_url

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "0001.json").read_text())
BACKUP = "-before-upgrade.db"
CLIENTS = {"Acme": ClientSettings(("acme/*", "/home/dev/work/*"), "blocks", 15, Decimal(120), "EUR")}


@pytest.fixture
def released_store(database, clock):
    clock.advance(minutes=18 * 60)
    put_in_place("0001", database)


@on_both_databases
def test_a_store_of_the_first_release_opens_whole_after_a_backup(released_store, serve, tmp_path):
    api = serve(clients=CLIENTS, scripted_runs="attended")
    assert_same_answers(api, ANSWERS)
    [backup] = tmp_path.rglob(f"*{BACKUP}")
    assert all_rows(backup) == all_rows(HERE / "0001.sqlite")
    assert backup.stat().st_mode & 0o777 == 0o600
    worked(api, "new", "10:00", cwd="/somewhere/new")


@on_both_databases
def test_the_first_releases_minutes_count_as_acts_until_they_are_read_again(
    released_store, cli, recorded_home
):
    def notices(*flags):
        return " ".join(
            cli("timesheet", "--basis", "attended", "--person", "me", "--json", *flags).json["notices"]
        )

    assert "don't say who worked" in notices("--no-sync")
    assert "don't say who worked" not in notices()


@on_both_databases
def test_a_purge_clears_what_it_left_of_a_file_that_is_gone(released_store, cli, tmp_path):
    cli("purge", "a", "posted", "--yes")
    cli("backup", tmp_path / "after.db")
    kept = (tmp_path / "after.db").read_bytes()
    assert [text for text in (b"/w/api", b"-w-api", b"acme/shop", b"/work/shop") if text in kept] == []


def test_copying_its_store_leaves_that_as_it_is(released_store, cli, sqlite_path, tmp_path):
    assert (
        cli("copy-to", tmp_path / "copy.db", "--json").json
        == cli("backup", tmp_path / "backup.db", "--json").json
    )
    assert cli("doctor", "--json", "--url", unused_url()).json["store"]["reachable"]
    assert sqlite_path.read_bytes() == (HERE / "0001.sqlite").read_bytes()
    assert all_rows(tmp_path / "copy.db")["session_activity"] == all_rows(sqlite_path)["session_activity"]


def test_a_store_that_cannot_be_backed_up_is_not_upgraded(released_store, cli, sqlite_path):
    sqlite_path.with_name("minutebook.db-backups").write_text("in the way")
    assert "Can't back up" in cli("sync", exits=1).stderr
    assert all_rows(sqlite_path) == all_rows(HERE / "0001.sqlite")
