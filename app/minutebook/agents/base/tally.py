"""The minutes and turn ends that a reader finds in one thread."""

from collections import deque
from typing import NamedTuple

from minutebook.agents.base.state import Thread
from minutebook.common.clock import MINUTE
from minutebook.messages.delivery import Tick
from minutebook.protocol import Outcome

_MAX_TURN_ENDS = 16


class Circumstances(NamedTuple):
    """Where a thread stood when it first worked in a minute."""

    cwd: str | None
    branch: str | None
    unattended: bool


class TurnEnd(NamedTuple):
    at: int
    outcome: Outcome
    turn_id: str | None
    started_at: int | None


class Findings(NamedTuple):
    """A finished tally, in a form that a worker process can hand back."""

    thread: Thread
    work: dict[Circumstances, list[Tick]]
    turn_ends: list[TurnEnd]


class Tally:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.turn_ends = deque[TurnEnd](maxlen=_MAX_TURN_ENDS)
        # By minute: the first instant, the last instant and the number of records.
        self._ticks: dict[int, list[int]] = {}
        self._circumstances: dict[int, Circumstances] = {}

    def work(self, instant: int) -> None:
        """Count a work record, in the thread's present folder and branch."""
        minute = instant // MINUTE
        tick = self._ticks.get(minute)
        if tick is None:
            self._begin_minute(minute, instant)
            return
        tick[2] += 1
        if instant > tick[1]:
            tick[1] = instant
        elif instant < tick[0]:
            tick[0] = instant

    def _begin_minute(self, minute: int, instant: int) -> None:
        thread = self.thread
        self._ticks[minute] = [instant, instant, 1]
        unattended = thread.unattended_since is not None
        self._circumstances[minute] = Circumstances(thread.cwd, thread.branch, unattended)
        if thread.first_work_at is None:
            thread.first_work_at = instant

    def end_turn(self, instant: int, outcome: Outcome) -> None:
        thread = self.thread
        started_at = thread.turn_span[0] if thread.turn_span else None
        self.turn_ends.append(TurnEnd(instant, outcome, thread.turn_id, started_at))
        thread.turn_span = None

    def findings(self) -> Findings:
        work: dict[Circumstances, list[Tick]] = {}
        for minute, (first, last, records) in self._ticks.items():
            work.setdefault(self._circumstances[minute], []).append((first, last, records))
        return Findings(self.thread, work, list(self.turn_ends))
