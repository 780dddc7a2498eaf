"""A full disk, and a store that is read-only or corrupt."""

import os
import resource
import shutil
import subprocess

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


def test_a_read_only_store_refuses_writes_and_still_reports(cli, sqlite_path):
    # Root writes to any file, unless it gives that power up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    need(not prefix or shutil.which("setpriv"), "setpriv, when run as root")
    append(claude_file(), user("10:00"))
    cli("sync")
    sqlite_path.chmod(0o400)
    append(claude_file(), user("10:01"))
    assert f"The store {sqlite_path} is read-only." in run("sync", prefix=prefix).stderr
    assert "1m active" in run("report", "--no-sync", "--to", "2026-12-25", prefix=prefix).stdout


@on_postgresql
def test_a_read_only_postgresql_store_refuses_writes_and_still_reports(cli, database):
    append(claude_file(), user("10:00"))
    cli("sync")
    execute(database, f"ALTER DATABASE {database.rpartition('/')[2]} SET default_transaction_read_only = on")
    assert "is read-only" in cli("sync", exits=1).stderr
    assert "1m active" in cli("report", "--no-sync").stdout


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
    assert "1m active" in cli("report").stdout
