"""State that outlives the server, and ends with the agent's process. The hooks and processes are real."""

import json
import os
import subprocess

import pytest

from minutebook.common import processes
from minutebook.common.clock import SECOND, format_instant, system_clock
from minutebook.hook import trail_files
from minutebook.hook.follower import Follower
from minutebook.server.service import Service
from tests.support.server import COMMAND, eventually, running_server
from tests.support.transcripts import (
    append,
    claude_file,
    codex_event,
    codex_file,
    codex_meta,
    gemini,
    gemini_file,
    last_answer,
    user,
)

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

AGENTS = ("claude", "codex", "gemini", "qwen")


class RunningClock:
    """The hooks read the real time, so this one is that plus an offset."""

    offset = 0

    def __call__(self):
        return system_clock() + self.offset

    def advance(self, minutes):
        self.offset += minutes * 60 * SECOND


@pytest.fixture
def clock():
    return RunningClock()


class Started:
    """A server that has just started, and whose jobs run only when they are told to."""

    def __init__(self, settings, store, clock):
        self.service = Service(settings, store, clock, syncs=True)
        self.sessions = self.service.bridge.sessions
        self.follower = Follower(self.service.intake, settings, clock, self.service.syncer)

    async def look(self, times=1):
        await self.service.syncer.run()
        for _ in range(times):
            await self.follower.step()
        self.service.bridge.tick()
        return {key: each.standing(self.service.clock()).state for key, each in self.sessions.items()}


@pytest.fixture
def start(settings, store, clock):
    return lambda: Started(settings, store, clock)


def edit_notes(change):
    for path in trail_files.folder().iterdir():
        lines = trail_files.read(path)
        for line in lines:
            change(line["process"])
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))


async def test_all_four_still_wait_after_a_restart_and_since_the_same_time(start, stand_in):
    for agent in AGENTS:
        stand_in(agent, session=agent).asks()
    first, second = start(), start()
    assert await first.look() == await second.look() == dict.fromkeys(AGENTS, "waiting")
    for agent in AGENTS:
        assert first.sessions[agent].waiting_since == second.sessions[agent].waiting_since
    # Claude's status file would show an approval, but there is none here.
    assert [key for key, each in second.sessions.items() if each.misses_approval] == ["claude"]
    assert {
        path.stat().st_mode & 0o077 for path in [trail_files.folder(), *trail_files.folder().iterdir()]
    } == {0}


async def test_a_restart_tells_of_no_turn_again_and_raises_no_watermark(start, stand_in):
    stand_in("codex").hook("SessionStart", "UserPromptSubmit", "Stop", turn_id="t1")
    server = start()
    assert await server.look() == {"s1": "finished"}
    assert server.sessions["s1"].watermark is None


async def test_repeats_leave_the_catalog_version_alone_and_keep_a_quiet_session(start, stand_in, clock):
    stand_in("qwen").hook("SessionStart", "UserPromptSubmit", "Stop")
    server = start()
    await server.look()
    version = server.service.bridge.workspaces.all.version
    for _ in range(10):
        clock.advance(minutes=40)
        assert await server.look() == {"s1": "idle"}
    assert server.service.bridge.workspaces.all.version == version


async def test_one_that_expired_while_its_machine_slept_comes_back(start, stand_in, clock):
    stand_in("qwen").hook("SessionStart")
    server = start()
    await server.look()
    clock.advance(minutes=600)
    server.service.bridge.tick()
    assert not server.sessions
    assert await server.look() == {"s1": "idle"}


async def test_one_that_the_user_closed_stays_away_until_it_has_news(start, stand_in, clock):
    agent = stand_in("gemini").hook("SessionStart")
    server = start()
    await server.look()
    server.service.bridge.close("s1")
    for _ in range(3):
        clock.advance(minutes=6)
        assert await server.look() == {}
    agent.asks()
    assert await server.look() == {"s1": "waiting"}


