"""Copilot Chat in VS Code. A session is a snapshot and a log of changes, or formerly one document."""

from enum import IntEnum

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base import places
from minutebook.agents.base.lines import LineReader, text_of
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import PARTIAL, Count, conditions_of, within_input
from minutebook.common.clock import DAY
from minutebook.common.values import TitleRank
from minutebook.messages import Checkpoint

# The states of an answer.
_COMPLETE, _CANCELLED, _FAILED = 1, 2, 3
# Only the latest requests can still change.
_OPEN_REQUESTS = 4


class _Kind(IntEnum):
    SNAPSHOT = 0
    SET = 1
    APPEND = 2
    DELETE = 3


class _Fields(Struct, rename="camel", omit_defaults=True):
    """These are kept between syncs, so none of them may hold text."""


class _Round(_Fields):
    timestamp: float | None = None


class _Details(_Fields):
    tool_call_rounds: list[_Round] | None = None
    resolved_model: str | None = None
    prompt_tokens: Count = None
    output_tokens: Count = None


class _Timings(_Fields):
    total_elapsed: float | None = None


class _Result(_Fields):
    timings: _Timings | None = None
    metadata: _Details | None = None


class _AnswerState(_Fields):
    value: int | None = None
    completed_at: int | None = None


class _ModelTotal(_Fields):
    model: str | None = None
    input_tokens: Count = 0
    cached_tokens: Count = 0
    output_tokens: Count = 0


class _Request(_Fields):
    """A prompt with its whole answer, however many requests to the model that took."""

    timestamp: int | None = None
    is_system_initiated: bool | None = None
    model_id: str | None = None
    model_state: _AnswerState | None = None
    result: _Result | None = None
    # Without the waits for approval.
    elapsed_ms: float | None = None
    # Of its last round alone.
    prompt_tokens: Count = None
    completion_tokens: Count = None
    model_totals: list[_ModelTotal] | None = None


class _Session(Struct, rename="camel"):
    custom_title: str | None = None
    requests: list[Raw] | None = None


class _Change(Struct):
    kind: int
    path: list[str | int] = msgspec.field(default_factory=list, name="k")
    value: Raw = msgspec.field(default=Raw(), name="v")
    # An append first cuts the list to this length.
    length: int | None = msgspec.field(default=None, name="i")


class ChatThread(Thread):
    # By their place in the session. None stands for one that is damaged, or can no longer change.
    requests: list[_Request | None] = []


_FIELDS = {field.encode_name: field for field in msgspec.structs.fields(_Request)}


class ChatReader(LineReader[ChatThread]):
    state_type = ChatThread

    def begin(self) -> None:
        super().begin()
        self.state.session_id = self.path.stem
        self.state.move_to(places.folder_of_window(self.path.parents[1]), None)
        # By identity: the requests with news. One that is undone took time all the same.
        self._changed: dict[int, _Request] = {}

    def take(self, line: bytes) -> None:
        change = msgspec.json.decode(line, type=_Change)
        match change.kind, change.path:
            case _Kind.SNAPSHOT, _:
                self.take_session(change.value)
            case _Kind.SET, ["customTitle"]:
                self.state.offer_title(text_of(change.value), TitleRank.GENERATED)
            case _Kind.SET | _Kind.APPEND, ["requests"]:
                added = msgspec.json.decode(change.value or b"[]", type=list[Raw])
                self._replace_from(change.length if change.kind == _Kind.APPEND else 0, added)
            case _Kind.SET, ["requests", int(index)] if 0 <= index < len(self.state.requests):
                self.state.requests[index] = self._decode_request(change.value)
            case _Kind.SET, ["requests", int(index), str(name)] if name in _FIELDS:
                self._set_field(index, name, change.value)
            case kind, _ if kind not in tuple(_Kind):
                self.count_unknown(str(kind))

    def take_session(self, document: Raw | bytes) -> None:
        session = msgspec.json.decode(document, type=_Session)
        self.state.offer_title(session.custom_title, TitleRank.GENERATED)
        self._replace_from(0, self.expected(session.requests))

    def _replace_from(self, length: int | None, added: list[Raw]) -> None:
        requests = [*self.state.requests[:length], *map(self._decode_request, added)]
        closed = max(len(requests) - _OPEN_REQUESTS, 0)
        self.state.requests = [None] * closed + requests[closed:]

    def _decode_request(self, raw: Raw) -> _Request | None:
        request = self.decoded(raw, _Request, "request")
        if request:
            self._changed[id(request)] = request
        return request

    def _set_field(self, index: int, name: str, raw: Raw) -> None:
        requests = self.state.requests
        if 0 <= index < len(requests) and (request := requests[index]):
            setattr(request, _FIELDS[name].name, msgspec.json.decode(raw or b"null", type=_FIELDS[name].type))
            self._changed[id(request)] = request

    def finish(self) -> None:
        for request in self._changed.values() if self.tallies else ():
            if request.timestamp:
                # A fork or an import has its original's requests, with their times.
                self.state.lineage = self.state.lineage or f"copilot-chat {request.timestamp}"
                self._tally(request, request.timestamp)
                self._count_tokens(request, request.timestamp)
            else:
                self.skipped["no readable time"] += 1

    def _tally(self, request: _Request, began_at: int) -> None:
        tally = self.tally
        result = request.result or _Result()
        rounds = (result.metadata or _Details()).tool_call_rounds or []
        stamps = (int(step.timestamp or 0) for step in rounds)
        times = [stamp for stamp in stamps if began_at <= stamp < began_at + DAY]
        tally.prompt(began_at, by_person=not request.is_system_initiated)
        tally.answers(times)
        if ended_at := _end_of(request, began_at):
            took = request.elapsed_ms if not times else None
            tally.answer(
                ended_at, began_at=max(ended_at - int(took), began_at) if took and took < DAY else None
            )

    def _count_tokens(self, request: _Request, instant: int) -> None:
        meter = self.tally.meter
        request_id = f"copilot-chat {instant}"
        if request.model_totals:
            meter.withdraw(request_id)
            for total in request.model_totals:
                tokens = within_input(total.input_tokens, total.cached_tokens, 0, total.output_tokens)
                meter.count(f"{request_id} {total.model}", instant, total.model, tokens)
            return
        details = (request.result and request.result.metadata) or _Details()
        provider, _, model = (request.model_id or "").rpartition("/")
        given = request.prompt_tokens or details.prompt_tokens
        tokens = within_input(given, 0, 0, request.completion_tokens or details.output_tokens)
        conditions = f"{conditions_of(provider=provider.partition('/')[0])} {PARTIAL}".strip()
        meter.count(request_id, instant, details.resolved_model or model, tokens, conditions)


class ChatDocumentReader(ChatReader):
    def read(self, checkpoint: Checkpoint | None) -> None:
        self.read_document()

    def take(self, line: bytes) -> None:
        self.take_session(line)


def _end_of(request: _Request, began_at: int) -> int | None:
    """When its answer ended. One that is under way when VS Code quits is saved as cancelled just then."""
    state = request.model_state or _AnswerState()
    if state.value in (_COMPLETE, _FAILED) and state.completed_at and state.completed_at >= began_at:
        return state.completed_at
    timings = (request.result and request.result.timings) or _Timings()
    took = timings.total_elapsed or (None if state.value == _CANCELLED else request.elapsed_ms)
    return began_at + int(took) if took and 0 < took < DAY else None
