"""Turn records as signals. Only a turn that is under way now, or has just ended, makes a session live."""

from collections.abc import Iterator, Sequence

from minutebook.agents.base.state import Thread, TurnEnd
from minutebook.common.clock import DAY, MINUTE, milliseconds
from minutebook.common.ids import is_session_id
from minutebook.common.values import MAX_PATH, storable_or_none
from minutebook.messages.signals import Signal
from minutebook.sync.discovery import Transcript

FRESH = 10 * MINUTE
_JUST_NOW = MINUTE


def is_fresh(file: Transcript, now: int) -> bool:
    return milliseconds(file.mtime_ns) >= now - FRESH


def signals(agent: str, thread: Thread, ends: Sequence[TurnEnd], now: int) -> Iterator[Signal]:
    session_id = thread.session_id or ""
    if thread.subagent or not is_session_id(session_id):
        return
    cwd = storable_or_none(thread.first_cwd, MAX_PATH)

    def under_way(turn_id: str | None, started_at: int, at: int) -> Signal:
        since = min(max(started_at, 0), at)
        if turn_id:
            return Signal(session_id, agent, "start", at, storable_or_none(turn_id), cwd, since=since)
        # Each nameless start would be taken for a new turn.
        return Signal(session_id, agent, "busy", at, cwd=cwd, since=since)

    for end in ends:
        has_just_ended = abs(now - end.at) <= _JUST_NOW
        if has_just_ended and end.started_at is not None:
            yield under_way(end.turn_id, end.started_at, min(max(end.started_at, 0), end.at))
        # The last end may be the only one that a live session ever hears of.
        is_last = end is ends[-1] and 0 <= end.at <= now + DAY
        if has_just_ended or is_last:
            yield Signal(session_id, agent, "end", end.at, storable_or_none(end.turn_id), outcome=end.outcome)
    if thread.turn_span:
        started_at, alive_at = thread.turn_span
        if now - FRESH <= alive_at <= now + _JUST_NOW:
            yield under_way(thread.turn_id, started_at, alive_at)
