"""What the signals so far say of one session. `observer.py` has the rules by which it changes."""

import uuid
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from minutebook.live.session import FAILED, REMEMBERED, BridgeSession, BusyPeriod, busy_period_of_turn
from minutebook.messages import Signal
from minutebook.protocol import Outcome


class Phase(Enum):
    IDLE = auto()
    RUNNING = auto()
    CLOSED = auto()


class Wait(Enum):
    NONE = auto()
    PERMISSION = auto()
    QUESTION = auto()


class ObservedTurn(NamedTuple):
    """A turn. `id` is None until a source names it, and `started_at` if only its end was seen."""

    id: str | None
    started_at: int | None
    outcome: Outcome | None = None


@dataclass
class ObservedState:
    phase: Phase = Phase.IDLE
    running: ObservedTurn | None = None
    # Oldest first.
    ended: tuple[ObservedTurn, ...] = ()
    wait: Wait = Wait.NONE
    # The subagent that waits, and the tools that wait. Others may run beside them.
    waiter: str | None = None
    waiting_tools: frozenset[str] = frozenset()
    waiting_since: int = 0
    misses_approval: bool = False
    busy_period: BusyPeriod | None = None
    # Whether the running turn stands for a subagent that works on after its parent's turn.
    is_in_background: bool = False
    opened_at: int | None = None
    was_opened: bool = False
    closed_at: int = 0
    closed_cleanly: bool = False

    def has_ended(self, turn_id: str | None) -> bool:
        return turn_id is not None and any(turn.id == turn_id for turn in self.ended)

    def runs_another_turn(self, turn_id: str | None) -> bool:
        """Whether a different turn is running. A turn without an id may be any."""
        running_id = self.running.id if self.running else None
        return None not in (turn_id, running_id) and turn_id != running_id

    def is_waiter(self, signal: Signal) -> bool:
        """Whether the tool that ran is one that waited, as far as can be told."""
        is_another_tool = signal.tool and self.waiting_tools and signal.tool not in self.waiting_tools
        return signal.subagent == self.waiter and not is_another_tool

    # The steps that the observer's tables name.

    def stay(self, _signal: Signal) -> None:
        pass

    def open(self, signal: Signal) -> None:
        if not self.was_opened:
            # A fork's copied history ends before the fork opens, under an id that its first turn will use.
            self.ended = tuple(turn for turn in self.ended if turn.started_at is not None)
        if self.phase is Phase.CLOSED:
            self.busy_period = None
        if self.phase is Phase.CLOSED or not self.was_opened:
            self.opened_at = signal.since or signal.at
        self.was_opened = True

    def begin_turn(self, signal: Signal) -> None:
        self._finish(signal, "completed" if self.is_in_background else "cancelled")
        self.running = ObservedTurn(signal.turn_id, signal.at)
        self.busy_period = busy_period_of_turn(self.busy_period, signal.since or signal.at)

    def continue_turn(self, signal: Signal) -> None:
        if self.running and self.running.id is None:
            self.running = self.running._replace(id=signal.turn_id)
        if signal.kind == "start":
            self.is_in_background = False

    def end_turn(self, signal: Signal) -> None:
        self.continue_turn(signal)
        self._finish(signal, signal.outcome)

    def hand_over(self, signal: Signal) -> None:
        """The turn ends, and a nameless one runs until the subagent's report has been dealt with."""
        wait = self.wait if self.waiter else Wait.NONE
        if not self.has_ended(signal.turn_id):
            (self.end_turn if self.running else self.remember_end)(signal)
        if self.running is None:
            # Just after, so that it isn't taken for the turn that has ended.
            self.running = ObservedTurn(None, signal.at + 1)
            self.busy_period = busy_period_of_turn(self.busy_period, signal.at)
        self.is_in_background = True
        self.wait = wait

    def remember_end(self, signal: Signal) -> None:
        """An end that finds no turn of its own running."""
        if signal.kind == "end" and self.phase is Phase.IDLE:
            self._end_stint(signal)
        last = self.ended[-1] if self.ended else None
        if signal.turn_id is None:
            if last is None:
                # All that this tells is that a turn is over, which makes a nameless tool after it an echo.
                self._remember(ObservedTurn(None, None, signal.outcome))
        elif last and last.id is None and last.started_at is not None and self.running is None:
            # Another source has ended this turn already, without its id.
            self.ended = (*self.ended[:-1], last._replace(id=signal.turn_id))
        else:
            self._remember(ObservedTurn(signal.turn_id, None, signal.outcome))

    def close(self, signal: Signal) -> None:
        self._finish(signal, "cancelled")
        was_clean = self.phase is Phase.CLOSED and self.closed_cleanly
        self.closed_cleanly = was_clean or signal.outcome == "completed"
        self.closed_at = signal.at

    def add_waiter(self, signal: Signal) -> None:
        if self.wait is Wait.NONE:
            self.waiting_since = signal.since or signal.at
            self.misses_approval = True
        # One source that will see the approval is enough.
        self.misses_approval &= signal.misses_approval
        if signal.subagent or self.wait is Wait.NONE:
            self.waiter = signal.subagent
            self.waiting_tools = frozenset()
        if signal.tool and len(self.waiting_tools) < REMEMBERED:
            self.waiting_tools |= {signal.tool}

    def _end_stint(self, signal: Signal) -> None:
        if self.busy_period is None or not self.busy_period.ended_near(signal.at):
            self.busy_period = BusyPeriod(signal.at, signal.at, signal.outcome)
        elif signal.outcome != "completed":
            # A status file tells that a turn is over, but not how it went.
            self.busy_period = self.busy_period._replace(outcome=signal.outcome)

    def _finish(self, signal: Signal, outcome: Outcome) -> None:
        if self.running:
            self._remember(self.running._replace(outcome=outcome))
            self.busy_period = self.busy_period and self.busy_period.ended(signal.at, outcome)
        self.running = None
        self.is_in_background = False
        self.wait = Wait.NONE

    def _remember(self, turn: ObservedTurn) -> None:
        self.ended = (*self.ended, turn)[-REMEMBERED:]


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
            busy_period=session.busy_period,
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
        session.busy_period = observed.busy_period
        session.waiting_since = observed.waiting_since
        session.misses_approval = observed.misses_approval
        # A turn may have failed without being seen to run.
        has_failed = observed.busy_period is not None and observed.busy_period.outcome == "error"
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
