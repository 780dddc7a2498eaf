import json
import os
import subprocess

import pytest

from minutebook.agents.claude import status as claude_status
from minutebook.common.clock import system_clock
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


def test_work_that_goes_on_is_told_again_with_a_later_time():
    files, later = claude_status.StatusFiles(), system_clock() + 60_000
    save(os.getpid())
    look(files)
    opened, busy = files.look(later)
    assert (opened.at < later - 50_000, busy.at) == (True, later - 5000)


def test_of_two_terminals_on_one_session_the_one_that_waits_counts():
    files, waiting = claude_status.StatusFiles(), save(os.getpid(), "waiting")
    save(os.getppid(), "idle")
    assert look(files) == ["s1 open", "s1 permission"]
    waiting.unlink()
    now = system_clock() + 1000
    assert [(each.kind, each.at) for each in files.look(now)][1:] == [("idle", now)]


def test_a_file_older_than_its_process_is_another_ones():
    os.utime(save(os.getpid()), (1e9, 1e9))
    assert look(claude_status.StatusFiles()) == []


@pytest.mark.slow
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
