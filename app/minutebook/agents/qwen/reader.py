"""Reads Qwen Code's transcripts."""

import re
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct, field

from minutebook.agents.base.lines import LineReader, text_of
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import Count, within_input
from minutebook.common.values import SOURCE_TYPE, TitleRank

_ASKING_TOOLS = frozenset({"ask_user_question", "exit_plan_mode"})


class _Facts(Struct, rename="camel"):
    custom_title: str | None = None
    title_source: str | None = None
    source_type: str | None = None
    source_id: str | None = None
    parent_session_id: str | None = None
    state: Raw = Raw()
    phase: Raw = Raw()
    ui_event: Raw = Raw()


class _Telemetry(Struct):
    name: str | None = field(default=None, name="event.name")
    at: str | None = field(default=None, name="event.timestamp")
    response_id: str | None = None
    model: str | None = None
    input_token_count: Count = 0
    cached_content_token_count: Count = 0
    output_token_count: Count = 0
    total_token_count: Count = 0


class _Result(Struct, gc=False):
    status: str | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str | None = None
    subtype: str | None = None
    provenance: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    message: Raw = Raw()
    tool_call_result: _Result | None = None
    system_payload: _Facts | None = None


class _Response(Struct):
    name: str | None = None


class _Part(Struct, rename="camel"):
    function_response: _Response | None = None


class _Message(Struct):
    parts: list[_Part] = []


_decode = msgspec.json.Decoder(_Record).decode
_TELEMETRY = msgspec.json.Decoder[_Telemetry | None](_Telemetry | None)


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
            if instant := self.instant(record.timestamp):
                self._take_work(record, instant)
        elif record.type == "system" and record.system_payload:
            self._take_system_record(record, record.system_payload)
        else:
            self.pass_over(record.type)

    def _take_work(self, record: _Record, instant: int) -> None:
        if record.type == "user":
            self._take_prompt(record, instant)
        elif record.type == "assistant":
            self.tally.answer(instant)
        elif record.tool_call_result and record.tool_call_result.status == "cancelled":
            self.tally.reply(instant, by_person=not self.state.subagent)
        elif _answers_a_question(record):
            self.tally.reply(instant)
        else:
            self.tally.answer(instant)

    def _take_prompt(self, record: _Record, instant: int) -> None:
        thread = self.state
        # A session that another one created gets its first prompt from that one.
        is_from_parent = thread.subagent or (thread.parent_session_id and thread.first_work_at is None)
        is_automatic = record.subtype in ("cron", "notification") or record.provenance not in (
            None,
            "real_user",
        )
        by_person = not (is_from_parent or is_automatic)
        if record.subtype == "cron":
            self.tally.schedule(instant)
        if record.subtype == "mid_turn_user_message" and by_person:
            self.tally.interject(instant)
        else:
            self.tally.prompt(instant, by_person)

    def _take_system_record(self, record: _Record, facts: _Facts) -> None:
        thread = self.state
        if record.subtype == "turn_result":
            self._end_turn(record, text_of(facts.state))
        elif record.subtype == "ui_telemetry":
            self._count_tokens(record, facts)
        elif record.subtype == "slash_command":
            if text_of(facts.phase) != "invocation":
                self.tally.drop_command()
            elif instant := self.instant(record.timestamp):
                self.tally.command(instant)
        elif record.subtype == "custom_title":
            rank = TitleRank.GENERATED if facts.title_source == "auto" else TitleRank.NAMED_IN_AGENT
            thread.offer_title(facts.custom_title, rank)
        elif record.subtype == "session_source" and re.match(SOURCE_TYPE, facts.source_type or ""):
            thread.source_type = facts.source_type
            thread.source_id = facts.source_id
        elif record.subtype == "parent_session":
            thread.parent_session_id = facts.parent_session_id

    def _count_tokens(self, record: _Record, facts: _Facts) -> None:
        """Count a request from telemetry, which also has those of subagents and of the background."""
        event = self.usage(facts.ui_event, _TELEMETRY)
        if event and event.name == "qwen-code.api_response" and (instant := self.instant(record.timestamp)):
            # Providers differ in whether their output includes the reasoning.
            beyond_input = (event.total_token_count or 0) - (event.input_token_count or 0)
            output = max(beyond_input, event.output_token_count or 0)
            tokens = within_input(event.input_token_count, event.cached_content_token_count, 0, output)
            # A local server may number its responses afresh at each start.
            request_id = f"{event.response_id or record.uuid} {event.at}"
            self.tally.meter.count(request_id, instant, event.model, tokens)

    def _end_turn(self, record: _Record, state: str) -> None:
        # Its prompt id is the daemon's own, and not the one that hooks give.
        if state == "completed":
            self.end_turn_at(record.timestamp, "completed")
        elif state == "error":
            self.end_turn_at(record.timestamp, "error")
        else:
            self.interrupt_at(record.timestamp)

    def finish(self) -> None:
        thread = self.state
        if thread.subagent:
            thread.session_id = self.path.parent.name
        elif thread.first_work_at is not None:
            thread.session_id = thread.session_id or self.path.stem


def _answers_a_question(record: _Record) -> bool:
    with suppress(msgspec.DecodeError):
        parts = msgspec.json.decode(record.message, type=_Message).parts
        return any(part.function_response and part.function_response.name in _ASKING_TOOLS for part in parts)
    return False