@pytest.mark.parametrize("agent", ["codex", "gemini", "qwen"])
@pytest.mark.parametrize("server_is_up", [True, False])
async def test_a_killed_agent_goes_and_is_idle_once_resumed(start, stand_in, agent, server_is_up):
    killed = stand_in(agent).asks()
    server = start()
    assert await server.look() == {"s1": "waiting"}
    killed.kill()
    if server_is_up:
        assert await server.look() == {}
    stand_in(agent).hook("SessionStart")
    assert await server.look() == await start().look() == {"s1": "idle"}


async def test_a_killed_turn_in_the_transcript_doesnt_bring_it_back(start, stand_in, clock):
    now = format_instant(clock())
    append(codex_file(), codex_meta("s1", now), codex_event(now, "task_started", turn_id="t1"))
    stand_in("codex").asks().kill()
    assert await start().look() == await start().look() == {}
    clock.advance(minutes=16)
    assert await start().look() == {}
    assert not list(trail_files.folder().iterdir())


async def test_the_death_of_one_terminal_leaves_the_other(start, stand_in):
    stand_in("gemini").hook("SessionStart")
    second = stand_in("gemini").asks()
    server = start()
    assert await server.look() == {"s1": "waiting"}
    second.kill()
    assert await server.look() == {"s1": "idle"}


async def test_a_reused_process_id_is_another_process(start, stand_in):
    stand_in("codex").asks()
    edit_notes(lambda process: process.update(start=process["start"] - 60))
    assert await start().look() == {}


async def test_a_wrapper_script_with_the_agents_name_isnt_taken_for_it(start, stand_in, home):
    agent = stand_in("gemini")
    (home / "gemini").write_text(f"#!/bin/sh\n{agent.hook_command}\ntrue\n")
    (home / "gemini").chmod(0o700)
    agent.hook_command = str(home / "gemini")
    agent.asks()
    server = start()
    assert await server.look() == {"s1": "waiting"}
    agent.kill()
    assert await server.look() == {}


@pytest.mark.parametrize("cause", ["another program", "a container"])
async def test_nothing_is_assumed_of_a_process_that_cant_be_seen(start, stand_in, clock, cause):
    agent = stand_in("gemini", program="other" if cause == "another program" else None).asks()
    if cause == "a container":
        edit_notes(lambda process: process.update(scope="box pid:[7]"))
    agent.kill()
    server = start()
    assert await server.look() == {"s1": "waiting"}
    assert server.sessions["s1"].standing(clock()).may_be_running
    clock.advance(minutes=11 * 60)
    assert await server.look() == {"s1": "waiting"}
    clock.advance(minutes=61)
    assert await server.look() == await start().look() == {}


async def test_a_containers_status_file_names_no_process_here(start, home):
    file = home / ".claude/sessions" / f"{os.getpid()}.json"
    status = {"sessionId": "s1", "cwd": "/work", "status": "busy"}
    append(file, status | {"pidDomain": "linux:0:pid:[7]"})
    assert await start().look() == {}
    file.write_text(json.dumps(status | {"pidDomain": f"linux:0:{processes.namespace()}"}))
    assert await start().look() == {"s1": "running"}


async def test_a_daemon_vouches_for_no_session_but_takes_all_with_it(start, stand_in, clock):
    daemon = stand_in("codex", "app-server").asks()
    daemon.session = "s2"
    daemon.hook("SessionStart")
    server = start()
    assert await server.look() == {"s1": "waiting", "s2": "idle"}
    clock.advance(minutes=46)
    assert await server.look() == {"s1": "waiting"}
    daemon.kill()
    assert await server.look() == {}


async def test_a_refusal_that_only_the_transcript_has_holds_after_a_restart(start, stand_in, clock):
    stand_in("gemini", session="abcd1234-full").asks()
    at = format_instant(clock() + 1)
    records = gemini("user", at), gemini("info", at, content="Request cancelled.")
    append(gemini_file(), {"sessionId": "abcd1234-full", "startTime": at}, *records)
    await start().service.syncer.run()
    clock.advance(minutes=20)
    server = start()
    await server.follower.step()
    assert not server.sessions
    assert await server.look() == {"abcd1234-full": "idle"}


