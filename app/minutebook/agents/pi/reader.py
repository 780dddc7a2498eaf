"""Pi. It never asks for permission, so its transcripts tell all of its state."""

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base.lines import LineReader, text_of
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import Count, conditions_of
from minutebook.agents.pi import SESSION_FOLDER
from minutebook.common.clock import DAY
from minutebook.common.values import TitleRank


class _Usage(Struct, rename="camel"):
    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = msgspec.field(default=0, name="cacheWrite1h")
    output: Count = 0


class _Message(Struct, rename="camel", gc=False):
    role: str | None = None
    model: str | None = None
    provider: str | None = None
    usage: Raw = Raw()
    stop_reason: str | None = None
    duration_ms: float | None = None


class _Entry(Struct, rename="camel", gc=False):
    type: str | None = None
    id: str | None = None
    timestamp: str | None = None
    message: _Message | None = None
    cwd: str | None = None
    parent_session: str | None = None
    name: Raw = Raw()
    model: Raw = Raw()
    model_id: Raw = Raw()
    provider: Raw = Raw()
    usage: Raw = Raw()


class PiThread(Thread):
    # A fork opens with its original's entries, which keep their times.
    forked_at: int = 0
    # For a summary's tokens, which name no model.
    model: str | None = None
    provider: str | None = None


_decode = msgspec.json.Decoder(_Entry).decode
_USAGE = msgspec.json.Decoder[_Usage | None](_Usage | None)


class PiReader(LineReader[PiThread]):
    state_type = PiThread
    READS = frozenset({"session", "message", "session_info", "model_change", "usage"})
    IGNORES = frozenset(
        {"thinking_level_change", "compaction", "branch_summary", "context_edit", "custom", "custom_message"}
        | {"label", "message/system", "message/custom", "message/hookMessage"}
    )

    def begin(self) -> None:
        super().begin()
        if self.state.subagent:
            # It lies below a folder that is named like its parent's file.
            named = (SESSION_FOLDER.fullmatch(part) for part in self.path.parent.parts)
            self.state.session_id = next(filter(None, named))["id"]

    def take(self, line: bytes) -> None:
        entry = _decode(line)
        thread = self.state
        if entry.type == "session":
            thread.session_id = thread.session_id or entry.id
            thread.move_to(entry.cwd, None)
            if entry.parent_session:
                thread.forked_at = self.instant(entry.timestamp) or 0
        elif entry.type == "session_info":
            thread.offer_title(text_of(entry.name), TitleRank.NAMED_IN_AGENT)
        elif entry.type == "model_change":
            thread.model = text_of(entry.model_id)
            thread.provider = text_of(entry.provider)
        elif entry.type == "message" and entry.message:
            if instant := self._own_instant(entry):
                self._take_message(entry.message, instant)
                self._count_tokens(entry, instant, entry.message.usage, entry.message.model)
        else:
            self.pass_over(entry.type)
            if entry.usage and (instant := self._own_instant(entry)):
                self._count_tokens(entry, instant, entry.usage, text_of(entry.model))

    def _own_instant(self, entry: _Entry) -> int | None:
        instant = self.instant(entry.timestamp)
        return instant if instant and instant >= self.state.forked_at else None

    def _take_message(self, message: _Message, instant: int) -> None:
        tally = self.tally
        if message.role == "user":
            tally.prompt(instant, by_person=not self.state.subagent)
            tally.show_life(instant)
        elif message.role == "bashExecution":
            tally.reply(instant)
        elif message.role == "toolResult":
            took = message.duration_ms
            tally.answer(instant, began_at=instant - int(took) if took and 0 < took < DAY else None)
            tally.show_life(instant)
        elif message.role == "assistant":
            self._take_answer(message, instant)
        else:
            self.pass_over(f"message/{message.role}")

    def _take_answer(self, message: _Message, instant: int) -> None:
        tally = self.tally
        self.state.model = message.model or self.state.model
        self.state.provider = message.provider or self.state.provider
        if message.stop_reason == "aborted":
            tally.reply(instant, by_person=not self.state.subagent)
            tally.end_turn(instant, "cancelled")
            return
        tally.answer(instant)
        if message.stop_reason in ("stop", "length", "error"):
            tally.end_turn(instant, "error" if message.stop_reason == "error" else "completed")
        else:
            tally.show_life(instant)

    def _count_tokens(self, entry: _Entry, instant: int, raw: Raw, model: str | None) -> None:
        if used := self.usage(raw, _USAGE):
            for_an_hour = used.cache_write_1h or 0
            written = max((used.cache_write or 0) - for_an_hour, 0)
            tokens = used.input or 0, used.cache_read or 0, written, for_an_hour, used.output or 0
            # An id has only eight digits.
            request_id = f"{entry.id} {instant}"
            conditions = conditions_of(provider=self.state.provider)
            self.tally.meter.count(request_id, instant, model or self.state.model, tokens, conditions)

    def finish(self) -> None:
        if self.state.first_work_at is not None:
            self.state.session_id = self.state.session_id or self.path.stem.partition("_")[2]
