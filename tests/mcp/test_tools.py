import json
import os
import shlex
import signal
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters, stdio_client
from msgspec.structs import replace

from minutebook.common.clock import format_instant, system_clock
from minutebook.config.settings import Settings
from minutebook.mcp.server import create_server
from tests.support.billing import work
from tests.support.repositories import repository
from tests.support.server import COMMAND, unused_url
from tests.support.stand_in import PATIENT
from tests.support.transcripts import (
    append,
    assistant,
    claude_file,
    codex_event,
    codex_file,
    codex_meta,
    qwen,
    qwen_file,
    tool_result,
    user,
)

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def over_stdio(url, session_id, pid_file):
    environment = {**os.environ, "MINUTEBOOK_URL": url, "CLAUDE_CODE_SESSION_ID": session_id}
    arguments = ["-c", 'echo $$ > "$0"; exec "$@"', str(pid_file), *COMMAND, "mcp"]
    async with Client(
        stdio_client(StdioServerParameters(command="sh", args=arguments, env=environment))
    ) as client:
        yield client


async def call(client, tool, /, meta=None, **arguments):
    result = await client.call_tool(tool, arguments, meta=meta)
    assert not result.is_error, result.content
    return result.structured_content


@pytest.mark.slow
async def test_the_next_start_records_the_last_minute_of_a_killed_session(api, tmp_path):
    append(claude_file("first"), user("10:00"))
    async with over_stdio(api.url, "first", tmp_path / "pid") as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == {
            "sos",
            "update",
            "eos",
            "history",
            "timesheet",
            "note",
            "summary",
            "usage",
        }
        assert (await call(client, "sos"))["backfill"]["recorded"] == 1
        assert (await call(client, "update", title="Login"))["session"]["title"] == "Login"
        append(claude_file("first"), user("10:20"), user("10:47:30"))
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    async with over_stdio(api.url, "second", tmp_path / "pid") as client:
        started = await call(client, "sos")
    assert (started["backfill"]["recorded"], started["session"]["id"], started["session"]["agent"]) == (
        2,
        "second",
        "claude",
    )
    assert api.get("/sessions/first/activity").json()["minutes"][-1] == "2026-12-25T10:47:00.000Z"
    assert api.get("/sessions/first").json()["ended_at"] is None


async def test_codex_names_its_session_in_each_call(api):
    append(codex_file(), codex_meta(), codex_event("10:00"))
    async with Client(create_server(Settings(url=api.url))) as client:
        ended = await call(client, "eos", meta={"threadId": "c1"})
        assert (ended["session"]["status"], ended["session"]["active_minutes"]) == ("ended", 1)
        assert (await call(client, "history", days=1))["totals"]["active_minutes"] == 1
        assert len((await call(client, "history", session_id="c1"))["blocks"]) == 1


async def test_an_agent_that_gives_no_id_keeps_the_one_from_sos(api):
    async with Client(create_server(Settings(url=api.url))) as client:
        assert "Call `sos` first" in (await client.call_tool("update")).content[0].text
        started = await call(client, "sos")
        assert (await call(client, "eos"))["session"]["id"] == started["session"]["id"]


@pytest.mark.parametrize("tool", ["sos", "update", "eos", "history"])
async def test_a_failure_reaches_the_caller(tool, monkeypatch):
    monkeypatch.setattr("minutebook.mcp.connection._RETRY_SECONDS", 0)
    async with Client(create_server(Settings(url=unused_url(), use_server=True))) as client:
        result = await client.call_tool(tool, {"session_id": "s1"})
    assert result.is_error
    assert "Can't reach Minutebook" in result.content[0].text


async def test_an_id_given_to_sos_holds_only_until_the_agent_moves_to_another_session(api):
    async with Client(create_server(Settings(url=api.url))) as client:
        await call(client, "sos", meta={"threadId": "c1"}, session_id="mine")
        assert (await call(client, "update", meta={"threadId": "c1"}))["session"]["id"] == "mine"
        assert (await call(client, "sos", meta={"threadId": "c2"}))["session"]["id"] == "c2"


@pytest.mark.parametrize("tool", ["sos", "update", "eos", "history"])
async def test_an_id_that_would_name_another_route_is_refused(api, tool):
    async with Client(create_server(Settings(url=api.url))) as client:
        assert (
            "can't be a session id"
            in (await client.call_tool(tool, {"session_id": "history"})).content[0].text
        )


