"""Whose turn it is, and since when."""

import subprocess

import pytest
from msgspec.structs import replace

from minutebook.live.bridge import Bridge
from minutebook.live.observer import Observer
from minutebook.messages import KnownSession
from tests.live.test_observer import parse
from tests.support.posting import hook
from tests.support.server import COMMAND, running_server

_CHANGES = {
    "cancelled": {"outcome": "cancelled"},
    "error": {"outcome": "error"},
    "leaving": {"leaves_work": True},
}

# Each script's state at second 100, and since which second.
SCRIPTS = {
    "just opened": ("open@5", "idle", 5),
    "a status file that was never busy": ("open@5 idle@5", "idle", 5),
    "a turn": ("open@1 start@5:a tool@9:a", "running", 5),
    "a wait that is told twice": ("start@5:a permission@9:a permission@20", "waiting", 9),
    "an answer": ("start@5:a permission@9:a tool@20:a", "running", 5),
    "its end": ("start@5:a end@20:a", "finished", 20),
    "an error": ("start@5:a end@20:a,error", "finished", 20),
    "Esc": ("start@5:a end@20:a,cancelled", "idle", 20),
    "Esc, which the status file has first": ("busy@5 idle@20 end@21:a,cancelled", "idle", 20),
    "a queued prompt": ("start@5:a end@20:a start@21:b", "running", 5),
    "a later prompt": ("start@5:a end@20:a start@40:b", "running", 40),
    "a prompt after an end that was missed": ("start@5:a start@40:b", "running", 40),
    "a resume": ("start@5:a end@20:a close@21 open@30", "idle", 30),
    "a subagent works on": ("start@5:a end@20:a,leaving tool@30/x", "running", 5),
    "the transcript has that end first": ("start@5:a end@19:a end@20:a,leaving", "running", 5),
    "the prompt stands empty meanwhile": ("start@5:a end@20:a,leaving idle@21,cancelled", "running", 5),
    "the subagent waits": ("start@5:a permission@9/x end@20:a,leaving", "waiting", 9),
    "its report is dealt with": ("start@5:a end@20:a,leaving start@40:b end@45:b", "finished", 45),
    "a status file ends it": ("start@5:a end@20:a,leaving idle@30", "finished", 30),
}


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("script", "state", "second"), SCRIPTS.values(), ids=SCRIPTS)
def test_a_sessions_state_goes_by_the_agents_own_times(clock, script, state, second, backwards):
    bridge = Bridge(clock)
    observer = Observer(bridge)
    for signal in signals_of(script)[:: -1 if backwards else 1]:
        observer.observe(signal, "laptop", "me")
    assert bridge["s"].standing(100_000)[:2] == (state, second * 1000)


def signals_of(script):
    words = (word.partition(",") for word in script.split())
    return [replace(parse(word), **_CHANGES.get(change, {})) for word, _, change in words]


@pytest.mark.parametrize(
    ("script", "has_failed"),
    [
        ("start@5:a end@20:a,error", True),
        ("busy@5 idle@20 end@21:a,error", True),
        ("start@5:a end@20:a,error start@40:b", False),
        ("start@5:a end@20:a,error start@40:b end@50:b", False),
    ],
)
def test_a_failed_turn_is_known_after_a_restart(clock, script, has_failed):
    bridge = Bridge(clock)
    Observer(bridge).recall(KnownSession(signals_of(script), True), "laptop", "me")
    assert bridge["s"].row().has_turn_error == has_failed


@pytest.mark.parametrize(
    ("meanwhile", "state"),
    [("", "waiting"), ("tool@20:a", "running"), ("end@20:a", "finished"), ("close@20", None)],
)
def test_a_session_comes_back_from_the_archive_as_it_is_by_then(clock, meanwhile, state):
    bridge = Bridge(clock)
    observer = Observer(bridge)
    for signal in signals_of("start@5:a permission@9:a"):
        observer.observe(signal, "laptop", "me")
    bridge.close("s", "archived")
    for signal in signals_of(meanwhile):
        observer.observe(signal, "laptop", "me")
    assert not bridge.sessions
    for listener in bridge.unarchive_listeners:
        listener("s")
    assert (bridge["s"].standing(100_000).state if bridge.sessions else None) == state


def test_a_hosts_session_goes_through_all_four_in_the_catalog_and_in_status(api, clock, cli, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_URL", api.url)

    def told(minutes):
        clock.advance(minutes=minutes)
        [row] = cli("status", "--json").json["sessions"]
        words = cli("status").stdout.splitlines()[1].split("  ")
        return (
            row["state"],
            row["stateSince"][11:16],
            [each.strip() for each in words if each][1],
            cli("status", "--line").stdout,
        )

    api.post("/session", json={"cwd": "/work/api", "sessionId": "s"})
    assert told(1) == ("idle", "18:00", "1m", "\n")
    api.put("/session/s/prompts/p", json={"state": "running"})
    assert told(2) == ("running", "18:01", "2m", "1 running\n")
    api.service.bridge.wait_for_user("s", True, None)
    assert told(3) == ("waiting", "18:03", "3m", "1 waiting (3m)\n")
    api.put("/session/s/prompts/p", json={"state": "completed"})
    assert told(0) == ("finished", "18:06", "0s", "1 finished\n")
    assert told(30) == ("idle", "18:06", "30m", "\n")
    [live] = api.get("/workspaces/-/sessions/live-state").json()["sessions"]
    assert not {"state", "stateSince"} & live.keys()


@pytest.mark.slow
def test_a_status_bar_is_told_of_each_change_and_of_a_server_that_is_away(settings, clock, cli):
    with running_server(settings, clock) as api:
        hook(api, "s", "UserPromptSubmit")
        command = [*COMMAND, "status", "--watch", "--line", "--url", api.url]
        watcher = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            assert watcher.stdout.readline() == "1 running\n"
            hook(api, "s", "Stop")
            assert watcher.stdout.readline() == "1 finished\n"
        except BaseException:
            watcher.kill()
            raise
    with watcher:
        line = watcher.stdout.readline()
        watcher.terminate()
    assert (line, watcher.returncode) == ("minutebook is offline\n", 0)
    assert cli("status", "--line", "--url", api.url, exits=1).stdout == line
