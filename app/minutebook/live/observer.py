"""Follow sessions that no host reports, from signals that may be missing, repeated, late or anonymous.

Signals are ordered by their own times and not by arrival, and all terminals go through the entry's latch.
"""

import uuid
from dataclasses import dataclass, field

from minutebook.clock import MINUTE
from minutebook.live.bridge import MAX_SESSIONS, Bridge
from minutebook.live.entry import REMEMBERED, Entry, Origin
from minutebook.protocol import Outcome
from minutebook.signals import Signal

REMEMBER_FOR = 10 * MINUTE
_REVIVING = ("open", "start", "busy", "permission", "question")


@dataclass
class _Track:
    """When each thing last happened, by the agent's clock."""

    latest_at: int = 0
    opened_at: int = 0
    started_at: int = 0
    ended_at: int = 0
    waits_at: int = 0
    closed_at: int = 0
    closed_cleanly: bool = False
    # The id that we made up for the latest turn, until a source gives the real one.
    stand_in: str | None = None
    # The subagent that waits, and the tools that wait. Others may run beside them.
    waiter: str | None = None
    waiting_tools: frozenset[str] = frozenset()
    finished: dict[str, Outcome] = field(default_factory=dict)


class Observer:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._tracks: dict[str, _Track] = {}
        # When each tracked session that isn't live went, oldest first.
        self._gone: dict[str, int] = {}
        bridge.listeners.append(self._note_retirement)

    def full_id(self, start: str) -> str:
        return next((each for each in self._tracks if each != start and each.startswith(start)), start)

    def clean_end(self, session_id: str) -> int | None:
        """When the session was closed properly, if that was lately."""
        track = self._tracks.get(session_id)
        return track.closed_at if track and track.closed_cleanly else None

    def observe(self, signal: Signal, machine: str, person: str) -> None:
        self._forget()
        track = self._tracks.setdefault(signal.session_id, _Track())
        entry = self._bridge.entries.get(signal.session_id)
        if entry is None:
            self._gone.setdefault(signal.session_id, self._bridge.clock())
            if not (signal.cwd and self._bridge.workspaces.trusts(signal.cwd) and _makes_live(signal, track)):
                _note_while_gone(signal, track)
                return
            entry = self._bridge.register(
                signal.session_id, signal.cwd, Origin(signal.agent, machine, person)
            )
            if signal.kind == "open" and not track.closed_at and signal.at >= track.ended_at:
                track.finished = {}  # what ended before the opening is history, perhaps under a new id
            entry.finished, track.closed_at, track.closed_cleanly = track.finished, 0, False
        self._gone.pop(entry.id, None)
        is_news, track.latest_at = signal.at >= track.latest_at, max(track.latest_at, signal.at)
        if signal.kind == "close":
            if signal.at >= max(track.opened_at, track.started_at):
                _note_while_gone(signal, track)
                self._bridge.close(entry.id, "session_end" if track.closed_cleanly else "agent_gone")
            return
        if signal.kind == "open":
            track.opened_at = max(track.opened_at, signal.at)
        elif signal.kind in ("end", "idle"):
            _end(entry, track, signal, self._bridge.clock())
        elif signal.subagent or _is_current(entry, track, signal, self._bridge.clock()):
            _follow_wait(entry, track, signal)
        elif not is_news:
            return
        self._bridge.touch(entry)

    def _note_retirement(self, entry: Entry) -> None:
        if entry.id not in self._bridge.entries and (track := self._tracks.get(entry.id)):
            track.finished, track.closed_at = entry.finished, max(track.closed_at, track.latest_at)
            self._gone[entry.id] = self._bridge.clock()

    def _forget(self) -> None:
        while self._gone:
            session_id, went_at = next(iter(self._gone.items()))
            if self._bridge.clock() < went_at + REMEMBER_FOR and len(self._gone) < MAX_SESSIONS:
                return
            del self._gone[session_id], self._tracks[session_id]


def _makes_live(signal: Signal, track: _Track) -> bool:
    if signal.kind == "close" or (signal.kind != "open" and signal.turn_id in track.finished):
        return False
    return not track.closed_at or (signal.kind in _REVIVING and signal.at >= track.closed_at)


def _note_while_gone(signal: Signal, track: _Track) -> None:
    if signal.kind == "close":
        track.closed_at = max(track.closed_at, signal.at)
        track.closed_cleanly |= signal.outcome == "completed"
    elif signal.kind == "end":
        track.ended_at = max(track.ended_at, signal.at)
        if signal.turn_id and len(track.finished) < REMEMBERED:
            track.finished.setdefault(signal.turn_id, signal.outcome)


def _is_current(entry: Entry, track: _Track, signal: Signal, now: int) -> bool:
    """Whether the signal belongs to the running turn, after starting that turn if it is a new one."""
    turn_id = signal.turn_id
    if turn_id in entry.finished:
        return False
    if entry.running and turn_id == entry.running:
        return True
    if signal.at < track.ended_at:
        return False
    if entry.running:
        if turn_id and entry.running == track.stand_in:
            entry.rename_running(turn_id)
            return True
        if not turn_id and (signal.kind != "start" or signal.at <= track.started_at):
            return signal.at >= track.started_at
        if signal.at < track.started_at:
            return False
    elif signal.kind == "tool" and not turn_id and track.ended_at:
        return False  # an interrupted tool reports after the end of its turn
    track.started_at, track.stand_in = signal.at, None if turn_id else f"turn-{uuid.uuid4()}"
    entry.report(turn_id or track.stand_in or "", "running", now)
    entry.wait_for_user(False, False)
    return True


def _follow_wait(entry: Entry, track: _Track, signal: Signal) -> None:
    if signal.at < max(track.waits_at, track.ended_at):
        return
    if signal.kind in ("permission", "question"):
        # A status file may call a question a permission prompt.
        question = signal.kind == "question" or entry.question
        if signal.subagent or not (entry.permission or entry.question):
            track.waiter, track.waiting_tools = signal.subagent, frozenset()
        if signal.tool and len(track.waiting_tools) < REMEMBERED:
            track.waiting_tools |= {signal.tool}
        entry.wait_for_user(not question, question)
    elif signal.kind == "busy" or (signal.kind == "tool" and _was_waiting(track, signal)):
        entry.wait_for_user(False, False)
    else:
        return
    track.waits_at = signal.at


def _was_waiting(track: _Track, signal: Signal) -> bool:
    another = signal.tool and track.waiting_tools and signal.tool not in track.waiting_tools
    return signal.subagent == track.waiter and not another


def _end(entry: Entry, track: _Track, signal: Signal, now: int) -> None:
    turn_id, in_time = signal.turn_id, signal.at >= track.started_at
    if turn_id in entry.finished:
        return
    if turn_id and in_time and entry.running and entry.running == track.stand_in:
        entry.rename_running(turn_id)
    if entry.running and (turn_id == entry.running if turn_id else in_time):
        entry.finish(entry.running, signal.outcome, now)
    elif entry.running or not in_time or signal.at < track.opened_at:
        if turn_id and signal.at >= track.opened_at:
            entry.remember(turn_id, signal.outcome)
        return
    elif not turn_id:
        if signal.at >= track.waits_at:
            entry.wait_for_user(False, False)  # a background subagent's
    elif signal.kind == "end" and track.stand_in not in entry.finished and signal.at >= track.ended_at:
        entry.finish(turn_id, signal.outcome, now)
    else:
        # The turn has been ended already, under a stand-in id.
        entry.remember(turn_id, signal.outcome)
    track.ended_at = max(track.ended_at, signal.at)
