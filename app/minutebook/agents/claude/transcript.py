"""Claude Code's transcripts."""

from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base.lines import LineReader, text_of
from minutebook.agents.base.state import Thread
from minutebook.common.clock import parse_instant
from minutebook.common.values import TitleRank
from minutebook.protocol import Outcome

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
_NO_MESSAGE = _Message()
_NO_DETAILS = _Details()
_decode = msgspec.json.Decoder(_Record).decode
_decode_details = msgspec.json.Decoder(_Details).decode


class ClaudeThread(Thread):
    # Set for a subagent that only warms the cache up.
    skipping: bool = False


class ClaudeReader(LineReader[ClaudeThread]):
    state_type = ClaudeThread
    READS = frozenset({"user", "assistant", "custom-title", "ai-title", "summary"})
    IGNORES = frozenset(
        {"system", "attachment", "progress", "mode", "permission-mode", "queue-operation", "last-prompt"}
        | {"file-history-snapshot", "atis-latch", "tools-used", "cost-state", "call-started", "declined-call"}
        | {"agent-name", "api-request", "api-request-blob", "api-request-route", "api-request-shape"}
    )

    def take(self, line: bytes) -> None:
        record = _decode(line)
        message = record.message or _NO_MESSAGE
        text = _text(message.content) if record.type == "user" else ""
        thread = self.state
        details = _NO_DETAILS
        if thread.first_work_at is None or record.type in _DETAILED:
            details = _decode_details(line)
            if thread.subagent and not thread.session_id:
                thread.session_id = details.session_id
        if record.cwd != thread.cwd or record.git_branch != thread.branch:
            thread.move_to(record.cwd, record.git_branch)
        if record.type == "assistant":
            self._take_answer(record, message, details)
        elif record.type == "user":
            self._take_user_message(record, text, details)
        else:
            self._take_other(record, details)

    def _take_answer(self, record: _Record, message: _Message, details: _Details) -> None:
        if record.is_api_error_message:
            self._end_turn(record, "error")
        elif message.stop_reason == "end_turn":
            self._end_turn(record, "completed")
        if message.model != "<synthetic>":
            self._work(record, details)

    def _take_user_message(self, record: _Record, text: str, details: _Details) -> None:
        thread = self.state
        if record.prompt_id:
            ends = self.tally.turn_ends
            if ends and record.prompt_id == ends[-1].turn_id:
                # A fork's copied history carries the id of its first prompt, which hasn't ended.
                ends.pop()
            thread.turn_id = record.prompt_id
        if text.startswith("[Request interrupted by user"):
            self._end_turn(record, "cancelled")
        if text == "Warmup" and thread.subagent and thread.first_work_at is None:
            thread.skipping = True
        if not (record.is_meta or record.is_compact_summary or text.startswith(_LOCAL_COMMANDS)):
            self._work(record, details)

    def _take_other(self, record: _Record, details: _Details) -> None:
        thread = self.state
        if record.type == "system" and details.subtype == "scheduled_task_fire":
            if thread.unattended_since is None:
                thread.unattended_since = self.instant(record.timestamp)
        elif record.type == "custom-title":
            thread.offer_title(details.custom_title, TitleRank.NAMED_IN_AGENT)
        elif record.type == "ai-title":
            thread.offer_title(details.ai_title, TitleRank.GENERATED)
        elif record.type == "summary":
            thread.offer_title(details.summary, TitleRank.SUMMARY)
        else:
            self.pass_over(record.type)

    def _end_turn(self, record: _Record, outcome: Outcome) -> None:
        if record.is_sidechain:
            return
        # A record without a time is counted as skipped once, as work.
        with suppress(ValueError):
            self.tally.end_turn(parse_instant(record.timestamp or ""), outcome)

    def _work(self, record: _Record, details: _Details) -> None:
        thread = self.state
        if thread.skipping:
            return
        instant = self.instant(record.timestamp)
        if instant is None:
            return
        if (
            thread.unattended_since is not None
            and record.type == "user"
            and not _is_tool_result(record.message)
        ):
            thread.unattended.append((thread.unattended_since, instant))
            thread.unattended_since = None
        if thread.first_work_at is None:
            thread.lineage = details.uuid
        self.tally.work(instant)

    def finish(self) -> None:
        thread = self.state
        parts = self.path.parts
        if not thread.subagent:
            thread.session_id = self.path.stem
        elif not thread.session_id and thread.first_work_at is not None and "subagents" in parts:
            thread.session_id = parts[parts.index("subagents") - 1]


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
