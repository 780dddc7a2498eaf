"""The fields of Codex's records that matter."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from minutebook.agents.base.lines import text_of
from minutebook.agents.base.tally import Count, Tokens, within_input
from minutebook.common.clock import SECOND, milliseconds
from minutebook.common.values import Percent, WindowMinutes
from minutebook.messages import LimitReading


class _Duration(Struct):
    secs: int = 0
    nanos: int = 0


class _TextPart(Struct):
    text: Raw = Raw()


class Item(Struct, gc=False):
    type: str | None = None
    status: Raw = Raw()
    source: Raw = Raw()
    duration: Raw = Raw()
    content: Raw = Raw()

    def milliseconds(self) -> int | None:
        with suppress(msgspec.DecodeError):
            duration = msgspec.json.decode(self.duration, type=_Duration)
            return duration.secs * SECOND + milliseconds(duration.nanos)
        return None

    def text(self) -> str:
        with suppress(msgspec.DecodeError):
            for part in msgspec.json.decode(self.content, type=list[_TextPart]):
                if part.text:
                    return text_of(part.text)
        return ""


class _Attribution(Struct):
    turn_trigger: str | None = None


class _ThreadSettings(Struct):
    service_tier: Raw = Raw()


class Payload(Struct, gc=False):
    type: str | None = None
    role: str | None = None
    cwd: str | None = None
    turn_id: str | None = None
    turn_attribution: _Attribution | None = None
    started_at: Raw = Raw()
    completed_at_ms: int | None = None
    item: Item | None = None
    message: Raw = Raw()
    name: Raw = Raw()
    call_id: Raw = Raw()
    output: Raw = Raw()
    reason: Raw = Raw()
    error: Raw = Raw()
    model: Raw = Raw()
    service_tier: Raw = Raw()
    thread_settings: _ThreadSettings | None = None
    response_id: Raw = Raw()
    usage: Raw = Raw()
    info: Raw = Raw()
    rate_limits: Raw = Raw()


class RolloutRecord(Struct, gc=False):
    type: str | None = None
    timestamp: str | None = None
    ordinal: int | None = None
    payload: Payload | None = None
    # Only the first line of the oldest format has this at the top.
    id: Raw = Raw()


class Git(Struct):
    branch: str | None = None
    repository_url: str | None = None


class _Spawn(Struct):
    parent_thread_id: str | None = None


class _Subagent(Struct):
    thread_spawn: _Spawn | None = None


class _Source(Struct):
    subagent: _Subagent | str | None = None


class SessionMeta(_Spawn):
    id: str | None = None
    session_id: str | None = None
    forked_from_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git: Git | None = None
    model_provider: Raw = Raw()
    source: _Source | str | None = None
    subagent_history_start_ordinal: int | None = None

    def parent(self) -> str | None:
        subagent = self.source.subagent if isinstance(self.source, _Source) else None
        spawn = subagent.thread_spawn if isinstance(subagent, _Subagent) else None
        named = self.session_id, self.parent_thread_id, spawn.parent_thread_id if spawn else None
        return next((other_id for other_id in named if other_id and other_id != self.id), None)

    def is_spawned(self) -> bool:
        """Whether Codex itself started it, even if it names no parent."""
        return isinstance(self.source, _Source) and self.source.subagent is not None


class _MetaRecord(Struct):
    payload: SessionMeta


decode_rollout_record = msgspec.json.Decoder(RolloutRecord).decode


def decode_meta(line: bytes) -> SessionMeta:
    return msgspec.json.decode(line, type=_MetaRecord).payload


# Newer releases write each request's tokens in two ways, and older ones in one.
class Figures(Struct):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0

    def tokens(self) -> Tokens:
        return within_input(
            self.input_tokens, self.cached_input_tokens, self.cache_write_input_tokens, self.output_tokens
        )


class RunningTotal(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0

    def values(self) -> tuple[int, int, int]:
        return self.input_tokens, self.cached_input_tokens, self.output_tokens


class TokenTotals(Struct):
    """The figures of a `token_count`, which has no id and no model."""

    total_token_usage: RunningTotal | None = None
    last_token_usage: Figures | None = None

    def tokens(self, total_before: tuple[int, int, int]) -> Tokens:
        if self.last_token_usage:
            return self.last_token_usage.tokens()
        total = (self.total_token_usage or RunningTotal()).values()
        given, cached, output = (min(max(a - b, 0), 10**9) for a, b in zip(total, total_before, strict=True))
        return within_input(given, cached, 0, output)


class _Window(Struct, gc=False):
    used_percent: Percent
    window_minutes: WindowMinutes | None = None
    # In seconds since 1970.
    resets_at: Annotated[int, Meta(ge=0, le=2**36)] | None = None


class RateLimits(Struct, gc=False):
    # Some models have limits of their own, under another id.
    limit_id: str | None = None
    primary: _Window | None = None
    secondary: _Window | None = None

    def readings(self, instant: int) -> Iterator[LimitReading]:
        for window in (self.primary, self.secondary) if self.limit_id in (None, "codex") else ():
            if window and window.window_minutes and window.resets_at:
                resets_at = window.resets_at * SECOND
                yield LimitReading("codex", window.window_minutes, window.used_percent, resets_at, instant)


RATE_LIMITS = msgspec.json.Decoder[RateLimits | None](RateLimits | None)
FIGURES = msgspec.json.Decoder[Figures | None](Figures | None)
TOKEN_INFO = msgspec.json.Decoder[TokenTotals | None](TokenTotals | None)
