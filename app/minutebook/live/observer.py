"""Follow sessions that no host reports, from signals that may be missing, repeated, late or nameless.

How it works
------------

Hooks, transcripts and status files all become signals, each with the time at which it happened. They arrive
in any order. So a session keeps its latest signals sorted by that time, and when one comes in late, they are
all played again. The result is an `ObservedState`: whether the session runs or waits, whatever the
order of arrival.

Playing one signal takes three steps:

1. `_cue` says what the signal means here. A `start` can be a new prompt, more of the running turn, or an
   echo of a turn that has ended.
2. `TURNS` moves the session among idle, running and closed. A pair that isn't listed changes nothing.
3. `WAITS` moves it among not waiting, waiting for permission and waiting for an answer. This is a machine
   of its own, because a background subagent can wait while its session is idle.

`observed_state.py` then brings the bridge into line with that state. That is the one step that can't be taken
back, since subscribers hear of each turn's end once.

A host or the expiry may change the bridge's session too. The observer then starts afresh from that state.

The agent's machine repeats each session's latest signals. `recall` plays those that are new, and shows only
the outcome. So a restarted server learns who waits, and tells of no turn's end a second time.

Archiving closes a session in the bridge, but its agent goes on. So its old track is kept and hears every
later signal, and is shown again if the session comes back from the archive.
"""

from bisect import insort
from collections.abc import Callable
from copy import copy
from enum import Enum, auto

from msgspec.structs import replace

from minutebook.common.clock import MINUTE
from minutebook.live.bridge import MAX_SESSIONS, Bridge
from minutebook.live.observed_state import ObservedState, Phase, Projection, Wait
from minutebook.live.session import BridgeSession, Origin
from minutebook.messages import KnownSession, Signal

# How long a session is remembered after it has gone, so that a late signal doesn't bring it back.
REMEMBER_FOR = 10 * MINUTE
# How many signals are kept in order. One that is older than all of them is too late to change anything.
_REORDERED = 64


class Cue(Enum):
    OPEN = auto()
    PROMPT = auto()  # a turn other than the running one
    WORK = auto()  # a turn goes on, or waits
    TOOL = auto()  # a tool ran, which is too little to reopen a closed session
    END = auto()
    OTHER_END = auto()  # the end of a turn other than the running one
    HANDOVER = auto()  # a turn ends, and leaves a subagent at work
    SUBAGENT_TOOL = auto()
    SUBAGENT_ASKS = auto()
    CLOSE = auto()
    ECHO = auto()  # it belongs to a turn that has ended


_Step = Callable[[ObservedState, Signal], None]

TURNS: dict[Phase, dict[Cue, tuple[_Step, Phase]]] = {
    Phase.IDLE: {
        Cue.OPEN: (ObservedState.open, Phase.IDLE),
        Cue.PROMPT: (ObservedState.begin_turn, Phase.RUNNING),
        Cue.WORK: (ObservedState.begin_turn, Phase.RUNNING),
        Cue.TOOL: (ObservedState.begin_turn, Phase.RUNNING),
        Cue.END: (ObservedState.remember_end, Phase.IDLE),
        Cue.HANDOVER: (ObservedState.hand_over, Phase.RUNNING),
        Cue.SUBAGENT_TOOL: (ObservedState.stay, Phase.IDLE),
        Cue.SUBAGENT_ASKS: (ObservedState.stay, Phase.IDLE),
        Cue.CLOSE: (ObservedState.close, Phase.CLOSED),
    },
    Phase.RUNNING: {
        Cue.PROMPT: (ObservedState.begin_turn, Phase.RUNNING),
        Cue.WORK: (ObservedState.continue_turn, Phase.RUNNING),
        Cue.TOOL: (ObservedState.continue_turn, Phase.RUNNING),
        Cue.END: (ObservedState.end_turn, Phase.IDLE),
        Cue.OTHER_END: (ObservedState.remember_end, Phase.RUNNING),
        Cue.HANDOVER: (ObservedState.hand_over, Phase.RUNNING),
        Cue.SUBAGENT_TOOL: (ObservedState.stay, Phase.RUNNING),
        Cue.SUBAGENT_ASKS: (ObservedState.stay, Phase.RUNNING),
        Cue.CLOSE: (ObservedState.close, Phase.CLOSED),
    },
    Phase.CLOSED: {
        Cue.OPEN: (ObservedState.open, Phase.IDLE),
        Cue.PROMPT: (ObservedState.begin_turn, Phase.RUNNING),
        Cue.WORK: (ObservedState.begin_turn, Phase.RUNNING),
        Cue.END: (ObservedState.remember_end, Phase.CLOSED),
        Cue.SUBAGENT_ASKS: (ObservedState.stay, Phase.IDLE),
        Cue.CLOSE: (ObservedState.close, Phase.CLOSED),
    },
}

