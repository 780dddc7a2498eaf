"""Qwen Code. Its `sessions` folder holds secrets, and is never read."""

import re

import msgspec
from msgspec import Raw, Struct

from minutebook.agents import hooks
from minutebook.agents.base import Agent, Reader, Role, text_of
from minutebook.protocol import Outcome
from minutebook.values import SOURCE_TYPE, TitleRank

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


class QwenReader(Reader):
    READS = frozenset({"user", "assistant", "tool_result"})
    IGNORES = frozenset({"system"})

    def read(self, line: bytes) -> None:
        record, state = _decode(line), self.state
        state.session_id = state.session_id or record.session_id
        self.move_to(record.cwd, record.git_branch)
        if record.type in self.READS:
            if state.first_work_at is None:
                state.lineage = record.uuid
            self.work_at(record.timestamp)
        elif record.subtype == "turn_result" and record.system_payload:
            # Its prompt id is the daemon's own, and not the one that hooks give.
            outcome = _OUTCOMES.get(text_of(record.system_payload.state), "cancelled")
            self.end_turn(self.instant(record.timestamp), outcome)
        elif record.type == "system" and record.system_payload:
            self._note(record.subtype, record.system_payload)
        else:
            self.pass_over(record.type)

    def _note(self, subtype: str | None, facts: _Facts) -> None:
        if subtype == "custom_title":
            generated = facts.title_source == "auto"
            self.entitle(facts.custom_title, TitleRank.GENERATED if generated else TitleRank.NAMED_IN_AGENT)
        elif subtype == "session_source" and re.match(SOURCE_TYPE, facts.source_type or ""):
            self.state.source_type, self.state.source_id = facts.source_type, facts.source_id
        elif subtype == "parent_session":
            self.state.parent_session_id = facts.parent_session_id

    def finish(self) -> None:
        if self.state.subagent:
            self.state.session_id = self.path.parent.name
        elif self.state.first_work_at is not None:
            self.state.session_id = self.state.session_id or self.path.stem


AGENT = Agent(
    name="qwen",
    label="Qwen Code",
    variable=None,
    default_folder=".qwen",
    places=("projects",),
    layout={
        Role.MAIN: re.compile(r"projects/[^/]+/chats/(archive/)?[^/.][^/]*(?<!\.ledger)\.jsonl"),
        Role.SUBAGENT: re.compile(r"projects/[^/]+/subagents/[^/]+/[^/.][^/]*\.jsonl"),
    },
    reader=QwenReader,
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
        # It submits an empty prompt after tool results, and reports sessions that have no transcript.
        has_false_starts=True,
    ),
)