async def test_sos_names_the_project_as_sync_does_and_history_has_the_measures(api, tmp_path):
    folder = repository(tmp_path / "api", "git@example.com:acme/api.git") / "src"
    append(claude_file(), user("10:00"), tool_result("10:03"))
    async with Client(create_server(Settings(url=api.url))) as client:
        assert (await call(client, "sos", cwd=str(folder)))["session"]["project"] == "acme/api"
        totals = (await call(client, "history", days=1))["totals"]
    assert (totals["running_minutes"], totals["attended_minutes"]) == (2, 4)


async def test_a_note_becomes_the_timesheets_description(api):
    work(api, "s", "acme", "10:00", "11:00")
    async with Client(create_server(Settings(url=api.url))) as client:
        await call(client, "note", client="acme", date="2026-12-25", note="Fixed the login")
        [row] = (await call(client, "timesheet", first="2026-12-25"))["rows"]
    assert (row["description"], row["billed_minutes"]) == ("Fixed the login", 60)


@pytest.mark.slow
@pytest.mark.parametrize("has_hooks", [True, False])
@pytest.mark.parametrize("cwd", [None, "/work/elsewhere"])
async def test_sos_from_an_agent_that_names_no_session_finds_its_own(api, clock, home, has_hooks, cwd):
    clock.now = system_clock()
    append(qwen_file(), qwen("user", format_instant(clock.now), cwd=cwd or str(home)))
    hook = f"{shlex.join(PATIENT)} hook qwen" if has_hooks else "true"
    event = json.dumps({"session_id": "hooked", "cwd": str(home), "hook_event_name": "SessionStart"})
    script = f"from subprocess import run; run({hook!r}, shell=True, input={event.encode()!r})\n"
    script += f"run({[*COMMAND, 'mcp']})"
    (home / "qwen").write_text(script)
    # It may itself have been started from another agent's shell.
    environment = {**os.environ, "MINUTEBOOK_URL": api.url, "CLAUDE_CODE_SESSION_ID": "outer"}
    parameters = StdioServerParameters(command=sys.executable, args=["qwen"], env=environment, cwd=home)
    async with Client(stdio_client(parameters)) as client:
        session = (await call(client, "sos", cwd=cwd))["session"]
    assert (session["id"], session["agent"]) == ("hooked" if has_hooks else "q1", "qwen")


async def test_without_a_server_the_tools_work_on_the_store(settings, clock):
    tokens = {"model": "claude-sonnet-4-5", "id": "m1", "usage": {"input_tokens": 10**6, "output_tokens": 0}}
    on_a_ticket = {"gitBranch": "ACME-7-login"}
    append(claude_file(), user("10:00", **on_a_ticket), assistant("10:01", message=tokens, **on_a_ticket))
    async with Client(create_server(replace(settings, url=unused_url()), clock)) as client:
        assert (await call(client, "history"))["totals"]["active_minutes"] == 2
        assert "ACME-7" in (await call(client, "summary"))["markdown"]
        [row] = (await call(client, "usage"))["rows"]
        assert (row["key"], float(row["cost_usd"]) > 0) == ("ACME-7", True)
        await call(client, "note", client="/work/api", date="2026-12-25", note="Login")
        assert (await call(client, "timesheet"))["rows"][0]["description"] == "Login"
        assert (await call(client, "sos", session_id="new"))["session"]["status"] == "active"
        assert (await call(client, "eos"))["session"]["status"] == "ended"


async def test_a_long_answer_keeps_its_newest_rows_and_its_whole_totals(api, monkeypatch):
    monkeypatch.setattr("minutebook.mcp.answers.MOST_CHARACTERS", 200)
    for day in range(20, 26):
        work(api, f"s{day}", "acme", f"2026-12-{day}T10:00Z", f"2026-12-{day}T11:00Z")
    async with Client(create_server(Settings(url=api.url))) as client:
        sheet = await call(client, "timesheet")
    assert [row["date"] for row in sheet["rows"]] == ["2026-12-25", "2026-12-24"]
    assert (sheet["totals"]["billed_minutes"], sheet["truncated"]) == (360, True)
    assert sheet["notices"][0].startswith("4 more rows are left out.")


async def test_an_unknown_argument_is_refused_and_not_ignored(api):
    async with Client(create_server(Settings(url=api.url))) as client:
        result = await client.call_tool("timesheet", {"from": "2026-08-18"})
    assert result.is_error
    assert "no argument 'from'. It takes days, first, last, client" in result.content[0].text
