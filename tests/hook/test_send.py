import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from minutebook.common.clock import format_instant, system_clock
from minutebook.config import paths
from minutebook.hook import trail_files
from minutebook.server import run
from tests.support.peers import fake_server, forward
from tests.support.posting import SYNC
from tests.support.server import COMMAND, eventually, server_process, unused_url
from tests.support.stand_in import PATIENT
from tests.support.transcripts import (
    append,
    claude,
    claude_file,
    codex,
    codex_file,
    codex_meta,
    gemini,
    gemini_file,
    qwen,
    qwen_file,
    user,
)

MARKER = "marker-7f3a"


def hook(event, url=None, agent="claude", command=PATIENT, **fields):
    payload = {"session_id": "s1", "cwd": "/work/api", "hook_event_name": event, **fields}
    result = subprocess.run(
        [*command, "hook", agent],
        input=event if isinstance(event, bytes) else json.dumps(payload).encode(),
        env=os.environ | ({"MINUTEBOOK_URL": url} if url else {}),
        capture_output=True,
        timeout=20,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def last_failure():
    return json.loads(trail_files.failure_file().read_text())["error"]


@pytest.fixture(autouse=True)
def real_time(clock):
    clock.now = system_clock()


def test_an_event_is_applied_before_the_hook_returns(serve):
    api = serve(token="secret")
    paths.config_file().parent.mkdir(parents=True)
    paths.config_file().write_text(
        f'url = "{api.url}/"\ntoken = "secret"\nperson = "ann"', encoding="utf-8-sig"
    )
    hook("PermissionRequest", prompt_id="p", tool_name="AskUserQuestion")
    (row,) = api.get("/workspaces/-/sessions").json()["sessions"]
    assert (row["agent"], row["person"], row["clientCount"], row["hasActivePrompt"]) == (
        "claude",
        "ann",
        0,
        True,
    )
    assert (row["isWaitingForPermission"], row["isWaitingForUserQuestion"]) == (False, True)
    assert not trail_files.failure_file().exists()


def test_a_server_that_is_down_hung_or_failing_is_only_recorded():
    hook("Stop", unused_url())
    assert "Connection refused" in last_failure()
    with socket.create_server(("127.0.0.1", 0)) as hung:
        hook("Stop", run.address(hung), command=COMMAND)
        assert last_failure() == f"No answer from {run.address(hung)}."
    with fake_server(lambda *_: (500, b"<html>")) as url:
        hook("Stop", url)
        assert "answered 500" in last_failure()


@pytest.mark.parametrize(
    "garbage", [b"", b"\xff\x00", b"[1]", b"[" * 100_000, b'{"prompt": "' + MARKER.encode()]
)
def test_garbage_is_only_recorded_and_never_quoted(garbage):
    hook(garbage, unused_url())
    assert last_failure().startswith("Nothing complete came on stdin.")
    assert MARKER not in last_failure()


def test_a_refusal_is_recorded_with_its_cause(api):
    hook("Stop", api.url, agent="other")
    assert "Hooks are for claude, codex, copilot, cursor, gemini, kilo, opencode, qwen" in last_failure()


def test_the_hook_imports_no_other_package_than_platformdirs_and_psutil():
    code = "import sys; old = {*sys.modules}; import minutebook.hook.send; print(*{*sys.modules} - old)"
    loaded = {
        name.partition(".")[0]
        for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()
    }
    assert loaded - sys.stdlib_module_names == {"minutebook", "platformdirs", "psutil"}
    assert not loaded & {"sqlite3", "argparse", "asyncio"}


def test_a_start_backfills_what_happened_while_the_server_was_down(serve, clock):
    append(claude_file("earlier"), user(format_instant(clock.now - 600_000)), user(format_instant(clock.now)))
    hook("SessionStart", unused_url(), session_id="earlier")
    api = serve()
    hook("SessionStart", api.url)
    eventually(lambda: api.get("/sessions/earlier").json().get("active_minutes") == 2)
    assert api.get("/sessions/earlier").json()["ended_at"] is None
    assert api.get("/sessions/s1").status_code == 404


def test_a_clean_end_is_stored_even_before_the_first_sync(api, clock):
    append(claude_file(), user(format_instant(clock.now)))
    hook("SessionEnd", api.url)
    eventually(lambda: api.get("/sessions/s1").json().get("status") == "ended")


def test_no_conversation_text_is_sent_logged_or_stored(sqlite_path, clock, home):
    now, sent = format_instant(clock.now), []
    tool = [{"type": "tool_use", "input": MARKER}, {"type": "tool_result", "content": MARKER}]
    append(claude_file(), user(now, MARKER), claude("assistant", now, tool), f'{{"torn {MARKER}\n'.encode())
    append(claude_file(), {"type": "last-prompt", "lastPrompt": MARKER})
    append(codex_file(), codex_meta(time=now), codex("event_msg", now, type="task_complete", error=MARKER))
    append(
        gemini_file(),
        gemini("user", now, content=MARKER),
        gemini("error", now, content=f"[API Error: {MARKER}"),
    )
    append(qwen_file(), qwen("user", now, content=MARKER))
    append(qwen_file(), qwen("system", now, subtype="turn_result", systemPayload={"promptText": MARKER}))
    texts = dict.fromkeys(
        ["prompt", "tool_input", "tool_response", "last_assistant_message", "message", "error"], MARKER
    )

    with server_process("--no-sync", "--database", sqlite_path) as api:

        def record(*request):
            sent.append(request)
            return forward(api.url, *request)

        with fake_server(record) as url:
            for event in ("UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop"):
                hook(event, url, **texts)
            eventually(lambda: len(api.get("/workspaces/-/sessions").json()["sessions"]) == 4)
        api.process.terminate()
        log = api.process.stderr.read()
    assert {path.partition("?")[0] for _, path, _ in sent} == {"/hooks/claude", "/sync/checkpoints", "/sync"}
    kept = [*sqlite_path.parent.iterdir(), *filter(Path.is_file, paths.state_folder().rglob("*"))]
    assert MARKER not in repr([sent, log, [path.read_bytes() for path in kept]])


def test_a_restart_does_not_reopen_a_session_that_ended_in_mid_turn(serve, clock):
    began = format_instant(clock.now - 5000)
    append(codex_file(), codex_meta(time=began), codex("event_msg", began, type="task_started", turn_id="t"))
    append(codex_file(), codex("event_msg", began, type="user_message"))
    first = serve(syncs=True)
    eventually(lambda: first.get("/workspaces/-/sessions/live-state").json()["sessions"])
    hook("SessionEnd", first.url, "codex", session_id="c1")
    eventually(lambda: first.get("/sessions/c1").json()["ended_at"])
    second = serve(syncs=True)
    eventually(lambda: not second.get("/health").json()["syncing"])
    assert second.get("/workspaces/-/sessions/live-state").json()["sessions"] == []
    assert second.get("/sessions/c1").json()["status"] == "ended"


def test_a_demo_takes_nothing_from_real_agents(serve):
    api = serve(demo=True)
    hook("SessionStart", api.url)
    assert "is a demo" in last_failure()
    assert api.post(SYNC, json={"machine": "m", "person": "p"}).status_code == 409


@pytest.mark.parametrize(
    "fields",
    [
        {"timestamp": "2026-12-25T18:00:00.000Z"},
        {"transcript_path": "/Code/User/workspaceStorage/0a/GitHub.copilot-chat/transcripts/s.jsonl"},
        {"cursor_version": "3.1.0", "transcript_path": None},
        {"transcript_path": "/home/dev/.cursor/projects/work-api/agent-transcripts/s/s.jsonl"},
    ],
)
def test_an_editor_that_runs_claude_codes_hooks_makes_no_session_of_claude_codes(api, fields):
    event = {"session_id": "s", "hook_event_name": "UserPromptSubmit", "cwd": "/work/api", **fields}
    environment = os.environ | {"MINUTEBOOK_URL": api.url}
    subprocess.run(
        [*COMMAND, "hook", "claude"], input=json.dumps(event), text=True, env=environment, check=True
    )
    assert api.get("/workspaces/-/sessions?live=true").json()["sessions"] == []
    assert not trail_files.failure_file().exists()
