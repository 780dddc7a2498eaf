"""One live session. Every transition of its prompts, waits and watermark is in this file."""

from dataclasses import dataclass, field

from msgspec.structs import astuple

from minutebook.clock import HOUR, format_instant
from minutebook.errors import Unavailable
from minutebook.live.events import EventLog
from minutebook.live.workspaces import Workspace
from minutebook.protocol import LiveSession, Outcome, PromptResult, PromptState, Status, TurnError
from minutebook.values import UNKNOWN

MAX_QUEUED = 100
REMEMBERED = 256
WAITING_EXPIRY = 12 * HOUR

_FAILED = TurnError("The turn failed.", "turn_failed")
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


@dataclass(eq=False)
class Entry:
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
    # Counts terminals and changes of a wait: what a long poll wakes for.
    turns_and_waits: int = 0
    events: EventLog = field(default_factory=EventLog)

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
            self.running, self.turn_error = prompt_id, None
        elif prompt_id not in self.unfinished and len(self.unfinished) - bool(self.running) >= MAX_QUEUED:
            raise Unavailable(f"This session already has {MAX_QUEUED} queued prompts.", "prompt_queue_full")
        if self.unfinished.get(prompt_id) is None or (starts and deadline is not None):
            self.unfinished[prompt_id] = deadline

    def finish(self, prompt_id: str, outcome: Outcome, now: int, error: TurnError = _FAILED) -> bool:
        """Publish a prompt's terminal, once. Whoever sees the event reads the new watermark."""
        was_running = prompt_id == self.running
        if prompt_id in self.finished:
            return False
        self.remember(prompt_id, outcome)
        self.unfinished.pop(prompt_id, None)
        if was_running:
            # The clock may stand still or run back; the watermark only rises.
            self.watermark = max(now, (self.created_at if self.watermark is None else self.watermark) + 1)
            self.updated_at = format_instant(self.watermark)
            self.running, self.permission, self.question = None, False, False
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

    def rename_running(self, prompt_id: str) -> None:
        self.unfinished[prompt_id] = self.unfinished.pop(self.running or "")
        self.running = prompt_id

    def remember(self, prompt_id: str, outcome: Outcome) -> None:
        self.finished[prompt_id] = outcome
        if len(self.finished) > REMEMBERED:
            del self.finished[next(iter(self.finished))]

    def wait_for_user(self, permission: bool | None, question: bool | None) -> None:
        """None leaves a flag as it is."""
        before = self.permission, self.question
        self.permission = self.permission if permission is None else permission
        self.question = self.question if question is None else question
        self.turns_and_waits += before != (self.permission, self.question)

    def fail_overdue(self, now: int) -> None:
        for prompt_id, deadline in tuple(self.unfinished.items()):
            if deadline is not None and deadline <= now:
                self.finish(prompt_id, "error", now, _OVERDUE)

    def close(self, reason: str, now: int) -> None:
        for prompt_id in sorted(self.unfinished, key=lambda each: each != self.running):
            self.finish(prompt_id, "cancelled", now)
        closed_by = "client" if reason == "client_close" else "server"
        self.events.publish("session_closed", {"sessionId": self.id, "reason": reason, "closedBy": closed_by})

    def expires_at(self, silence: int) -> int:
        return self.last_seen_at + (
            max(WAITING_EXPIRY, silence) if self.permission or self.question else silence
        )

    def due_at(self, silence: int) -> int:
        return min(
            [self.expires_at(silence), *(each for each in self.unfinished.values() if each is not None)]
        )

    def row(self) -> LiveSession:
        active = self.running is not None
        return LiveSession(
            self.id, len(self.clients), active, self.permission, self.question, self.updated_at
        )

    def status(self) -> Status:
        return Status(
            *astuple(self.row()),
            workspace_cwd=self.workspace.cwd,
            created_at=format_instant(self.created_at),
            pending_interaction_count=self.permission + self.question,
            has_turn_error=self.turn_error is not None,
            turn_error=self.turn_error,
        )
