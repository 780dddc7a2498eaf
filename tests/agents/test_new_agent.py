"""Adding an agent takes one module, and no other change."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import minutebook
from minutebook.common.clock import DAY, HOUR, MINUTE, system_clock
from tests.support.server import COMMAND, server_process

pytestmark = pytest.mark.slow

START = system_clock() // HOUR * HOUR - DAY


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command from a copy of the package that has the new module."""
    package = tmp_path / "app/minutebook"
    shutil.copytree(Path(minutebook.__file__).parent, package)
    shutil.copy(Path(__file__).with_name("notebook_agent.py"), package / "agents/notebook.py")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    return lambda *words: (
        subprocess.run([*COMMAND, *words], capture_output=True, text=True, check=True).stdout
    )


def open_steps(folder):
    folder.mkdir()
    database = sqlite3.connect(folder / "steps.db", isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode=WAL; CREATE TABLE steps (id INTEGER PRIMARY KEY, session, folder, at)"
    )
    return closing(database)


def add_step(database, session_id, minute):
    database.execute(
        "INSERT INTO steps VALUES (NULL, ?, '/work/api', ?)", [session_id, START + minute * MINUTE]
    )


def test_an_agent_with_its_own_state_and_a_sqlite_store_gets_its_minutes_in_a_report(run, home):
    with open_steps(home / ".notebook") as main, open_steps(home / ".notebook-beta") as beta:
        add_step(main, "n1", 0)
        add_step(main, "n2", 1)
        add_step(beta, "n3", 2)
        [entry] = json.loads(run("report", "--json"))["entries"]
        assert (entry["project"], entry["active_minutes"], entry["total_sessions"]) == ("/work/api", 3, 3)
        assert entry["blocks"][0]["agents"] == ["notebook"]

        # This changes only the journal, and the reader's state spares it the earlier steps.
        add_step(main, "n1", 3)
        synced = json.loads(run("sync", "--json"))
        assert (synced["files"], synced["sessions"], synced["recorded"]) == (1, 1, 1)


def test_the_dashboard_and_doctor_know_it_and_no_hook_is_installed_for_it(run, home):
    (home / ".notebook").mkdir()
    (home / ".codex").mkdir()
    assert [each["agent"] for each in json.loads(run("hooks", "install", "--json"))["agents"]] == ["codex"]
    with server_process() as api:
        assert "Notebook" in [each["label"] for each in api.get("/dashboard/setup").json()["agents"]]
        assert (
            api.post("/hooks/notebook", json={"session_id": "n", "hook_event_name": "Stop"}).status_code
            == 404
        )
        assert "Notebook" in run("doctor", "--url", api.url)
