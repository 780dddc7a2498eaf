"""Bring a session in the bridge into line with the observer's picture of it."""

import uuid
from itertools import chain
from typing import NamedTuple

from minutebook.live.picture import ObservedTurn, Phase, Picture, Wait
from minutebook.live.session import BridgeSession
from minutebook.messages.signals import Signal


class _StandIn(NamedTuple):
    """An id that we made up for a nameless turn, and a time within that turn by which to find it again."""

    id: str
    at: int


class Showing:
    def __init__(self, session: BridgeSession) -> None:
        self.session = session
        self._stand_in: _StandIn | None = None
        self._left_as = self._state()

    def is_intact(self) -> bool:
        """Whether the session is as the last update left it."""
        return self._state() == self._left_as

    def start_afresh(self) -> Picture:
        """A picture of what the bridge knows. It has no times for turns, so they count as begun long ago."""
        session = self.session
        ended = tuple(ObservedTurn(turn_id, 0, outcome) for turn_id, outcome in session.finished.items())
        picture = Picture(
            ended=ended,
            was_opened=True,
            opened_at=session.opened_at,
            stint=session.stint,
            waiting_since=session.waiting_since,
            misses_approval=session.misses_approval,
        )
        if session.running:
            picture.phase = Phase.RUNNING
            picture.running = ObservedTurn(None if self._running_stand_in() else session.running, 0)
        if session.question:
            picture.wait = Wait.QUESTION
        elif session.permission:
            picture.wait = Wait.PERMISSION
        self._left_as = self._state()
        return picture

    def update(self, picture: Picture, latest: Signal, now: int) -> None:
        if self.session.running:
            self._follow_running_turn(picture, now)
        self._note_ended_turns(picture, latest, now)
        if picture.running and not self.session.running:
            self._start(picture.running, now)
        self.session.wait_for_user(picture.wait is Wait.PERMISSION, picture.wait is Wait.QUESTION, now)
        self._use_agents_times(picture)
        self._left_as = self._state()

    def _use_agents_times(self, picture: Picture) -> None:
        """Unlike the times at which signals arrived, they are the same after a restart."""
        session = self.session
        session.opened_at = picture.opened_at
        session.stint = picture.stint
        session.waiting_since = picture.waiting_since
        session.misses_approval = picture.misses_approval

    def _running_stand_in(self) -> _StandIn | None:
        return self._stand_in if self._stand_in and self._stand_in.id == self.session.running else None

    def _follow_running_turn(self, picture: Picture, now: int) -> None:
        """Give the turn that is shown its real id once that is known, and end it once it has ended."""
        session = self.session
        turn = self._find_running_turn(picture)
        if self._running_stand_in() and turn and turn.id and turn.id not in session.finished:
            session.rename_running(turn.id)
        if session.running and (turn is None or turn is not picture.running):
            outcome = turn.outcome if turn else None
            session.finish(session.running, outcome or "cancelled", now)

    def _find_running_turn(self, picture: Picture) -> ObservedTurn | None:
        newest_first = filter(None, chain([picture.running], reversed(picture.ended)))
        if stand_in := self._running_stand_in():
            begun = (
                turn
                for turn in newest_first
                if turn.started_at is not None and turn.started_at <= stand_in.at
            )
            return next(begun, None)
        return next((turn for turn in newest_first if turn.id == self.session.running), None)

    def _note_ended_turns(self, picture: Picture, latest: Signal, now: int) -> None:
        """Turns that were never shown as running."""
        for turn in picture.ended:
            if turn.id in self.session.finished or turn.id is None or turn.outcome is None:
                continue
            if _has_just_ended_unseen(turn, picture, latest):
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


def _has_just_ended_unseen(turn: ObservedTurn, picture: Picture, latest: Signal) -> bool:
    """Its start was missed, but its end is still news to subscribers."""
    is_this_signals = latest.kind == "end" and latest.turn_id == turn.id
    is_the_newest = picture.phase is Phase.IDLE and turn is picture.ended[-1]
    return turn.started_at is None and is_this_signals and is_the_newest
