import json
import random
import shutil

import pytest

from tests.support import effort
from tests.support.clock import stamp
from tests.support.transcripts import RECORDINGS, append
from tests.support.usage import used

pytestmark = pytest.mark.anyio


@pytest.fixture
def copilot(home):
    path = home / ".copilot/session-state/c1/events.jsonl"

    def write(time, kind, agent=None, **data):
        append(path, {"type": kind, "timestamp": stamp(time), "data": data, "agentId": agent})

    write("09:00", "session.start", sessionId="c1", context={"cwd": "/work/api", "branch": "main"})
    return write


@pytest.fixture
def pi(home):
    path = home / ".pi/agent/sessions/--work-api--/2026-12-25T09-00-00-000Z_p1.jsonl"
    append(path, {"type": "session", "id": "p1", "timestamp": stamp("09:00"), "cwd": "/work/api"})

    def write(time, role, **message):
        append(
            path,
            {"type": "message", "id": "1", "timestamp": stamp(time), "message": {"role": role, **message}},
        )

    return write


@pytest.mark.parametrize("seed", range(effort.cases(3)))
async def test_the_recordings_count_each_fork_once_wherever_they_are_cut(ledger, home, clock, seed):
    clock.advance(days=2)
    for agent in ("copilot", "pi"):
        shutil.copytree(RECORDINGS / agent / "home", home, dirs_exist_ok=True)
    whole = {path: path.read_bytes() for path in sorted(home.rglob("*.jsonl"))}
    dice = random.Random(seed)
    for path, text in whole.items():
        path.write_bytes(text[: dice.randrange(len(text))])
    await ledger.sync()
    for path, text in whole.items():
        path.write_bytes(text)
    assert await used(ledger) == {"copilot": (16, 1280, 320, 0, 160), "pi": (5, 400, 100, 0, 50)}
    assert {key[:13]: times for key, times in (await ledger.minutes()).items()} == {
        "c7610562-b521": "20:00 20:01 20:02",
        "6e77babf-312f": "20:02",
        "e400f8a0-85ca": "20:02",
        "01a2b3ea-0931": "19:53",
        "01a2b3ea-bcbc": "19:53 19:54",
    }
    stored = await ledger.everything()
    assert "Named by me" in stored
    assert "[slow" not in stored
    assert "unknown_types" not in stored


async def test_copilots_wait_for_approval_is_no_running_time_and_the_approval_is_an_act(ledger, copilot):
    copilot("10:00", "user.message")
    copilot("10:00", "tool.execution_start", toolCallId="t", toolName="bash")
    copilot("10:00", "permission.requested", requestId="r")
    await ledger.sync()
    copilot("10:05", "permission.completed", requestId="r", toolCallId="t", decisionSource="human_response")
    copilot("10:30", "tool.execution_complete", toolCallId="t")
    copilot("10:31", "tool.execution_start", toolCallId="q", toolName="ask_user")
    copilot("10:36", "tool.execution_complete", toolCallId="q")
    await ledger.sync()
    assert await ledger.kinds() == {"acts": "10:00 10:05 10:36", "running": "10:06-10:29"}


async def test_copilots_own_prompts_are_work_and_no_acts(ledger, copilot):
    copilot("10:00", "user.message")
    copilot("10:01", "user.message", agent="child", source="agent-c1")
    copilot("10:02", "user.message", isAutopilotContinuation=True)
    copilot("11:00", "session.shutdown")
    await ledger.sync()
    assert await ledger.minutes() == {"c1": "10:00 10:01 10:02"}
    assert await ledger.kinds() == {"acts": "10:00"}


async def test_copilots_name_is_taken_only_once_the_user_has_given_it(ledger, copilot, home):
    names = append(home / ".copilot/session-state/c1/workspace.yaml", b"name: my prompt\nuser_named: false\n")
    copilot("10:00", "user.message")
    await ledger.sync()
    assert "my prompt" not in await ledger.everything()
    names.write_text("name: 'It''s: 2026'\nuser_named: true\n")
    await ledger.sync()
    assert (await ledger.session("c1")).title == "It's: 2026"


async def test_pis_tool_runs_for_as_long_as_it_says(ledger, pi):
    pi("09:59", "system")
    pi("10:00", "user")
    pi("10:00", "assistant", stopReason="toolUse")
    pi("10:20", "toolResult", durationMs=20 * 60_000)
    pi("10:21", "assistant", stopReason="stop")
    pi("10:25", "bashExecution")
    pi("10:30", "user")
    pi("10:33", "assistant", stopReason="aborted")
    await ledger.sync()
    assert await ledger.kinds() == {"acts": "10:00 10:25 10:30 10:33", "running": "10:01-10:19"}


async def test_pis_other_requests_count_and_are_no_work(ledger, pi, home):
    pi("10:00", "user")
    [path] = home.rglob("*_p1.jsonl")
    usage = {"cacheRead": 50, "cacheWrite": 9, "cacheWrite1h": 4}
    append(path, {"type": "usage", "id": "2", "timestamp": stamp("11:00"), "model": "m", "usage": usage})
    assert await used(ledger, "project") == {"/work/api": (1, 0, 50, 9, 0)}
    assert await ledger.minutes() == {"p1": "10:00"}


@pytest.mark.parametrize("how", ["variable", "setting"])
async def test_pis_sessions_are_found_where_they_were_moved(ledger, pi, home, monkeypatch, how):
    pi("10:00", "user")
    moved = (home / ".pi/agent/sessions/--work-api--").rename(home / "elsewhere")
    if how == "variable":
        monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(moved))
    else:
        (home / ".pi/agent/settings.json").write_text(json.dumps({"sessionDir": "~/elsewhere"}))
    await ledger.sync()
    assert await ledger.minutes() == {"p1": "10:00"}


def test_a_user_without_the_three_hears_nothing_of_them(cli, recorded_home, api):
    said = [
        cli(*words).output for words in (["doctor"], ["sync"], ["hooks", "install"], ["hooks", "uninstall"])
    ]
    said.append(api.get("/dashboard/setup").text)
    assert [name for name in ("Copilot", "Pi ", '"Pi"', "OpenCode") if name in "".join(said)] == []
