"""Bring a session in the bridge into line with the state that the observer has found."""

import uuid
from itertools import chain
from typing import NamedTuple

from minutebook.live.observed_state import ObservedState, ObservedTurn, Phase, Wait
from minutebook.live.session import FAILED, BridgeSession
from minutebook.messages.signals import Signal


class _StandIn(NamedTuple):
    """An id that we made up for a nameless turn, and a time within that turn by which to find it again."""

    id: str
    at: int


class Projection:
    def __init__(self, session: BridgeSession) -> None:
        self.session = session
        self._stand_in: _StandIn | None = None
        self._left_as = self._state()

    def is_intact(self) -> bool:
        """Whether the session is as the last update left it."""
        return self._state() == self._left_as

    def start_afresh(self) -> ObservedState:
        """The state that the bridge has. It has no times for turns, so they count as begun long ago."""
        session = self.session
        ended = tuple(ObservedTurn(turn_id, 0, outcome) for turn_id, outcome in session.finished.items())
        observed = ObservedState(
            ended=ended,
            was_opened=True,
            opened_at=session.opened_at,
            stint=session.stint,
            waiting_since=session.waiting_since,
            misses_approval=session.misses_approval,
        )
        if session.running:
            observed.phase = Phase.RUNNING
            observed.running = ObservedTurn(None if self._running_stand_in() else session.running, 0)
        if session.question:
            observed.wait = Wait.QUESTION
        elif session.permission:
            observed.wait = Wait.PERMISSION
        self._left_as = self._state()
        return observed

    def update(self, observed: ObservedState, latest: Signal, now: int) -> None:
        if self.session.running:
            self._follow_running_turn(observed, now)
        self._show_ended_turns(observed, latest, now)
        if observed.running and not self.session.running:
            self._start(observed.running, now)
        self.session.wait_for_user(observed.wait is Wait.PERMISSION, observed.wait is Wait.QUESTION, now)
        self._use_agents_times(observed)
        self._left_as = self._state()

    def _use_agents_times(self, observed: ObservedState) -> None:
        """Take the agent's own times, which unlike those of arrival are the same after a restart."""
        session = self.session
        session.opened_at = observed.opened_at
        session.stint = observed.stint
        session.waiting_since = observed.waiting_since
        session.misses_approval = observed.misses_approval
        # A turn may have failed without being seen to run.
        has_failed = observed.stint is not None and observed.stint.outcome == "error"
        session.turn_error = (session.turn_error or FAILED) if has_failed else None

    def _running_stand_in(self) -> _StandIn | None:
        return self._stand_in if self._stand_in and self._stand_in.id == self.session.running else None

    def _follow_running_turn(self, observed: ObservedState, now: int) -> None:
        """Give the turn that is shown its real id once that is known, and end it once it has ended."""
        session = self.session
        turn = self._find_running_turn(observed)
        if self._running_stand_in() and turn and turn.id and turn.id not in session.finished:
            session.rename_running(turn.id)
        if session.running and (turn is None or turn is not observed.running):
            outcome = turn.outcome if turn else None
            session.finish(session.running, outcome or "cancelled", now)

    def _find_running_turn(self, observed: ObservedState) -> ObservedTurn | None:
        newest_first = filter(None, chain([observed.running], reversed(observed.ended)))
        if stand_in := self._running_stand_in():
            begun = (
                turn
                for turn in newest_first
                if turn.started_at is not None and turn.started_at <= stand_in.at
            )
            return next(begun, None)
        return next((turn for turn in newest_first if turn.id == self.session.running), None)

    def _show_ended_turns(self, observed: ObservedState, latest: Signal, now: int) -> None:
        """Pass on the turns that ended without being shown as running."""
        for turn in observed.ended:
            if turn.id in self.session.finished or turn.id is None or turn.outcome is None:
                continue
            if _has_just_ended_unseen(turn, observed, latest):
                self.session.finish(turn.id, turn.outcome, now)
            else:
                self.session.remember(turn.id, turn.outcome)

    def _start(self, turn: ObservedTurn, now: int) -> None:
        turn_id = turn.id
        # A prompt ends only once, so a turn whose id is used up runs under another.
        if turn_id is None or turn_id in self.session.finished:
            turn_id = f"turn-{uuid.uuid4()}"
            self._stand_in = _StandIn(turn_id, turn.started_at or 0)
        self.session.report(turn_id, "running", now)

    def _state(self) -> tuple[str | None, int]:
        return self.session.running, self.session.turns_and_waits


def _has_just_ended_unseen(turn: ObservedTurn, observed: ObservedState, latest: Signal) -> bool:
    """Whether a turn whose start was missed has just ended, which is still news to subscribers."""
    is_this_signals = latest.kind == "end" and latest.turn_id == turn.id
    is_the_newest = observed.phase is Phase.IDLE and turn is observed.ended[-1]
    return turn.started_at is None and is_this_signals and is_the_newest
