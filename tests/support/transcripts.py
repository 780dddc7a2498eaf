"""Small transcripts in each agent's format."""

import json
import os
import shutil
from pathlib import Path

from minutebook.common.clock import parse_instant
from minutebook.config import paths
from minutebook.config.settings import Settings
from minutebook.sync import discovery
from tests.support.clock import stamp

RECORDINGS = Path(__file__).parents[1] / "recordings"


def expected_minutes():
    by_agent = json.loads((RECORDINGS / "expected.json").read_text())
    return {session_id: times for sessions in by_agent.values() for session_id, times in sessions.items()}


def encode(*records):
    return b"".join(
        each if isinstance(each, bytes) else json.dumps(each).encode() + b"\n" for each in records
    )


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(encode(*records))
    return path


def claude_file(name="s1"):
    return Path.home() / ".claude/projects/-work-api" / f"{name}.jsonl"


def claude(kind, time, content="text", message=None, **fields):
    return {
        "type": kind,
        "timestamp": stamp(time),
        "uuid": f"{kind}-{time}",
        "cwd": "/work/api",
        "gitBranch": "main",
        "sessionId": "s1",
        "message": {"content": content, **(message or {})},
        **fields,
    }


def user(time, content="text", **fields):
    return claude("user", time, content, **fields)


def assistant(time, **fields):
    return claude("assistant", time, [{"type": "text", "text": "text"}], **fields)


def codex_file(name="c1", folder="sessions/2026/12/25"):
    return Path.home() / ".codex" / folder / f"rollout-2026-12-25T10-00-00-{name}.jsonl"


def codex(kind, time, ordinal=None, **payload):
    return {"timestamp": stamp(time), "ordinal": ordinal, "type": kind, "payload": payload}


def codex_meta(thread="c1", time="10:00", **payload):
    return codex("session_meta", time, id=thread, timestamp=stamp(time), **{"cwd": "/work/api", **payload})


def codex_event(time, kind="agent_message", **payload):
    return codex("event_msg", time, type=kind, **payload)


def gemini_file(name="session-2026-12-25T10-00-abcd1234.jsonl", slug="api"):
    return Path.home() / ".gemini/tmp" / slug / "chats" / name


def gemini(kind, time, **fields):
    return {"type": kind, "timestamp": stamp(time), "content": [{"text": "text"}], **fields}


def qwen_file(name="chats/q1"):
    return Path.home() / ".qwen/projects/-work-api" / f"{name}.jsonl"


def qwen(kind, time, **fields):
    return claude(kind, time, **{"sessionId": "q1", **fields})


def found_transcripts():
    return discovery.find(discovery.search_paths(Settings()))[0]


def tool_call(time, name="Bash", call="call-1", **fields):
    block = {"type": "tool_use", "id": call, "name": name}
    return claude("assistant", time, [block], message={"stop_reason": "tool_use"}, **fields)


def tool_result(time, call="call-1", **fields):
    return user(time, [{"type": "tool_result", "tool_use_id": call}], **fields)


def last_answer(time, **message):
    return assistant(time, message={"stop_reason": "end_turn", **message})


def fire(time):
    return claude("system", time, subtype="scheduled_task_fire")


def use_case(name):
    """Make one of the homes in `tests/cases` the home."""
    shutil.copytree(RECORDINGS.with_name("cases") / name, Path.home(), dirs_exist_ok=True)
    on_linux = Path.home() / ".config/minutebook/config.toml"
    if on_linux.exists() and not paths.config_file().exists():
        append(paths.config_file(), on_linux.read_bytes())


def written_at(path, time):
    """Give a file the date that an agent's write at that time would have."""
    seconds = parse_instant(stamp(time)) / 1000
    os.utime(path, (seconds, seconds))
    return path


def claude_session(name, *times, **fields):
    """A transcript with a prompt at each of these times, which was last written at the last."""
    records = [user(time, sessionId=name, **fields) for time in times]
    return written_at(append(claude_file(name), *records), times[-1])
