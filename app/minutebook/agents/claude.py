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
    """What is needed of every line. Each field here costs time on all of them."""

    is_sidechain: bool | None = None
    prompt_id: str | None = None
    type: str | None = None
    message: _Message | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_api_error_message: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None


class _Details(Struct, rename="camel", gc=False):
    """What is needed of a file's first lines, and of a few types."""

    subtype: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None


_DETAILED = frozenset({"system", "custom-title", "ai-title", "summary"})
_NO_MESSAGE, _NO_DETAILS = _Message(), _Details()
_decode = msgspec.json.Decoder(_Record).decode
_decode_details = msgspec.json.Decoder(_Details).decode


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
        details, at_start = _NO_DETAILS, state.first_work_at is None
        if at_start or kind in _DETAILED:
            details = _decode_details(line)
            if state.subagent and not state.session_id:
                state.session_id = details.session_id
        if record.cwd != state.cwd or record.git_branch != state.branch:
            self.move_to(record.cwd, record.git_branch)
        if kind == "assistant":
            if record.is_api_error_message:
                self._end(record, "error")
            elif message.stop_reason == "end_turn":
                self._end(record, "completed")
            if message.model == "<synthetic>":
                return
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
                elif text == "Warmup" and state.subagent and at_start:
                    state.skipping = True
            if record.is_meta or record.is_compact_summary:
                return
        else:
            self._note(record, details)
            return
        if at_start or state.unattended_since is not None:
            self._work(record, details)
        else:
            self.work_at(record.timestamp)

    def _note(self, record: _Record, details: _Details) -> None:
        """A record that is not work."""
        kind, state = record.type, self.state
        if kind == "system" and details.subtype == "scheduled_task_fire":
            if state.unattended_since is None:
                state.unattended_since = self.instant(record.timestamp)
        elif kind == "custom-title":
            self.entitle(details.custom_title, TitleRank.NAMED_IN_AGENT)
        elif kind == "ai-title":
            self.entitle(details.ai_title, TitleRank.GENERATED)
        elif kind == "summary":
            self.entitle(details.summary, TitleRank.SUMMARY)
        else:
            self.pass_over(kind)

    def _end(self, record: _Record, outcome: Outcome) -> None:
        try:
            if not record.is_sidechain:
                self.end_turn(parse_instant(record.timestamp or ""), outcome)
        except ValueError:
            pass  # the record has been counted, if it is work

    def _work(self, record: _Record, details: _Details) -> None:
        """A file's first work, or work during a scheduled task."""
        state = self.state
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
            state.lineage = details.uuid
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
