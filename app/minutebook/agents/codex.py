"""Codex."""

import re
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, folder_in
from minutebook.agents.base.lines import LineReader, Stream, is_given
from minutebook.agents.base.reader import Role, UnreadableFile
from minutebook.agents.base.remotes import project_name
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import TurnEnd
from minutebook.common.clock import parse_instant
from minutebook.common.values import TitleRank, storable
from minutebook.messages.delivery import Checkpoint, Title
from minutebook.protocol import Outcome

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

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


class CodexThread(Thread):
    # Set during a turn that was imported from another agent.
    skipping: bool = False
    # Records before this time, or below this ordinal, are replayed history.
    replay_before: int = 0
    replay_below: int = 0


class RolloutReader(LineReader[CodexThread]):
    state_type = CodexThread
    READS = frozenset({"session_meta", "turn_context", "event_msg", "response_item"})
    IGNORES = frozenset(
        {"world_state", "token_usage_record", "compacted", "inter_agent_communication_metadata"}
        | {"event_msg/token_count", "event_msg/thread_settings_applied", "event_msg/task_started"}
        | {"response_item/message", "response_item/additional_tools", "response_item/agent_message"}
    )

    _had_work = False

    def begin(self) -> None:
        super().begin()
        self._had_work = self.state.first_work_at is not None

    def take(self, line: bytes) -> None:
        record = _decode(line)
        if record.type not in self.READS or record.payload is None:
            self.pass_over(record.type)
        elif record.type != "session_meta":
            self._follow(record, record.payload)
        elif self.state.thread_id is None:
            self._identify(msgspec.json.decode(line, type=_MetaRecord).payload)

    def _identify(self, meta: _Meta) -> None:
        thread = self.state
        parent = meta.parent()
        git = meta.git or _Git()
        thread.replay_before = parse_instant(meta.timestamp) if meta.timestamp else 0
        thread.replay_below = meta.subagent_history_start_ordinal or 0
        thread.thread_id = meta.id
        thread.session_id = parent or meta.id
        thread.subagent = parent is not None
        thread.recorded_project = project_name(git.repository_url)
        thread.move_to(meta.cwd, git.branch)

    def _follow(self, record: _Record, payload: _Payload) -> None:
        thread = self.state
        if record.ordinal is not None and record.ordinal < thread.replay_below:
            return
        instant = self.instant(record.timestamp)
        if instant is None or instant < thread.replay_before:
            return
        if record.type == "turn_context":
            thread.move_to(payload.cwd, None)
            return
        kind = payload.type or ""
        is_imported = (payload.turn_id or "").startswith("external-import")
        if kind == "task_started":
            thread.skipping = is_imported
            thread.turn_id = payload.turn_id
            thread.turn_span = None if is_imported else (instant, instant)
        if not _is_work(record.type, kind, payload.role):
            self.pass_over(f"{record.type}/{kind}")
        elif not (thread.skipping or is_imported):
            self.tally.work(instant)
            self._follow_turn(kind, payload, instant)
        if kind in _TURN_ENDS:
            thread.skipping = False

    def _follow_turn(self, kind: str, payload: _Payload, instant: int) -> None:
        thread = self.state
        if kind not in _TURN_ENDS:
            if thread.turn_span:
                started_at, alive_at = thread.turn_span
                thread.turn_span = started_at, max(instant, alive_at)
        elif payload.turn_id and payload.turn_id != thread.turn_id:
            self.tally.turn_ends.append(TurnEnd(instant, _outcome(kind, payload), payload.turn_id, None))
        else:
            self.tally.end_turn(instant, _outcome(kind, payload))

    def finish(self) -> None:
        thread = self.state
        if thread.first_work_at is None:
            return
        if not thread.session_id and (in_name := _ID_IN_NAME.search(self.path.name)):
            thread.session_id = in_name[0]
        if not self._had_work:
            # The index may have named this session before it had any work, and so before it was stored.
            root = next(folder.parent for folder in self.path.parents if folder.name in _FOLDERS)
            index = root / _INDEX
            with suppress(OSError):  # reported when the index is read in its own right
                thread.title = _titles(index, index.stat().st_mtime_ns).get(thread.session_id or "")


class CompressedRolloutReader(RolloutReader):
    """Codex compresses idle rollouts. Such a file doesn't grow, so it is read whole."""

    def open(self) -> Stream:
        return zstd.open(self.path)

    def read(self, checkpoint: Checkpoint | None) -> None:
        self.begin()
        try:
            with self.open() as stream:
                self.take_lines(stream, 0)
        except (zstd.ZstdError, EOFError) as error:
            raise UnreadableFile(f"Not a whole Zstandard file ({error})") from None


class IndexReader(LineReader[Thread]):
    """The index names the sessions. The last name for each one counts."""

    state_type = Thread

    def take(self, line: bytes) -> None:
        named = msgspec.json.decode(line, type=_IndexLine)
        if named.thread_name:
            self.titles[named.id] = Title(storable(named.thread_name), TitleRank.GENERATED)


@lru_cache(maxsize=1)
def _titles(index: Path, _mtime_ns: int) -> dict[str, Title]:
    reader = IndexReader(index, Role.TITLES)
    reader.read(None)
    return reader.titles


def _outcome(kind: str, payload: _Payload) -> Outcome:
    if kind == "turn_aborted":
        return "cancelled"
    return "error" if is_given(payload.error) else "completed"


def _is_work(record_type: str | None, kind: str, role: str | None) -> bool:
    if record_type == "event_msg":
        return kind in _WORK_EVENTS
    return (
        kind == "reasoning"
        or kind.endswith(("_call", "_call_output"))
        or (kind, role) == ("message", "assistant")
    )


def _roots() -> list[Path]:
    return [folder_in("CODEX_HOME") or Path.home() / ".codex"]


_ROLLOUT = r"(archived_)?sessions/(.+/)?rollout-[^/]*\.jsonl"

AGENT = Agent(
    name="codex",
    label="Codex",
    roots=_roots,
    folders=_FOLDERS,
    files=(_INDEX,),
    kinds=(
        FileKind(Role.MAIN, re.compile(_ROLLOUT), RolloutReader),
        FileKind(Role.MAIN, re.compile(_ROLLOUT + r"\.zst"), CompressedRolloutReader),
        FileKind(Role.TITLES, re.compile(re.escape(_INDEX)), IndexReader),
    ),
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
    records_turn_starts=True,
    mcp_session_key="threadId",
)
