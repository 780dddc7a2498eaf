"""One live session: its prompts, waits and watermark. The bridge and the observer decide when they change."""

import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from msgspec.structs import asdict

from minutebook.common.clock import HOUR, MINUTE, SECOND, format_instant
from minutebook.common.values import UNKNOWN
from minutebook.errors import Unavailable
from minutebook.live.workspaces import Workspace
from minutebook.protocol import (
    Event,
    LiveSession,
    Outcome,
    PromptResult,
    PromptState,
    SessionState,
    Status,
    TurnError,
)

REPLAYED = 128
MAX_SUBSCRIBERS = 64

# Called synchronously. One that raises is dropped, so it can't hold up the others.
Subscriber = Callable[[Event], object]


class EventLog:
    def __init__(self) -> None:
        self.epoch = str(uuid.uuid4())
        self.last_id = 0
        self._recent: deque[Event] = deque(maxlen=REPLAYED)
        self._subscribers: list[Subscriber] = []

    @property
    def subscriber_count(self) -> int:
        return len(self._subscribers)

    def subscribe(self, subscriber: Subscriber) -> None:
        if len(self._subscribers) >= MAX_SUBSCRIBERS:
            raise Unavailable(
                f"This session already has {MAX_SUBSCRIBERS} subscribers.", "too_many_subscribers"
            )
        self._subscribers.append(subscriber)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        if subscriber in self._subscribers:
            self._subscribers.remove(subscriber)

    def publish(self, kind: str, data: dict[str, Any], prompt_id: str | None = None) -> None:
        self.last_id += 1
        event = Event(id=self.last_id, v=1, type=kind, prompt_id=prompt_id, data=data)
        self._recent.append(event)
        for subscriber in tuple(self._subscribers):
            try:
                subscriber(event)
            except Exception:
                self.unsubscribe(subscriber)

    def replay(self, after: int, epoch: str | None = None) -> list[Event]:
        """The events that a returning subscriber missed, led by a notice if some can't be given."""
        earliest = self.last_id - len(self._recent) + 1
        reset = after > self.last_id or epoch not in (None, self.epoch)
        missed = [event for event in self._recent if reset or (event.id or 0) > after]
        notices = []
        if reset or after + 1 < earliest:
            reason = "epoch_reset" if reset else "ring_evicted"
            gap = {"reason": reason, "lastDeliveredId": after, "earliestAvailableId": earliest}
            notices.append(Event(v=1, type="state_resync_required", data=gap))
        done = {
            "lastReplayedEventId": self.last_id,
            "lastEventId": self.last_id,
            "replayedCount": len(missed),
        }
        return [*notices, *missed, Event(v=1, type="replay_complete", data=done)]


# A queued prompt, or a subagent's report, starts the next turn well within this.
BREAK = 3 * SECOND


class BusyPeriod(NamedTuple):
    began_at: int
    ended_at: int | None = None
    outcome: Outcome | None = None

    def ended(self, at: int, outcome: Outcome) -> "BusyPeriod":
        return BusyPeriod(self.began_at, max(at, self.began_at), outcome)

    def ended_near(self, at: int) -> bool:
        return self.ended_at is not None and abs(at - self.ended_at) < BREAK


def busy_period_of_turn(previous: BusyPeriod | None, started_at: int) -> BusyPeriod:
    """The busy period that a new turn belongs to."""
    if previous and previous.ended_near(started_at) and previous.outcome != "cancelled":
        return BusyPeriod(previous.began_at)
    return BusyPeriod(started_at)


MAX_QUEUED = 100
REMEMBERED = 256
WAITING_EXPIRY = 12 * HOUR
# How long a session counts as finished, before it is merely idle.
FINISHED_FOR = 30 * MINUTE

FAILED = TurnError("The turn failed.", "turn_failed")
_OVERDUE = TurnError("The prompt passed its deadline.", "prompt_deadline_exceeded")


@dataclass(frozen=True)
class Origin:
    """What is known of a session that isn't stored yet."""

    agent: str = UNKNOWN
    machine: str = UNKNOWN
    person: str = UNKNOWN
    source_type: str | None = None
    source_id: str | None = None
    parent_session_id: str | None = None


class Standing(NamedTuple):
    """Whose turn it is, and since when."""

    state: SessionState
    since: int
    may_be_running: bool = False


