"""Bring a session in the bridge into line with the observer's picture of it."""

import uuid

from minutebook.live.picture import ObservedTurn, Phase, Picture, Wait
from minutebook.live.session import BridgeSession
from minutebook.messages.signals import Signal


class Showing:
    def __init__(self, session: BridgeSession) -> None:
        self.session = session
        # Set while the running turn goes by an id that we made up, to a time within that turn.
        self._nameless_at: int | None = None
        self._left_as = self._state()

    def is_intact(self) -> bool:
        """Whether the session is as the last update left it."""
        return self._state() == self._left_as

    def update(self, picture: Picture, latest: Signal, now: int) -> None:
        if self.session.running:
            self._follow_running_turn(picture, now)
        self._note_ended_turns(picture, latest, now)
        if picture.running and not self.session.running:
            self._start(picture.running, now)
        self.session.wait_for_user(picture.wait is Wait.PERMISSION, picture.wait is Wait.QUESTION)
        self._left_as = self._state()

    def _follow_running_turn(self, picture: Picture, now: int) -> None:
        """Give the turn that is shown its real id once that is known, and end it once it has ended."""
        session = self.session
        turn = self._find_running_turn(picture)
        if self._nameless_at is not None and turn and turn.id and turn.id not in session.finished:
            session.rename_running(turn.id)
            self._nameless_at = None
        if session.running and (turn is None or turn is not picture.running):
            outcome = turn.outcome if turn else None
            session.finish(session.running, outcome or "cancelled", now)

    def _find_running_turn(self, picture: Picture) -> ObservedTurn | None:
        newest_first = [turn for turn in (picture.running, *reversed(picture.ended)) if turn]
        for turn in newest_first:
            if self._nameless_at is None:
                if turn.id == self.session.running:
                    return turn
            elif turn.started_at is not None and turn.started_at <= self._nameless_at:
                return turn
        return None

    def _note_ended_turns(self, picture: Picture, latest: Signal, now: int) -> None:
        """Turns that were never shown as running. Only one that has ended just now is news."""
        for turn in picture.ended:
            if turn.id is None or turn.outcome is None or turn.id in self.session.finished:
                continue
            is_only_an_end = turn.started_at is None and turn.id == latest.turn_id and latest.kind == "end"
            if is_only_an_end and turn is picture.ended[-1] and picture.phase is Phase.IDLE:
                self.session.finish(turn.id, turn.outcome, now)
            else:
                self.session.remember(turn.id, turn.outcome)

    def _start(self, turn: ObservedTurn, now: int) -> None:
        # A prompt ends only once, so a turn whose id is used up runs under another.
        if turn.id is None or turn.id in self.session.finished:
            self._nameless_at = turn.started_at
            self.session.report(f"turn-{uuid.uuid4()}", "running", now)
        else:
            self._nameless_at = None
            self.session.report(turn.id, "running", now)

    def _state(self) -> tuple[str | None, int]:
        return self.session.running, self.session.turns_and_waits


def picture_of(session: BridgeSession) -> Picture:
    """What the bridge knows. The turns' own times aren't known, so they count as begun long ago."""
    picture = Picture(ended=tuple(ObservedTurn(key, 0, outcome) for key, outcome in session.finished.items()))
    if session.running:
        picture.phase = Phase.RUNNING
        picture.running = ObservedTurn(session.running, 0)
    if session.question:
        picture.wait = Wait.QUESTION
    elif session.permission:
        picture.wait = Wait.PERMISSION
    return picture
