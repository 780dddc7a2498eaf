"""A full disk, and a store that is read-only or corrupt."""

import os
import resource
import shutil
import subprocess
import sys
from functools import partial

import pytest

from tests.support.needs import need
from tests.support.posters import Poster
from tests.support.postgresql import execute, on_postgresql
from tests.support.server import COMMAND, server_process
from tests.support.transcripts import append, claude_file, user


def run(*arguments, prefix=(), **options):
    done = subprocess.run(
        [*prefix, *COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr
    return done


def room_for(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_server_on_a_full_disk_refuses_writes_still_reads_and_recovers():
    need(hasattr(resource, "prlimit"), "Linux")
    with server_process("--no-sync") as api:
        poster = Poster(api)
        resource.prlimit(api.process.pid, resource.RLIMIT_FSIZE, (2**19, resource.RLIM_INFINITY))
        refusal = next(answer for _ in range(200) if (answer := poster.post(api, 500)).is_error)
        assert (refusal.status_code, "disk is full" in refusal.json()["error"]) == (503, True)
        assert poster.stored(api) == poster.acknowledged != set()
        resource.prlimit(api.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert poster.post(api).json()["recorded"] == 1
        assert poster.stored(api) == poster.acknowledged


def test_commands_on_a_full_disk_say_so_and_leave_nothing_half_done(cli, tmp_path):
    cli("sync")
    for number in range(150):
        append(claude_file(f"s{number}"), user("10:00"))
    backups = tmp_path / "backups"
    backups.mkdir()
    for arguments in (["sync"], ["backup", backups / "today.db"]):
        done = run(*arguments, preexec_fn=room_for(40_000))
        assert (done.returncode, "disk is full" in done.stderr) == (1, True), done.stderr
    assert list(backups.iterdir()) == []
    assert cli("sync", "--json").json["recorded"] == 150


@pytest.fixture
def as_user():
    """Runs a command that file modes hold back. Root writes to any file, unless it gives that power up."""
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    need(not prefix or shutil.which("setpriv"), "setpriv, when run as root")
    return partial(run, prefix=prefix)


def test_a_read_only_store_still_reports_and_takes_writes_once_its_mode_is_back(cli, sqlite_path, as_user):
    append(claude_file(), user("10:00"))
    cli("sync")
    sqlite_path.chmod(0o400)
    append(claude_file(), user("10:01"))
    assert f"The store {sqlite_path} is read-only." in as_user("sync").stderr
    assert "agents 1m" in as_user("report", "--no-sync", "--to", "2026-12-25").stdout
    sqlite_path.chmod(0o600)
    assert "agents 2m" in as_user("report", "--to", "2026-12-25").stdout


def test_journals_that_were_left_read_only_get_the_stores_mode(cli, sqlite_path, as_user):
    cli("sync")
    for ending in ("-shm", "-wal"):
        sqlite_path.with_name(sqlite_path.name + ending).touch(0o400)
    append(claude_file(), user("10:00"))
    assert "agents 1m" in as_user("report", "--to", "2026-12-25").stdout


def test_a_store_in_a_read_only_folder_reports_and_is_backed_up(cli, sqlite_path, tmp_path, as_user):
    append(claude_file(), user("10:00"))
    cli("sync")
    sqlite_path.parent.chmod(0o500)
    append(claude_file(), user("10:01"))
    assert "is in a read-only folder" in as_user("sync").stderr
    assert "agents 1m" in as_user("report", "--no-sync", "--to", "2026-12-25").stdout
    assert as_user("backup", tmp_path / "backup.db").returncode == 0
    assert "agents 1m" in cli("report", "--no-sync", "--database", tmp_path / "backup.db").stdout
    sqlite_path.parent.chmod(0o700)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_backup_may_have_a_name_that_is_not_utf_8(cli, tmp_path, flags):
    need(sys.platform == "linux", "a file system that takes any bytes")
    cli("sync")
    target = tmp_path / os.fsdecode(b"caf\xe9 100%?.db")
    done = run("backup", target, *flags, errors="replace", env=os.environ | {"PYTHONIOENCODING": "utf-8"})
    assert (done.returncode, target.exists()) == (0, True), done.stderr
    assert run("backup", target, *flags, errors="replace").returncode != 0


@on_postgresql
def test_a_read_only_postgresql_store_refuses_writes_and_still_reports(cli, database):
    append(claude_file(), user("10:00"))
    cli("sync")
    execute(database, f"ALTER DATABASE {database.rpartition('/')[2]} SET default_transaction_read_only = on")
    assert "is read-only" in cli("sync", exits=1).stderr
    assert "agents 1m" in cli("report", "--no-sync").stdout


@pytest.mark.parametrize("intact", [0, 4096, 16384])
def test_a_corrupt_store_is_named_left_as_it_is_and_restored_from_a_backup(
    cli, sqlite_path, tmp_path, intact
):
    append(claude_file(), user("10:00"))
    cli("sync")
    cli("backup", tmp_path / "backup.db")
    claude_file().unlink()
    damaged = sqlite_path.read_bytes()[:intact].ljust(sqlite_path.stat().st_size, b"\xa5")
    sqlite_path.write_bytes(damaged)
    for arguments in (
        ["report"],
        ["sweep"],
        ["backup", tmp_path / "new.db"],
        ["copy-to", tmp_path / "copy.db"],
    ):
        assert f"The store {sqlite_path} is corrupt" in cli(*arguments, exits=1).stderr
    assert sqlite_path.read_bytes() == damaged
    sqlite_path.rename(tmp_path / "damaged.db")
    cli("copy-to", sqlite_path, "--database", tmp_path / "backup.db")
    assert "agents 1m" in cli("report").stdout
