"""Codex."""

import re
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from minutebook.agents import hooks
from minutebook.agents.base import Agent, Reader, Role, State
from minutebook.agents.remotes import project_name
from minutebook.clock import parse_instant
from minutebook.delivery import Title
from minutebook.protocol import Outcome
from minutebook.values import TitleRank, storable

_INDEX = "session_index.jsonl"
_FOLDERS = ("sessions", "archived_sessions")
_ID_IN_NAME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=\.jsonl)")
_TURN_ENDS = frozenset({"task_complete", "turn_aborted"})
_WORK_EVENTS = _TURN_ENDS | {"user_message", "agent_message", "agent_reasoning", "item_completed"}


class _Payload(Struct, gc=False):
    type: str | None = None
    role: str | None = None
    cwd: str | None = None
    turn_id: str | None = None
    error: Raw = Raw()


class _Record(Struct, gc=False):
    type: str | None = None
    timestamp: str | None = None
    ordinal: int | None = None
    payload: _Payload | None = None


class _Git(Struct):
    branch: str | None = None
    repository_url: str | None = None


class _Spawn(Struct):
    parent_thread_id: str | None = None


class _Subagent(Struct):
    thread_spawn: _Spawn | None = None


class _Source(Struct):
    subagent: _Subagent | str | None = None


class _Meta(_Spawn):
    id: str | None = None
    session_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git: _Git | None = None
    source: _Source | str | None = None
    subagent_history_start_ordinal: int | None = None

    def parent(self) -> str | None:
        subagent = self.source.subagent if isinstance(self.source, _Source) else None
        spawn = subagent.thread_spawn if isinstance(subagent, _Subagent) else None
        named = self.session_id, self.parent_thread_id, spawn.parent_thread_id if spawn else None
        return next((each for each in named if each and each != self.id), None)


class _MetaRecord(Struct):
    payload: _Meta


class _IndexLine(Struct):
    id: str
    thread_name: str | None = None


_decode = msgspec.json.Decoder(_Record).decode


class CodexReader(Reader):
    READS = frozenset({"session_meta", "turn_context", "event_msg", "response_item"})
    IGNORES = frozenset(
        {"world_state", "token_usage_record", "compacted", "inter_agent_communication_metadata"}
        | {"event_msg/token_count", "event_msg/thread_settings_applied", "event_msg/task_started"}
        | {"response_item/message", "response_item/additional_tools", "response_item/agent_message"}
    )

    def __init__(self, path: Path, role: Role, state: State) -> None:
        super().__init__(path, role, state)
        self._is_index = role is Role.TITLES
        self._had_work = state.first_work_at is not None

    def read(self, line: bytes) -> None:
        if self._is_index:
            named = msgspec.json.decode(line, type=_IndexLine)
            if named.thread_name:
                self.titles[named.id] = Title(storable(named.thread_name), TitleRank.GENERATED)
            return
        record = _decode(line)
        if record.type not in self.READS or record.payload is None:
            self.pass_over(record.type)
        elif record.type != "session_meta":
            self._follow(record, record.payload)
        elif self.state.thread_id is None:
            self._identify(msgspec.json.decode(line, type=_MetaRecord).payload)

    def _identify(self, meta: _Meta) -> None:
        state, parent, git = self.state, meta.parent(), meta.git or _Git()
        state.replay_before = parse_instant(meta.timestamp) if meta.timestamp else 0
        state.replay_below = meta.subagent_history_start_ordinal or 0
        state.thread_id, state.session_id, state.subagent = meta.id, parent or meta.id, parent is not None
        state.recorded_project = project_name(git.repository_url)
        self.move_to(meta.cwd, git.branch)

    def _follow(self, record: _Record, payload: _Payload) -> None:
        state, kind = self.state, payload.type or ""
        if record.ordinal is not None and record.ordinal < state.replay_below:
            return
        if (instant := self.instant(record.timestamp)) is None or instant < state.replay_before:
            return
        if record.type == "turn_context":
            self.move_to(payload.cwd, None)
            return
        imported = (payload.turn_id or "").startswith("external-import")
        if kind == "task_started":
            state.skipping = imported
            state.turn_id, state.turn_span = payload.turn_id, None if imported else (instant, instant)
        if not _is_work(record.type, kind, payload.role):
            self.pass_over(f"{record.type}/{kind}")
        elif not (state.skipping or imported):
            self.work(instant)
            self._follow_turn(kind, payload, instant)
        if kind in _TURN_ENDS:
            state.skipping = False

    def _follow_turn(self, kind: str, payload: _Payload, instant: int) -> None:
        state = self.state
        if kind in _TURN_ENDS:
            if payload.turn_id and payload.turn_id != state.turn_id:
                self.turn_ends.append((instant, _outcome(kind, payload), payload.turn_id, None))
            else:
                self.end_turn(instant, _outcome(kind, payload))
        elif state.turn_span:
            state.turn_span = state.turn_span[0], max(instant, state.turn_span[1])

    def finish(self) -> None:
        state = self.state
        if self._is_index or state.first_work_at is None:
            return
        if not state.session_id and (in_name := _ID_IN_NAME.search(self.path.name)):
            state.session_id = in_name[0]
        if not self._had_work:
            # The index may have named this session before it had any work, and so before it was stored.
            index = next(folder for folder in self.path.parents if folder.name in _FOLDERS).parent / _INDEX
            try:
                state.title = _titles(index, index.stat().st_mtime_ns).get(state.session_id or "")
            except OSError:
                return  # reported when the index is read in its own right


def _outcome(kind: str, payload: _Payload) -> Outcome:
    if kind == "turn_aborted":
        return "cancelled"
    return "completed" if bytes(payload.error) in (b"", b"null") else "error"


def _is_work(record_type: str | None, kind: str, role: str | None) -> bool:
    if record_type == "event_msg":
        return kind in _WORK_EVENTS
    return (
        kind == "reasoning"
        or kind.endswith(("_call", "_call_output"))
        or (kind, role) == ("message", "assistant")
    )


@lru_cache(maxsize=1)
def _titles(index: Path, _mtime_ns: int) -> dict[str, Title]:
    reader = CodexReader(index, Role.TITLES, State())
    for line in index.read_bytes().split(b"\n"):
        reader.feed(line)
    return reader.titles


AGENT = Agent(
    name="codex",
    label="Codex",
    variable="CODEX_HOME",
    default_folder=".codex",
    places=(*_FOLDERS, _INDEX),
    layout={
        Role.MAIN: re.compile(r"(archived_)?sessions/(.+/)?rollout-[^/]*\.jsonl(\.zst)?"),
        Role.TITLES: re.compile(re.escape(_INDEX)),
    },
    reader=CodexReader,
    hooks=hooks.Hooks(
        "hooks.json",
        {
            "SessionStart": hooks.OPEN,
            "UserPromptSubmit": hooks.START,
            "PermissionRequest": hooks.WAIT,
            "PostToolUse": hooks.TOOL,
            "Stop": hooks.DONE,
            "Interrupt": hooks.INTERRUPTED,
            "SessionEnd": hooks.CLOSE,
        },
        timeout=3,
        approval="Codex runs them only after you approve them in its own interface.",
    ),
)
