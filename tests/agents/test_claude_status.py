import json
import os
import subprocess
import sys

import pytest

from minutebook.agents import claude_status
from minutebook.clock import system_clock
from tests.support.server import eventually


def save(pid, status="busy", session_id="s1", **fields):
    claude_status.folder().mkdir(parents=True, exist_ok=True)
    path = claude_status.folder() / f"{pid}.json"
    path.write_text(json.dumps({"sessionId": session_id, "cwd": "/work/api", "status": status, **fields}))
    return path


def look(files):
    return [f"{each.session_id} {each.kind}" for each in files.look(system_clock())]


@pytest.mark.parametrize(
    ("reason", "kinds"),
    [("permission prompt", ["s1 permission"]), ("input needed", ["s1 question"]), ("dialog open", [])],
)
def test_what_it_waits_for(reason, kinds):
    save(os.getpid(), "waiting", waitingFor=reason)
    assert look(claude_status.StatusFiles()) == ["s1 open", *kinds]


def test_only_changes_are_told_and_a_torn_file_is_none():
    files, path = claude_status.StatusFiles(), save(os.getpid())
    assert look(files) == ["s1 open", "s1 busy"]
    path.write_text('{"sessionId": "s')
    assert look(files) == []
    save(os.getpid(), "idle", "after-clear")
    assert look(files) == ["after-clear open", "after-clear idle", "s1 close"]


def test_a_file_older_than_its_process_is_another_ones():
    os.utime(save(os.getpid()), (1e9, 1e9))
    assert look(claude_status.StatusFiles()) == ([] if sys.platform == "linux" else ["s1 open", "s1 busy"])


def test_a_killed_agent_stops_running_with_no_set_up(serve, clock):
    def live():
        return api.get("/workspaces/-/sessions/live-state").json()["sessions"]

    clock.now = system_clock()
    with subprocess.Popen(["sleep", "60"]) as agent:
        try:
            save(agent.pid)
            api = serve(syncs=True)
            eventually(lambda: [row["hasActivePrompt"] for row in live()] == [True])
        finally:
            agent.kill()
    eventually(lambda: live() == [])
