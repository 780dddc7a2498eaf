"""A command that only reads asks a server that runs on its store, and nothing but its time shows that."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from minutebook.common.clock import MINUTE, format_instant, system_clock
from minutebook.config import paths
from tests.support.server import COMMAND, eventually, server_process
from tests.support.transcripts import append, assistant, claude_file, user

pytestmark = pytest.mark.slow

READING = [
    "report",
    "report --json",
    "report --days 3 --agent codex",
    "summary",
    "calendar",
    "usage --by model",
    "usage --format csv",
    "timesheet",
    "timesheet --explain",
    "timesheet --format toggl --email me@example.com",
    "projects",
    "sessions",
    "sessions --json",
    "session s1",
    "session nobody",
    "client list",
    "correct list",
    "statement list",
    "statement show 9",
    "person list",
    "token list",
]


def run(line, **environment):
    done = subprocess.run([*COMMAND, *line.split()], capture_output=True, env=os.environ | environment)
    return done.returncode, done.stdout, done.stderr


def work(session_id, minutes_ago):
    start = system_clock() - minutes_ago * MINUTE
    append(
        claude_file(session_id), user(format_instant(start)), assistant(format_instant(start + 3 * MINUTE))
    )


@contextmanager
def serving(*arguments, **environment):
    with server_process(*arguments, **environment) as server:
        eventually(lambda: not server.get("/health").json()["syncing"])
        # Its first sweep and backup would make it busy.
        eventually(lambda: server.get("/health").json()["last_sweep_at"])
        yield server


def reports_of(server):
    lines = server.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if '_total{method="GET",route="/reports/' in line)


@pytest.fixture
def server():
    work("s1", 300)
    run("client set Acme --project /work/* --rate 60 --currency EUR")
    with serving() as server:
        # A live session is no part of what the store has.
        server.post("/session", json={"cwd": "/work/api", "sessionId": "only-live"}).raise_for_status()
        yield server


def test_every_reading_command_gives_the_same_bytes_both_ways(server):
    for line in READING:
        assert run(line) == run(f"{line} --no-server"), line
    assert reports_of(server) >= 9


def test_a_transcript_that_was_written_just_before_is_in_the_answer(server):
    for number in range(3):
        work(f"new{number}", 200 - 40 * number)
        assert run("report --json") == run("report --json --no-server")
    assert reports_of(server) == 3


def test_a_server_with_another_zone_settings_folders_or_version_is_left_alone(server, home, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import minutebook; minutebook.__version__ = '9'")
    others = [
        {"MINUTEBOOK_TIMEZONE": "", "TZ": "Asia/Tokyo"},
        {"CODEX_HOME": str(tmp_path)},
        {"PYTHONPATH": str(tmp_path)},
    ]
    for environment in others:
        assert run("report", **environment) == run("report --no-server", **environment)
    paths.config_file().parent.mkdir(parents=True, exist_ok=True)
    paths.config_file().write_text("gap_minutes = 1")
    assert b"up to 1 min" in run("report")[1]
    assert reports_of(server) == 0


def test_a_server_that_reads_no_transcripts_answers_only_without_a_sync():
    with serving("--no-sync", MINUTEBOOK_TOKEN="a-token-0123456789") as server:
        server.headers["Authorization"] = "Bearer a-token-0123456789"
        work("s1", 300)
        assert b"agents 2m" in run("report")[1]
        assert reports_of(server) == 0
        assert b"agents 2m" in run("report --no-sync")[1]
        assert reports_of(server) == 1


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs signals")
@pytest.mark.parametrize("fate", ["SIGSTOP", "SIGKILL"])
def test_a_server_that_is_stuck_or_gone_changes_no_answer(server, fate):
    expected = run("report")
    # Not while it holds the store's write lock, which would hold any sync up.
    time.sleep(1)
    server.process.send_signal(getattr(signal, fate))
    assert run("report") == expected


def test_the_key_for_commands_is_the_owners_alone_and_changes_nothing(server):
    [file] = paths.state_folder().glob("server-*.json")
    assert file.stat().st_mode & 0o077 == 0
    key = json.loads(file.read_text())["key"]
    assert server.post("/sessions/s1/purge", headers={"Authorization": f"Bearer {key}"}).status_code == 403
    server.process.terminate()
    eventually(lambda: not file.exists())
