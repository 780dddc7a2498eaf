"""What the signals so far say of one session. `observer.py` has the rules by which it changes."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from minutebook.live.session import REMEMBERED
from minutebook.live.stint import Stint, stint_of_turn
from minutebook.messages.signals import Signal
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
    stint: Stint | None = None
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
            self.stint = None
        if self.phase is Phase.CLOSED or not self.was_opened:
            self.opened_at = signal.since or signal.at
        self.was_opened = True

    def begin_turn(self, signal: Signal) -> None:
        self._finish(signal, "completed" if self.is_in_background else "cancelled")
        self.running = ObservedTurn(signal.turn_id, signal.at)
        self.stint = stint_of_turn(self.stint, signal.since or signal.at)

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
            self.stint = stint_of_turn(self.stint, signal.at)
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
        if self.stint is None or not self.stint.ended_near(signal.at):
            self.stint = Stint(signal.at, signal.at, signal.outcome)
        elif signal.outcome != "completed":
            # A status file tells that a turn is over, but not how it went.
            self.stint = self.stint._replace(outcome=signal.outcome)

    def _finish(self, signal: Signal, outcome: Outcome) -> None:
        if self.running:
            self._remember(self.running._replace(outcome=outcome))
            self.stint = self.stint and self.stint.ended(signal.at, outcome)
        self.running = None
        self.is_in_background = False
        self.wait = Wait.NONE

    def _remember(self, turn: ObservedTurn) -> None:
        self.ended = (*self.ended, turn)[-REMEMBERED:]
