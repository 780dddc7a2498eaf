"""Reads Gemini CLI's chats."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from minutebook.agents.base.lines import LineReader, is_given, text_of
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import Count, within_input
from minutebook.agents.gemini import SHORT_ID_LENGTH
from minutebook.common.values import TitleRank
from minutebook.messages import Checkpoint

_ASKING_TOOLS = frozenset({"ask_user", "exit_plan_mode"})
_UNFINISHED = frozenset({"validating", "scheduled", "awaiting_approval", "executing"})
# Gemini CLI writes these user messages itself, in mid-turn.
_OWN_MESSAGES = ("<state_snapshot", "Please continue.", "System: Please continue.")
# It makes this response up for a call that never finished.
_LOST_RESULT = b"The tool execution result was lost"
_MAX_LOST_RESULT_BYTES = 1000


class _Part(Struct, rename="camel", gc=False):
    text: Raw = Raw()
    function_response: Raw = Raw()


class _Step(Struct, gc=False):
    """A thought or a tool call."""

    timestamp: str | None = None
    name: str | None = None
    status: str | None = None


class _Record(Struct, rename="camel", gc=False):
    """A header, a message, a `$set`, or the whole of an older `.json` file."""

    type: str | None = None
    timestamp: str | None = None
    content: str | _Part | list[_Part | str] | None = None
    id: Raw = Raw()
    model: Raw = Raw()
    tokens: Raw = Raw()
    tool_calls: list[_Step] | None = None
    thoughts: list[_Step] | None = None
    session_id: str | None = None
    summary: str | None = None
    messages: "list[_Record] | None" = None
    changes: "_Record | None" = field(default=None, name="$set")


class _Tokens(Struct):
    """A request's tokens. `input` includes `cached`, and the others stand apart."""

    input: Count = 0
    cached: Count = 0
    tool: Count = 0
    output: Count = 0
    thoughts: Count = 0


class GeminiThread(Thread):
    # Whether no call of the latest message has finished. A response that comes then is made up.
    awaits_result: bool = False


class _Registry(Struct):
    projects: dict[str, str] = {}


_decode = msgspec.json.Decoder(_Record).decode
_TOKENS = msgspec.json.Decoder[_Tokens | None](_Tokens | None)


class GeminiReader(LineReader[GeminiThread]):
    state_type = GeminiThread
    READS = frozenset({"user", "gemini"})
    IGNORES = frozenset({"info", "error", "warning"})

    def begin(self) -> None:
        super().begin()
        thread = self.state
        chats = self.path.parent
        if thread.subagent:
            thread.session_id = self.path.parent.name
            chats = chats.parent
        if thread.cwd is None:
            thread.move_to(_folder(chats.parent), None)

    def take(self, line: bytes) -> None:
        self._take_record(_decode(line))

    def _take_record(self, record: _Record) -> None:
        thread = self.state
        if record.session_id and thread.thread_id is None and not thread.subagent:
            thread.session_id = thread.thread_id = record.session_id
        thread.offer_title(record.summary, TitleRank.SUMMARY)
        for thought in record.thoughts or ():
            if thought.timestamp and (instant := self.instant(thought.timestamp)):
                self.tally.answer(instant)
        self._take_message(record)
        if record.tool_calls:
            for call in sorted(record.tool_calls, key=lambda step: step.timestamp or ""):
                self._take_call(call)
            thread.awaits_result = all(call.status in _UNFINISHED for call in record.tool_calls)
        for inner in (record.changes, *(record.messages or ())):
            if inner:
                self._take_record(inner)

    def _take_message(self, record: _Record) -> None:
        if record.type == "user":
            self._take_user_message(record)
        elif record.type == "gemini":
            if is_given(record.tokens) and (instant := self.instant(record.timestamp)):
                self.state.awaits_result = False
                self.tally.answer(instant)
                self._count_tokens(record, instant)
        elif record.type == "info" and _text(record).startswith("Request cancelled"):
            self.interrupt_at(record.timestamp)
        elif record.type == "error" and _text(record).startswith("[API Error"):
            self.end_turn_at(record.timestamp, "error")
        elif record.type:
            self.pass_over(record.type)

    def _count_tokens(self, record: _Record, instant: int) -> None:
        if used := self.usage(record.tokens, _TOKENS):
            given = (used.input or 0) + (used.tool or 0)
            tokens = within_input(given, used.cached, 0, (used.output or 0) + (used.thoughts or 0))
            request_id = text_of(record.id) or f"gemini {instant}"
            self.tally.meter.count(request_id, instant, text_of(record.model), tokens)

    def _take_user_message(self, record: _Record) -> None:
        text = _text(record)
        if text.startswith("<session_context>"):
            return
        instant = self.instant(record.timestamp)
        if instant is None:
            return
        part = _first_part(record)
        response = part.function_response if isinstance(part, _Part) else None
        if response and (self.state.awaits_result or _is_lost_result(response)):
            self.tally.dismiss(instant)
        elif response or text.startswith(_OWN_MESSAGES):
            self.tally.answer(instant)
        else:
            self.tally.prompt(instant, by_person=not self.state.subagent)

    def _take_call(self, call: _Step) -> None:
        """Take in a tool call. It is written again, with a new time, whenever its status changes."""
        instant = self.instant(call.timestamp) if call.timestamp else None
        if instant is None:
            return
        if call.status == "cancelled":
            self.tally.reply(instant, by_person=not self.state.subagent)
        elif call.name in _ASKING_TOOLS and call.status not in _UNFINISHED:
            self.tally.reply(instant)
        else:
            self.tally.answer(instant)

    def finish(self) -> None:
        # Without a header, the end of the file's name is all that is known of the id.
        self.state.session_id = self.state.session_id or self.path.stem[-SHORT_ID_LENGTH:]


class DocumentReader(GeminiReader):
    """Reads the one JSON document that older releases rewrite."""

    def read(self, checkpoint: Checkpoint | None) -> None:
        self.read_document()

    def take(self, line: bytes) -> None:
        document = _decode(line)
        self.expected(document.messages)
        self._take_record(document)


def _first_part(record: _Record) -> _Part | str:
    if isinstance(record.content, list):
        return record.content[0] if record.content else ""
    return record.content or ""


def _text(record: _Record) -> str:
    part = _first_part(record)
    return text_of(part.text) if isinstance(part, _Part) else part


def _is_lost_result(response: Raw) -> bool:
    return len(response) < _MAX_LOST_RESULT_BYTES and _LOST_RESULT in bytes(response)


def _folder(project: Path) -> str:
    """The folder that `tmp/<slug>` stands for. Older releases named it by a hash instead of a slug."""
    with suppress(OSError, UnicodeError):
        if root := (project / ".project_root").read_text(encoding="utf-8-sig").strip():
            return root
    with suppress(OSError, UnicodeError, msgspec.DecodeError):
        registry = (project.parents[1] / "projects.json").read_text(encoding="utf-8-sig")
        for folder, slug in msgspec.json.decode(registry, type=_Registry).projects.items():
            if project.name in (slug, hashlib.sha256(folder.encode()).hexdigest()):
                return folder
    return project.name