# The start or the end of a turn also ends a wait.
WAITS: dict[Wait, dict[str, Wait]] = {
    Wait.NONE: {"permission": Wait.PERMISSION, "question": Wait.QUESTION},
    Wait.PERMISSION: {"permission": Wait.PERMISSION, "question": Wait.QUESTION, "resumed": Wait.NONE},
    # A status file may call a question a permission prompt.
    Wait.QUESTION: {"permission": Wait.QUESTION, "question": Wait.QUESTION, "resumed": Wait.NONE},
}


def _play(observed: ObservedState, signal: Signal) -> None:
    transition = TURNS[observed.phase].get(_cue(observed, signal))
    if transition is None:
        return
    step, next_phase = transition
    step(observed, signal)
    observed.phase = next_phase

    event = "resumed" if _resumes(observed, signal) else signal.kind
    if next_wait := WAITS[observed.wait].get(event):
        if next_wait is not Wait.NONE:
            observed.add_waiter(signal)
        observed.wait = next_wait


def _cue(observed: ObservedState, signal: Signal) -> Cue:
    if signal.kind == "open":
        return Cue.OPEN
    if signal.kind == "close":
        return Cue.CLOSE
    if signal.leaves_work and not observed.runs_another_turn(signal.turn_id):
        return Cue.HANDOVER
    # The hook for a prompt that stands empty says nothing of the work behind it.
    is_only_the_prompt_idle = (
        observed.is_in_background and signal.kind == "idle" and signal.outcome == "cancelled"
    )
    if observed.has_ended(signal.turn_id) or is_only_the_prompt_idle:
        return Cue.ECHO
    if signal.kind in ("end", "idle"):
        return Cue.OTHER_END if observed.runs_another_turn(signal.turn_id) else Cue.END
    if signal.subagent:
        return Cue.SUBAGENT_ASKS if signal.kind in ("permission", "question") else Cue.SUBAGENT_TOOL
    if _is_new_prompt(observed, signal):
        return Cue.PROMPT
    if signal.kind != "tool":
        return Cue.WORK
    # An interrupted tool reports after the end of its turn.
    is_after_its_turn = observed.ended and not observed.running and not signal.turn_id
    return Cue.ECHO if is_after_its_turn else Cue.TOOL


def _is_new_prompt(observed: ObservedState, signal: Signal) -> bool:
    if signal.turn_id:
        return observed.runs_another_turn(signal.turn_id)
    # Without ids, two sources report the same start at the same time.
    is_same_start = observed.running is not None and observed.running.started_at == signal.at
    return signal.kind == "start" and not is_same_start


def _resumes(observed: ObservedState, signal: Signal) -> bool:
    if signal.kind == "tool":
        return observed.is_waiter(signal)
    # A nameless end speaks for the whole session, background subagents included.
    ends_all = signal.kind in ("end", "idle") and not signal.turn_id and not signal.leaves_work
    return signal.kind == "busy" or ends_all


class _Track:
    """One session's latest signals, and the observed state from before the first of them."""

    def __init__(self, start: ObservedState, since: int = 0) -> None:
        self._start = start
        self._since = since
        self._signals: list[Signal] = []
        self.observed = copy(start)
        self.projection: Projection | None = None
        self.has_expired = False
        # While it is archived: the track that it would have otherwise, and the session as it was.
        self.unarchived: tuple[_Track, BridgeSession] | None = None

    @property
    def latest(self) -> Signal | None:
        return self._signals[-1] if self._signals else None

    @property
    def latest_at(self) -> int:
        return self._signals[-1].at if self._signals else self._since

    def is_new(self, signal: Signal) -> bool:
        return signal.at > self._since and signal not in self._signals

    def add(self, signal: Signal) -> None:
        if self.unarchived:
            self.unarchived[0].add(signal)
        if signal.at < self._since:
            running = self.observed.running
            if not (signal.kind == "end" and running and running.id and running.id == signal.turn_id):
                return
            # An end that names the running turn is never too late.
            signal = replace(signal, at=self.latest_at)
        if signal.at <= self.latest_at and signal in self._signals:
            return
        insort(self._signals, signal, key=lambda known: known.at)
        if self._signals[-1] is signal:
            _play(self.observed, signal)
        else:
            self.observed = copy(self._start)
            for known in self._signals:
                _play(self.observed, known)
        if len(self._signals) > _REORDERED:
            oldest = self._signals.pop(0)
            _play(self._start, oldest)
            self._since = oldest.at