@dataclass(eq=False)
class BridgeSession:
    id: str
    workspace: Workspace
    origin: Origin
    created_at: int
    last_seen_at: int
    clients: set[str] = field(default_factory=set)
    # Each unfinished prompt's deadline, in the order of admission.
    unfinished: dict[str, int | None] = field(default_factory=dict)
    running: str | None = None
    finished: dict[str, Outcome] = field(default_factory=dict)
    permission: bool = False
    question: bool = False
    watermark: int | None = None
    updated_at: str | None = None
    turn_error: TurnError | None = None
    # Counts the ends of prompts and the changes of a wait, which are what a long poll wakes for.
    turns_and_waits: int = 0
    events: EventLog = field(default_factory=EventLog)
    # For a session that no host reports, the observer sets these by the agent's own times.
    opened_at: int | None = None
    busy_period: BusyPeriod | None = None
    waiting_since: int = 0
    misses_approval: bool = False
    closed_for: str | None = None
    was_working_at_close: bool = False

    def report(
        self, prompt_id: str, state: PromptState, now: int, deadline: int | None = None
    ) -> PromptResult:
        """Move a prompt forward. It never goes back, so a repeated or late report changes nothing."""
        published = False
        if state not in ("queued", "running"):
            published = self.finish(prompt_id, state, now)
        elif prompt_id not in self.finished:
            self._admit(prompt_id, state == "running", now, deadline)
        current: PromptState = "running" if prompt_id == self.running else "queued"
        return PromptResult(self.finished.get(prompt_id, current), published, self.updated_at)

    def _admit(self, prompt_id: str, runs: bool, now: int, deadline: int | None) -> None:
        starts = runs and self.running != prompt_id
        if starts:
            if self.running:
                self.finish(self.running, "cancelled", now)
            self.running = prompt_id
            self.busy_period = busy_period_of_turn(self.busy_period, now)
            self.turn_error = None
        elif prompt_id not in self.unfinished and self._queued() >= MAX_QUEUED:
            raise Unavailable(f"This session already has {MAX_QUEUED} queued prompts.", "prompt_queue_full")
        # A deadline stands once it is set, unless the prompt's start brings a new one.
        if self.unfinished.get(prompt_id) is None or (starts and deadline is not None):
            self.unfinished[prompt_id] = deadline

    def _queued(self) -> int:
        return len(self.unfinished.keys() - {self.running})

    def finish(self, prompt_id: str, outcome: Outcome, now: int, error: TurnError = FAILED) -> bool:
        """Publish a prompt's end, once. Whoever sees the event reads the new watermark."""
        if prompt_id in self.finished:
            return False
        self.remember(prompt_id, outcome)
        self.unfinished.pop(prompt_id, None)
        if prompt_id == self.running:
            self._raise_watermark(now)
            self.running = None
            self.busy_period = self.busy_period and self.busy_period.ended(now, outcome)
            self.permission = self.question = False
            self.turn_error = error if outcome == "error" else None
        self.turns_and_waits += 1
        data = {"sessionId": self.id, "promptId": prompt_id}
        if outcome == "error":
            self.events.publish(
                "turn_error", data | {"message": error.message, "code": error.code}, prompt_id
            )
        else:
            reason = "end_turn" if outcome == "completed" else "cancelled"
            self.events.publish("turn_complete", data | {"stopReason": reason}, prompt_id)
        return True

    def _raise_watermark(self, now: int) -> None:
        # The clock may stand still or run back; the watermark only rises.
        previous = self.created_at if self.watermark is None else self.watermark
        self.watermark = max(now, previous + 1)
        self.updated_at = format_instant(self.watermark)

    def rename_running(self, prompt_id: str) -> None:
        self.unfinished[prompt_id] = self.unfinished.pop(self.running or "")
        self.running = prompt_id

    def remember(self, prompt_id: str, outcome: Outcome) -> None:
        self.finished[prompt_id] = outcome
        if len(self.finished) > REMEMBERED:
            del self.finished[next(iter(self.finished))]

    def wait_for_user(self, permission: bool | None, question: bool | None, now: int) -> None:
        """Set what the session waits for. None leaves a flag as it is."""
        if not self.is_waiting:
            self.waiting_since = now
            self.misses_approval = False
        before = self.permission, self.question
        if permission is not None:
            self.permission = permission
        if question is not None:
            self.question = question
        if before != (self.permission, self.question):
            self.turns_and_waits += 1

    def fail_overdue(self, now: int) -> None:
        for prompt_id, deadline in tuple(self.unfinished.items()):
            if deadline is not None and deadline <= now:
                self.finish(prompt_id, "error", now, _OVERDUE)

    def close(self, reason: str, now: int) -> None:
        self.closed_for = reason
        running_first = sorted(self.unfinished, key=lambda prompt_id: prompt_id != self.running)
        for prompt_id in running_first:
            self.finish(prompt_id, "cancelled", now)
        closed_by = "client" if reason == "client_close" else "server"
        self.events.publish("session_closed", {"sessionId": self.id, "reason": reason, "closedBy": closed_by})

    def copy(self) -> "BridgeSession":
        """The same state, with no subscribers and no past events."""
        return replace(
            self,
            clients=set(self.clients),
            unfinished=dict(self.unfinished),
            finished=dict(self.finished),
            events=EventLog(),
        )

    @property
    def is_waiting(self) -> bool:
        return self.permission or self.question

    def standing(self, now: int) -> Standing:
        if self.is_waiting:
            return Standing("waiting", self.waiting_since, self.permission and self.misses_approval)
        busy_period = self.busy_period
        if busy_period is None:
            return Standing("running" if self.running else "idle", self.opened_at or self.created_at)
        if self.running or busy_period.ended_at is None:
            return Standing("running", busy_period.began_at)
        # Whoever cancelled a turn knows that it is over.
        is_news = busy_period.outcome != "cancelled" and now < busy_period.ended_at + FINISHED_FOR
        return Standing("finished" if is_news else "idle", busy_period.ended_at)

    def expires_at(self, silence: int) -> int:
        if self.is_waiting:
            silence = max(silence, WAITING_EXPIRY)
        return self.last_seen_at + silence

    def due_at(self, silence: int) -> int:
        """When it next expires, or a prompt passes its deadline."""
        deadlines = [deadline for deadline in self.unfinished.values() if deadline is not None]
        return min([self.expires_at(silence), *deadlines])

    def row(self) -> LiveSession:
        return LiveSession(
            self.id,
            len(self.clients),
            self.running is not None,
            self.permission,
            self.question,
            self.updated_at,
            self.turn_error is not None,
            self.origin.person,
        )

    def status(self) -> Status:
        return Status(
            **asdict(self.row()),
            workspace_cwd=self.workspace.cwd,
            created_at=format_instant(self.created_at),
            pending_interaction_count=self.permission + self.question,
            turn_error=self.turn_error,
        )
