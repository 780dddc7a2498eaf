"""Copilot CLI's events. A session's subagents write to its own file."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base.lines import LineReader, text_of
from minutebook.agents.base.reader import Reader
from minutebook.agents.base.state import State, Thread
from minutebook.agents.copilot import usage
from minutebook.common.values import TitleRank, storable
from minutebook.messages import Checkpoint, Title
from minutebook.protocol import Outcome

# In bytes. A real file has a few hundred, and a long prompt as its name is none of the user's.
_MAX_SIZE = 2**14
# The parser's time grows with the square of their nesting.
_MAX_BRACKETS = 100


class NameReader(Reader[State]):
    state_type = State

    def read(self, checkpoint: Checkpoint | None) -> None:
        if title := own_name(self.path):
            self.titles[self.path.parent.name] = title


def own_name(path: Path) -> Title | None:
    """The session's name, if the user gave it. Any other may be the prompt's own text."""
    with suppress(OSError), path.open("rb") as file:
        text = file.read(_MAX_SIZE + 1)
        if b"user_named" in text and len(text) <= _MAX_SIZE and sum(map(text.count, b"[{")) <= _MAX_BRACKETS:
            return _name_in(text)
    return None


def _name_in(text: bytes) -> Title | None:
    import yaml  # slow to import

    with suppress(ValueError, RecursionError, yaml.YAMLError):
        match yaml.load(text, yaml.BaseLoader):
            case {"user_named": "true", "name": str(name)} if name:
                return Title(storable(name), TitleRank.NAMED_IN_AGENT)
    return None


_ASKING_TOOLS = frozenset({"ask_user", "exit_plan_mode"})
# In milliseconds. `Stop` comes just after the last answer, even while a subagent works on.
_AFTER_STOP_HOOK = 250


class _Place(Struct):
    cwd: str | None = None
    branch: str | None = None
    repository: Raw = Raw()


class _Nothing(Struct):
    pass


class _Data(_Place, rename="camel"):
    session_id: str | None = None
    context: _Place | None = None
    source: str | None = None
    delivery: str | None = None
    is_autopilot_continuation: bool | None = None
    tool_requests: list[_Nothing] | None = None
    tool_call_id: str = ""
    tool_name: str | None = None
    request_id: Raw = Raw()
    decision_source: str | None = None
    reason: Raw = Raw()
    usage: Raw = Raw()
    model_metrics: Raw = Raw()
    model: Raw = Raw()
    output_tokens: Raw = Raw()


class _Event(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: str | None = None
    agent_id: str | None = None
    data: _Data | None = None


class CopilotThread(Thread):
    # A fork opens with its original's events, which keep their times.
    started_at: int = 0
    # The requests for permission, and the calls of a tool that asks, that have no answer yet.
    waits: list[str] = []
    # When each call that is under way began, or was approved.
    call_starts: dict[str, int] = {}
    # The calls whose subagents are at work.
    subagents: list[str] = []
    has_answered: bool = False
    runs: usage.Runs = msgspec.field(default_factory=usage.Runs)


_decode = msgspec.json.Decoder(_Event).decode


class CopilotReader(LineReader[CopilotThread]):
    state_type = CopilotThread
    READS = frozenset(
        {"session.start", "session.resume", "session.context_changed", "session.usage_record"}
        | {"session.error", "session.shutdown", "session.usage_checkpoint", "abort", "user.message"}
        | {"assistant.turn_start", "assistant.message", "assistant.turn_end"}
        | {"tool.user_requested", "tool.execution_start", "tool.execution_complete"}
        | {"permission.requested", "permission.completed"}
        | {"subagent.started", "subagent.completed", "subagent.failed"}
    )
    # By the first word of a type. It has some eighty types.
    IGNORES = frozenset(
        {"session", "system", "assistant", "hook", "model", "permission", "subagent", "skill", "mcp"}
        | {"human_response", "external_tool", "tool_search"}
    )

    def take(self, line: bytes) -> None:
        event = _decode(line)
        thread = self.state
        if event.type not in self.READS:
            self.pass_over(event.type)
            return
        instant = self.instant(event.timestamp)
        if instant is None:
            return
        if instant < thread.started_at:
            thread.runs.has_copies = True
            return
        data = event.data or _Data()
        if event.type.startswith("session."):
            self._take_session_event(event, data, instant)
        elif event.type == "abort":
            self.tally.reply(instant, by_person=text_of(data.reason) != "autopilot_credit_limit")
            self._end_turn(instant, "cancelled")
        elif event.type == "user.message":
            self._take_prompt(event, data, instant)
        elif event.type.startswith("assistant."):
            self._take_answer(event, data, instant)
        else:
            self._take_call(event.type, data, instant)
        # A sign of life would end the wait that a hook has told of.
        if thread.turn_span and not thread.waits:
            self.tally.show_life(instant)

    def pass_over(self, record_type: str | None) -> None:
        if (record_type or "").partition(".")[0] not in self.IGNORES:
            super().pass_over(record_type)

    def _take_session_event(self, event: _Event, data: _Data, instant: int) -> None:
        thread = self.state
        place = data.context or data
        if not event.agent_id:
            thread.move_to(place.cwd, place.branch)
            if place.cwd == thread.first_cwd:
                thread.recorded_project = thread.recorded_project or text_of(place.repository) or None
        self._take_tokens(event, data, instant)
        if event.type == "session.start":
            thread.session_id = thread.session_id or data.session_id
            thread.started_at = thread.started_at or instant
        elif event.type == "session.error" and not event.agent_id:
            self._end_turn(instant, "error")
        elif event.type in ("session.resume", "session.shutdown") and thread.turn_span:
            self._end_turn(thread.turn_span[1] + 1, "cancelled")
        elif event.type == "session.usage_checkpoint" and not thread.turn_span:
            # Esc before the first answer erases the prompt and sends no hook. Only this is left of that turn.
            self._end_turn(instant, "cancelled")

    def _take_tokens(self, event: _Event, data: _Data, instant: int) -> None:
        runs = self.state.runs
        whose = self.tally.meter, self._session_id(), instant
        if event.type == "session.resume":
            runs.begin_run()
        elif event.type == "assistant.message":
            runs.count_answer(*whose, text_of(data.model), self.usage(data.output_tokens, usage.OUTPUT))
        elif used := self.usage(data.usage, usage.REQUEST):
            runs.count_request(*whose, event.id, used)
        elif event.type == "session.shutdown" and (totals := self.usage(data.model_metrics, usage.TOTALS)):
            runs.count_totals(*whose, totals)

    def _session_id(self) -> str:
        """Older releases keep each session in a file of its name, and not in a folder."""
        return self.state.session_id or (
            self.path.parent.name if self.path.stem == "events" else self.path.stem
        )

    def _take_prompt(self, event: _Event, data: _Data, instant: int) -> None:
        is_automatic = data.source not in (None, "user") or data.is_autopilot_continuation
        if event.agent_id:
            self.tally.answer(instant)
        elif data.delivery == "steering" and not is_automatic:
            self.tally.interject(instant)
        else:
            if (data.source or "").startswith("schedule"):
                self.tally.schedule(instant)
            self.tally.prompt(instant, by_person=not is_automatic)
            self.tally.show_life(instant)

    def _take_answer(self, event: _Event, data: _Data, instant: int) -> None:
        """Take in an answer. What Copilot calls a turn is one request and its tools."""
        thread = self.state
        if thread.waits:
            self.tally.work(instant)
        else:
            self.tally.answer(instant)
        self._take_tokens(event, data, instant)
        if event.agent_id:
            return
        if event.type == "assistant.turn_start":
            thread.has_answered = False
            self.tally.show_life(instant)
        elif event.type == "assistant.message":
            thread.has_answered = not data.tool_requests
        elif thread.has_answered and not thread.subagents:
            self._end_turn(instant, "completed")
        elif thread.has_answered and not thread.waits:
            self.tally.show_life(instant + _AFTER_STOP_HOOK)

    def _take_call(self, kind: str, data: _Data, instant: int) -> None:
        thread = self.state
        call = data.tool_call_id
        wait = text_of(data.request_id) or call
        if kind == "permission.requested":
            thread.waits.append(wait)
        elif kind == "subagent.started":
            thread.subagents.append(call)
        elif kind.startswith("subagent."):
            thread.subagents = [open_call for open_call in thread.subagents if open_call != call]
        elif wait in thread.waits:
            thread.waits.remove(wait)
            is_answer = kind != "permission.completed"
            self.tally.reply(instant, by_person=is_answer or data.decision_source == "human_response")
            if call in thread.call_starts:
                thread.call_starts[call] = instant
        elif kind == "tool.execution_complete":
            self.tally.answer(instant, began_at=thread.call_starts.pop(call, None))
        elif kind != "permission.completed":
            if kind == "tool.user_requested":
                self.tally.act(instant)
            self.tally.answer(instant)
            if data.tool_name in _ASKING_TOOLS:
                thread.waits.append(call)
            elif data.tool_name != "task":  # a subagent has its own records, and may wait
                thread.call_starts[call] = instant

    def _end_turn(self, instant: int, outcome: Outcome) -> None:
        thread = self.state
        self.tally.end_turn(instant, outcome)
        thread.waits = []
        thread.call_starts = {}
        thread.subagents = []

    def finish(self) -> None:
        thread = self.state
        if thread.first_work_at is not None:
            thread.session_id = self._session_id()
            thread.title = own_name(self.path.with_name("workspace.yaml"))
