"""Turn records as signals. Only a turn that is under way now, or has just ended, makes a session live."""

from collections.abc import Iterator, Sequence

from minutebook.agents.base import State, TurnEnd
from minutebook.clock import DAY, MINUTE
from minutebook.signals import Signal
from minutebook.sync.discovery import Transcript
from minutebook.values import MAX_PATH, is_session_id, storable

FRESH = 10 * MINUTE
_JUST_NOW = MINUTE


def is_fresh(file: Transcript, now: int) -> bool:
    return file.mtime_ns // 10**6 >= now - FRESH


def signals(agent: str, state: State, ends: Sequence[TurnEnd], now: int) -> Iterator[Signal]:
    if state.subagent or not is_session_id(session_id := state.session_id or ""):
        return
    cwd = storable(state.first_cwd, MAX_PATH) if state.first_cwd else None
    for number, (at, outcome, turn_id, started_at) in enumerate(ends, 1):
        just_ended = now - _JUST_NOW <= at <= now + _JUST_NOW
        if just_ended and started_at is not None:
            yield Signal(session_id, agent, "start", min(max(started_at, 0), at), _fit(turn_id), cwd)
        if just_ended or (number == len(ends) and 0 <= at <= now + DAY):
            yield Signal(session_id, agent, "end", at, _fit(turn_id), outcome=outcome)
    if state.turn_span and now - FRESH <= state.turn_span[1] <= now + _JUST_NOW:
        yield Signal(session_id, agent, "start", state.turn_span[1], _fit(state.turn_id), cwd)


def _fit(turn_id: str | None) -> str | None:
    return storable(turn_id) if turn_id else None
