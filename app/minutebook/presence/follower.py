"""Tell a server what the notes and the processes say: each change at once, and everything now and then."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from minutebook.agents.base.state import Thread
from minutebook.common import processes
from minutebook.common.clock import MINUTE, SECOND, Clock
from minutebook.common.values import storable_or_none
from minutebook.config.settings import Settings
from minutebook.live.session import WAITING_EXPIRY
from minutebook.messages.delivery import Delivery, Sink
from minutebook.messages.signals import KnownSession, Signal
from minutebook.presence.approval import Approval
from minutebook.presence.reading import Note, NoteFolder

LOOK_SECONDS = 1
# A restarted server learns the state again, and a quiet session doesn't expire while its process lives.
REPEAT_AFTER = 10 * SECOND
# Longer than a killed turn's transcript can make a session live.
_KEEP_WHEN_OVER = 15 * MINUTE


class Transcripts(Protocol):
    """In some agents no hook tells of a refusal or an approval, but the transcript does."""

    has_run: bool

    def thread_of(self, session_id: str) -> Thread | None: ...


class Follower:
    def __init__(self, sink: Sink, settings: Settings, clock: Clock, transcripts: Transcripts | None) -> None:
        self._sink = sink
        self._settings = settings
        self._clock = clock
        self._transcripts = transcripts
        self._folder = NoteFolder()
        self._approvals: dict[Path, Approval] = {}
        self._told: dict[Path, KnownSession] = {}
        self._started_at = clock()
        self._repeated_at = 0

    async def step(self) -> None:
        now = self._clock()
        repeats = abs(now - self._repeated_at) >= REPEAT_AFTER
        told = {} if repeats else self._told
        # If a delivery fails, the next step tells everything.
        self._told = {}
        current = {}
        deliveries: dict[tuple[str, str], Delivery] = {}
        for note, known in self._look(now, repeats):
            current[note.path] = known
            if known != told.get(note.path):
                event = note.events[-1]
                sender = event.machine or self._settings.machine, event.person or self._settings.person
                # The receiver changes the signals that it takes in.
                copy = KnownSession([replace(signal) for signal in known.signals], known.is_alive)
                deliveries.setdefault(sender, Delivery(*sender)).known_sessions.append(copy)
        for delivery in deliveries.values():
            await self._sink.deliver(delivery)
        self._told = current
        if repeats:
            self._repeated_at = now

    def _look(self, now: int, is_thorough: bool) -> Iterator[tuple[Note, KnownSession]]:
        notes = sorted(self._folder.read(), key=lambda note: note.latest.at)
        by_session: dict[str, list[Note]] = defaultdict(list)
        for note in notes:
            by_session[note.latest.session_id].append(note)
            if note.is_visible and not note.is_over and not _has_its_process(note, is_thorough):
                note.note_death(now)
        self._watch_approvals(notes)
        # A process that has moved on to another session no longer vouches for the earlier one.
        in_use = {note.process.pid: note for note in notes if note.process and not note.is_over}
        for note in notes:
            is_alive = (
                note.process is not None and in_use.get(note.process.pid) is note and not note.is_daemon
            )
            signals = [*note.signals, *self._what_followed(note, by_session[note.latest.session_id])]
            if not is_alive and now > self._kept_until(note, signals[-1]):
                with suppress(OSError):
                    note.path.unlink()
            elif not self._awaits_transcripts(note):
                yield note, KnownSession(signals, is_alive)

    def _watch_approvals(self, notes: list[Note]) -> None:
        before, self._approvals = self._approvals, {}
        for note in notes:
            if Approval.can_watch(note) and not self._later_end(note):
                known = before.get(note.path)
                approval = known if known and known.request == note.latest else Approval(note)
                approval.look()
                self._approvals[note.path] = approval

    def _what_followed(self, note: Note, same_session: list[Note]) -> Iterator[Signal]:
        """What has happened since the note's last event."""
        if approval := self._approvals.get(note.path):
            yield approval.signal()
        if end := self._later_end(note):
            yield end
        elif life := self._later_life(note):
            yield life
        if note.gone_at is not None:
            yield _death(note, note.gone_at, [each for each in same_session if each is not note])

    def _later_end(self, note: Note) -> Signal | None:
        latest = note.latest
        end = self._thread(note).last_end
        if end is None or not latest.at < end.at <= self._clock() + MINUTE:
            return None
        turn_id = storable_or_none(end.turn_id)
        return Signal(latest.session_id, latest.agent, "end", end.at, turn_id, outcome=end.outcome)

    def _later_life(self, note: Note) -> Signal | None:
        latest = note.latest
        thread = self._thread(note)
        if note.is_over or thread.turn_id or thread.turn_span is None:
            return None
        _, alive_at = thread.turn_span
        is_later = latest.at < alive_at <= self._clock() + MINUTE
        return Signal(latest.session_id, latest.agent, "busy", alive_at) if is_later else None

    def _thread(self, note: Note) -> Thread:
        return (self._transcripts and self._transcripts.thread_of(note.latest.session_id)) or Thread()

    def _awaits_transcripts(self, note: Note) -> bool:
        """A wait from before our start may have been refused since."""
        is_unread = self._transcripts is not None and not self._transcripts.has_run
        return is_unread and not note.is_over and note.latest.at < self._started_at

    def _kept_until(self, note: Note, last: Signal) -> int:
        """For a note that no process vouches for. It goes when the server would let its session expire."""
        if note.is_over:
            return (note.gone_at or note.latest.at) + _KEEP_WHEN_OVER
        silence = self._settings.stale_minutes * MINUTE
        if last.kind in ("permission", "question"):
            silence = max(silence, WAITING_EXPIRY)
        return last.at + silence


def _has_its_process(note: Note, is_thorough: bool) -> bool:
    if note.process is None or not processes.is_alive(note.process):
        return False
    return not is_thorough or note.process.is_running()


def _death(note: Note, gone_at: int, others: list[Note]) -> Signal:
    """The session ends with its process, unless another process has it open or has resumed it."""
    latest = note.latest
    goes_on = [each for each in others if not each.is_over or each.latest.at > latest.at]
    if not goes_on:
        return Signal(latest.session_id, latest.agent, "close", gone_at, outcome="cancelled")
    # Only the dead process's turn ends, and that before anything which another has said since.
    later = [signal.at - 1 for each in goes_on for signal in each.signals if signal.at > latest.at]
    at = max(min([gone_at, *later]), latest.at)
    return Signal(latest.session_id, latest.agent, "end", at, outcome="cancelled")
