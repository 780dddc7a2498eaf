import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.needs import need
from tests.support.server import eventually, unused_url
from tests.support.transcripts import append, claude_file, user

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


@pytest.fixture
def pooled_url(postgresql_url):
    need(PGBOUNCER, "PgBouncer")
    server = urlsplit(postgresql_url)
    port = urlsplit(unused_url()).port
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{server.username}" "{server.password}"\n')
        (folder / "settings.ini").write_text(
            f"[databases]\n* = host={server.hostname} port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = {folder / 'users'}\npool_mode = session\n"
        )
        as_user = ["-u", "nobody"] if os.geteuid() == 0 else []  # it won't run as root
        log = folder / "log"
        with log.open("w") as file:
            process = subprocess.Popen([PGBOUNCER, *as_user, folder / "settings.ini"], stderr=file)
        with process:
            try:
                eventually(lambda: "process up" in log.read_text())
                yield postgresql_url.replace(f":{server.port}/", f":{port}/")
            finally:
                process.kill()


def test_a_store_works_through_pgbouncer_in_session_mode(cli, pooled_url):
    for time in ("10:00", "10:01"):
        append(claude_file(), user(time))
        report = cli("report", "--database", pooled_url, "--json").json
    assert report["totals"]["active_minutes"] == 2
