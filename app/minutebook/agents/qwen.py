"""Qwen Code. Its `sessions` folder holds secrets, and is never read."""

import re
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind
from minutebook.agents.base.lines import LineReader, text_of
from minutebook.agents.base.reader import Role
from minutebook.agents.base.state import Thread
from minutebook.common.values import SOURCE_TYPE, TitleRank
from minutebook.protocol import Outcome

_OUTCOMES: dict[str, Outcome] = {"completed": "completed", "error": "error"}


class _Facts(Struct, rename="camel"):
    custom_title: str | None = None
    title_source: str | None = None
    source_type: str | None = None
    source_id: str | None = None
    parent_session_id: str | None = None
    state: Raw = Raw()


class _Record(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    system_payload: _Facts | None = None


_decode = msgspec.json.Decoder(_Record).decode


class QwenReader(LineReader[Thread]):
    state_type = Thread
    READS = frozenset({"user", "assistant", "tool_result"})
    IGNORES = frozenset({"system"})

    def take(self, line: bytes) -> None:
        record = _decode(line)
        thread = self.state
        thread.session_id = thread.session_id or record.session_id
        thread.move_to(record.cwd, record.git_branch)
        if record.type in self.READS:
            if thread.first_work_at is None:
                thread.lineage = record.uuid
            self.work_at(record.timestamp)
        elif record.type == "system" and record.system_payload:
            self._take_system_record(record, record.system_payload)
        else:
            self.pass_over(record.type)

    def _take_system_record(self, record: _Record, facts: _Facts) -> None:
        thread = self.state
        if record.subtype == "turn_result":
            # Its prompt id is the daemon's own, and not the one that hooks give.
            self.end_turn_at(record.timestamp, _OUTCOMES.get(text_of(facts.state), "cancelled"))
        elif record.subtype == "custom_title":
            rank = TitleRank.GENERATED if facts.title_source == "auto" else TitleRank.NAMED_IN_AGENT
            thread.offer_title(facts.custom_title, rank)
        elif record.subtype == "session_source" and re.match(SOURCE_TYPE, facts.source_type or ""):
            thread.source_type = facts.source_type
            thread.source_id = facts.source_id
        elif record.subtype == "parent_session":
            thread.parent_session_id = facts.parent_session_id

    def finish(self) -> None:
        thread = self.state
        if thread.subagent:
            thread.session_id = self.path.parent.name
        elif thread.first_work_at is not None:
            thread.session_id = thread.session_id or self.path.stem


def _roots() -> list[Path]:
    return [Path.home() / ".qwen"]


_MAIN_FILE = re.compile(r"projects/[^/]+/chats/(archive/)?[^/.][^/]*(?<!\.ledger)\.jsonl")
_SUBAGENT_FILE = re.compile(r"projects/[^/]+/subagents/[^/]+/[^/.][^/]*\.jsonl")


AGENT = Agent(
    name="qwen",
    label="Qwen Code",
    roots=_roots,
    folders=("projects",),
    kinds=(FileKind(Role.MAIN, _MAIN_FILE, QwenReader), FileKind(Role.SUBAGENT, _SUBAGENT_FILE, QwenReader)),
    hooks=hooks.Hooks(
        "settings.json",
        {
            "SessionStart": hooks.OPEN,
            "UserPromptSubmit": hooks.START,
            "PermissionRequest": hooks.WAIT,
            "PreToolUse": hooks.TOOL,
            "PostToolUse": hooks.TOOL,
            "PostToolUseFailure": hooks.TOOL,
            "Stop": hooks.DONE,
            "StopFailure": hooks.FAILED,
            "Notification/idle_prompt": hooks.IDLE,
            "SessionEnd": hooks.CLOSE,
        },
        question_tool="ask_user_question",
        has_false_starts=True,
    ),
)