async def test_a_new_child_is_the_approved_tool_until_it_goes_without_a_hook(start, stand_in):
    agent = stand_in("gemini")
    agent.start_child()  # such as an MCP server
    agent.asks()
    server = start()
    assert await server.look(3) == {"s1": "waiting"}
    since = server.sessions["s1"].waiting_since
    child = agent.start_child()
    assert await server.look() == {"s1": "waiting"}
    assert await server.look() == await start().look(2) == {"s1": "running"}
    child.kill()
    eventually(lambda: not processes.is_alive(child))
    assert await server.look(2) == {"s1": "waiting"}
    assert server.sessions["s1"].waiting_since == since
    agent.hook("AfterTool", "AfterAgent")
    assert await server.look() == {"s1": "finished"}


async def test_a_daemons_child_approves_only_its_own_sessions_request(start, stand_in):
    daemon = stand_in("codex", "app-server").asks()
    daemon.session = "s2"
    daemon.asks().hook("PermissionRequest", turn_id="t1", tool_name="Bash")
    server = start()
    daemon.start_child()
    daemon.start_child("CODEX_THREAD_ID=s2")
    assert await server.look(2) == {"s1": "waiting", "s2": "waiting"}
    daemon.start_child("CODEX_THREAD_ID=s2")
    assert await server.look(2) == {"s1": "waiting", "s2": "running"}


async def test_a_tool_that_starts_no_process_may_be_running(start, stand_in, clock):
    stand_in("codex").hook("PermissionRequest", tool_name="mcp__search__find")
    server = start()
    await server.look()
    assert server.sessions["s1"].standing(clock()).may_be_running


async def test_a_long_turn_keeps_its_start_in_a_small_trail_and_bad_lines_change_nothing(start, clock):
    began = clock() - 500 * SECOND
    event = {"session_id": "s1", "cwd": "/work", "hook_event_name": "UserPromptSubmit", "sent_at": began}
    trail_files.leave("qwen", event)
    for number in range(1, 400):
        tool = {"hook_event_name": "PostToolUse", "tool_name": f"tool{number}", "sent_at": began + number}
        trail_files.leave("qwen", event | tool)
    [path] = trail_files.folder().iterdir()
    assert path.stat().st_size < 33_000
    with path.open("ab") as file:
        file.write(b'[]\n{"agent": 1}\n\xff\n{"cut')
    (trail_files.folder() / "other.jsonl").write_text("{}")
    server = start()
    await server.look()
    assert server.sessions["s1"].standing(clock())[:2] == ("running", began)


@pytest.mark.parametrize("status", ["busy", "idle"])
async def test_a_status_file_that_stays_busy_after_a_turn_has_a_subagent(start, home, clock, status):
    file = home / ".claude/sessions" / f"{os.getpid()}.json"
    append(file, {"sessionId": "s1", "cwd": "/work", "status": "busy"})
    server = start()
    assert await server.look() == {"s1": "running"}
    at = format_instant(clock() + 1)
    append(claude_file(), user(at, promptId="p1"), last_answer(at))
    assert await server.look() == {"s1": "running"}
    if status == "idle":
        file.write_text(json.dumps({"sessionId": "s1", "cwd": "/work", "status": "idle"}))
    clock.offset += 3 * SECOND
    assert await server.look() == {"s1": "running" if status == "busy" else "finished"}
    assert list(server.sessions["s1"].finished.values()) == ["completed"]


def test_a_collector_tells_a_restarted_server_of_a_wait_and_of_a_death(settings, clock, stand_in, home):
    elsewhere = home / "laptop"
    elsewhere.mkdir()

    def states():
        rows = api.get("/workspaces/-/sessions?live=true").json()["sessions"]
        return [(row["machine"], row["state"]) for row in rows]

    with running_server(settings, clock) as api:
        url, port = api.url, api.port
    environment = {"HOME": str(elsewhere), "MINUTEBOOK_URL": url, "MINUTEBOOK_MACHINE": "far"}
    agent = stand_in("gemini", **environment).asks()
    with subprocess.Popen(
        [*COMMAND, "sync", "--watch", "--server"], env=os.environ | environment
    ) as collector:
        try:
            with running_server(settings, clock, port=port) as api:
                eventually(lambda: states() == [("far", "waiting")])
                agent.kill()
                eventually(lambda: states() == [])
        finally:
            collector.kill()