class Observer:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._tracks: dict[str, _Track] = {}
        # When each tracked session that isn't live went, oldest first.
        self._gone: dict[str, int] = {}
        bridge.listeners.append(self._on_retirement)
        bridge.unarchive_listeners.append(self._on_unarchiving)

    def full_id(self, short_id: str) -> str:
        longer = (
            known_id for known_id in self._tracks if known_id != short_id and known_id.startswith(short_id)
        )
        return next(longer, short_id)

    def clean_end(self, session_id: str) -> int | None:
        """When the session was closed properly, if that was lately."""
        track = self._tracks.get(session_id)
        if track and track.observed.phase is Phase.CLOSED and track.observed.closed_cleanly:
            return track.observed.closed_at
        return None

    def observe(self, signal: Signal, machine: str, person: str) -> None:
        self._forget_old_sessions()
        track = self._track(signal.session_id)
        if track.projection is None:
            self._gone.setdefault(signal.session_id, self._bridge.clock())
            if not signal.cwd and signal.kind not in ("end", "close"):
                return
        is_echo = signal.kind != "open" and track.observed.has_ended(signal.turn_id)
        track.add(signal)
        self._show(track, signal, None if is_echo else signal.cwd, Origin(signal.agent, machine, person))

    def recall(self, known: KnownSession, machine: str, person: str) -> None:
        self._forget_old_sessions()
        latest = known.signals[-1]
        session_id = latest.session_id
        if known.is_alive and session_id in self._tracks and self._tracks[session_id].has_expired:
            # Its machine was asleep, or out of reach.
            self._tracks[session_id] = _Track(ObservedState())
        track = self._track(session_id)
        if track.projection is None:
            # One that the user has closed must stay remembered, or the next repeat would bring it back.
            self._gone.pop(session_id, None)
            self._gone[session_id] = self._bridge.clock()
        news = [signal for signal in known.signals if track.is_new(signal)]
        for signal in news:
            track.add(signal)
        if news:
            cwd = next((signal.cwd for signal in news if signal.cwd), None)
            self._show(track, latest, cwd, Origin(latest.agent, machine, person))
        elif known.is_alive:
            self._bridge.keep_alive(session_id)

    def _show(self, track: _Track, latest: Signal, cwd: str | None, origin: Origin) -> None:
        """Bring the bridge into line with the track. A session becomes live only with a `cwd`."""
        is_closed = track.observed.phase is Phase.CLOSED
        if track.projection is None:
            if is_closed or not cwd or not self._bridge.workspaces.trusts(cwd):
                return
            track.projection = Projection(self._bridge.register(latest.session_id, cwd, origin))
            track.has_expired = False
            track.unarchived = None
            del self._gone[latest.session_id]
        session = track.projection.session
        session.was_working_at_close = is_closed and session.running is not None
        track.projection.update(track.observed, latest, self._bridge.clock())
        if is_closed:
            track.projection = None
            self._bridge.close(session.id, "session_end" if track.observed.closed_cleanly else "agent_gone")
        else:
            self._bridge.touch(session)

    def _track(self, session_id: str) -> _Track:
        """The session's track. It starts afresh if someone else has changed the live session."""
        track = self._tracks.setdefault(session_id, _Track(ObservedState()))
        session = self._bridge.sessions.get(session_id)
        if session and not (track.projection and track.projection.is_intact()):
            projection = track.projection or Projection(session)
            track = self._tracks[session_id] = _Track(projection.start_afresh(), track.latest_at)
            track.projection = projection
            self._gone.pop(session_id, None)
        return track

    def _on_retirement(self, session: BridgeSession) -> None:
        track = self._tracks.get(session.id)
        if track is None or session.id in self._bridge.sessions:
            return
        self._gone[session.id] = self._bridge.clock()
        if track.projection:
            closed = track.projection.start_afresh()
            closed.phase = Phase.CLOSED
            # Archiving it, or its expiry, doesn't stop the agent. That turn may still ask for something.
            running = track.observed.running
            if running and session.finished.get(running.id or "") == "cancelled":
                closed.ended = tuple(turn for turn in closed.ended if turn.id != running.id)
            self._tracks[session.id] = _Track(closed, track.latest_at)
            self._tracks[session.id].has_expired = session.closed_for == "expired"
            if session.closed_for == "archived":
                self._tracks[session.id].unarchived = track, session

    def _on_unarchiving(self, session_id: str) -> None:
        archived = self._tracks.get(session_id)
        if archived is None or archived.unarchived is None or session_id in self._bridge.sessions:
            return
        track, session = archived.unarchived
        track.projection = None
        self._tracks[session_id] = track
        if track.latest:
            self._show(track, track.latest, session.workspace.cwd, session.origin)

    def _forget_old_sessions(self) -> None:
        while self._gone:
            session_id, went_at = next(iter(self._gone.items()))
            if self._bridge.clock() < went_at + REMEMBER_FOR and len(self._gone) < MAX_SESSIONS:
                return
            del self._gone[session_id]
            del self._tracks[session_id]
