"""Claude Code."""

import re

import msgspec
from msgspec import Raw, Struct

from minutebook.agents import hooks
from minutebook.agents.base import Agent, Reader, Role, text_of
from minutebook.clock import parse_instant
from minutebook.protocol import Outcome
from minutebook.values import TitleRank

_LOCAL_COMMANDS = ("<command-name>", "<local-command-")


class _Block(Struct, gc=False):
    type: str | None = None
    text: Raw = Raw()


class _Message(Struct, gc=False):
    model: str | None = None
    stop_reason: str | None = None
    content: str | list[_Block | str] | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    prompt_id: str | None = None
    is_sidechain: bool | None = None
    is_api_error_message: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    message: _Message | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None


_NO_MESSAGE = _Message()
_decode = msgspec.json.Decoder(_Record).decode


class ClaudeReader(Reader):
    READS = frozenset({"user", "assistant", "custom-title", "ai-title", "summary"})
    IGNORES = frozenset(
        {"system", "attachment", "progress", "mode", "permission-mode", "queue-operation", "last-prompt"}
        | {"file-history-snapshot", "atis-latch", "tools-used", "cost-state", "call-started", "declined-call"}
        | {"agent-name", "api-request", "api-request-blob", "api-request-route", "api-request-shape"}
    )

    def read(self, line: bytes) -> None:
        record, state = _decode(line), self.state
        kind, message = record.type, record.message or _NO_MESSAGE
        text = _text(message.content) if kind == "user" else ""
        if record.cwd != state.cwd or record.git_branch != state.branch:
            self.move_to(record.cwd, record.git_branch)
        if state.subagent and not state.session_id:
            state.session_id = record.session_id
        if kind == "assistant":
            if message.model != "<synthetic>":
                self._work(record)
            if record.is_api_error_message:
                self._end(record, "error")
            elif message.stop_reason == "end_turn":
                self._end(record, "completed")
        elif kind == "user":
            if record.prompt_id:
                if self.turn_ends and record.prompt_id == self.turn_ends[-1][2]:
                    # A fork's copied history carries the id of its first prompt, which hasn't ended.
                    self.turn_ends.pop()
                state.turn_id = record.prompt_id
            if text:
                if text.startswith("[Request interrupted by user"):
                    self._end(record, "cancelled")
                elif text.startswith(_LOCAL_COMMANDS):
                    return
                elif text == "Warmup" and state.subagent and state.first_work_at is None:
                    state.skipping = True
            if not (record.is_meta or record.is_compact_summary):
                self._work(record)
        elif kind == "system" and record.subtype == "scheduled_task_fire":
            if state.unattended_since is None:
                state.unattended_since = self.instant(record.timestamp)
        elif kind == "custom-title":
            self.entitle(record.custom_title, TitleRank.NAMED_IN_AGENT)
        elif kind == "ai-title":
            self.entitle(record.ai_title, TitleRank.GENERATED)
        elif kind == "summary":
            self.entitle(record.summary, TitleRank.SUMMARY)
        else:
            self.pass_over(kind)

    def _end(self, record: _Record, outcome: Outcome) -> None:
        try:
            if not record.is_sidechain:
                self.end_turn(parse_instant(record.timestamp or ""), outcome)
        except ValueError:
            pass  # the record has been counted, if it is work

    def _work(self, record: _Record) -> None:
        state = self.state
        if state.first_work_at is not None and state.unattended_since is None:
            self.work_at(record.timestamp)
            return
        if state.skipping or (instant := self.instant(record.timestamp)) is None:
            return
        if (
            state.unattended_since is not None
            and record.type == "user"
            and not _is_tool_result(record.message)
        ):
            state.unattended.append((state.unattended_since, instant))
            state.unattended_since = None
        if state.first_work_at is None:
            state.lineage = record.uuid
        self.work(instant)

    def finish(self) -> None:
        parts = self.path.parts
        if not self.state.subagent:
            self.state.session_id = self.path.stem
        elif not self.state.session_id and self.state.first_work_at is not None and "subagents" in parts:
            self.state.session_id = parts[parts.index("subagents") - 1]


def _text(content: str | list[_Block | str] | None) -> str:
    if isinstance(content, str):
        return content
    for block in content or ():
        if isinstance(block, _Block) and block.type == "text":
            return text_of(block.text)
    return ""


def _is_tool_result(message: _Message | None) -> bool:
    blocks = message.content if message and isinstance(message.content, list) else ()
    return any(isinstance(block, _Block) and block.type == "tool_result" for block in blocks)


AGENT = Agent(
    name="claude",
    label="Claude Code",
    variable="CLAUDE_CONFIG_DIR",
    default_folder=".claude",
    places=("projects",),
    layout={
        Role.SUBAGENT: re.compile(r"projects/[^/]+/(agent-[^/]+|[^/]+/subagents/.+)\.jsonl"),
        Role.MAIN: re.compile(r"projects/[^/]+/[^/.][^/]*\.jsonl"),
    },
    reader=ClaudeReader,
    hooks=hooks.Hooks(
        "settings.json",
        {
            "SessionStart": hooks.OPEN,
            "UserPromptSubmit": hooks.START,
            "PermissionRequest": hooks.WAIT,
            "PostToolUse": hooks.TOOL,
            "PostToolUseFailure": hooks.TOOL,
            "Stop": hooks.DONE,
            "StopFailure": hooks.FAILED,
            "Notification/idle_prompt": hooks.IDLE,
            "SessionEnd": hooks.CLOSE,
        },
        question_tool="AskUserQuestion",
    ),
)
