"""What the agents' hooks mean."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from msgspec import Struct

from minutebook.clock import parse_instant
from minutebook.protocol import Outcome
from minutebook.signals import Instant, Kind, Signal
from minutebook.values import Name, Text

Meaning = tuple[Kind, Outcome]

OPEN: Meaning = "open", "completed"
START: Meaning = "start", "completed"
TOOL: Meaning = "tool", "completed"
WAIT: Meaning = "permission", "completed"
DONE: Meaning = "end", "completed"
FAILED: Meaning = "end", "error"
INTERRUPTED: Meaning = "end", "cancelled"
IDLE: Meaning = "idle", "cancelled"
CLOSE: Meaning = "close", "completed"


class HookEvent(Struct):
    """The fields of a hook's payload that state depends on, and who sent it when."""

    session_id: str
    hook_event_name: Text
    cwd: str | None = None
    transcript_path: str | None = None
    prompt_id: Text | None = None
    turn_id: Text | None = None
    agent_id: Text | None = None
    tool_name: Text | None = None
    notification_type: Text | None = None
    timestamp: Text | None = None
    prompt_is_empty: bool = False
    sent_at: Instant | None = None
    machine: Name | None = None
    person: Name | None = None


@dataclass(frozen=True)
class Hooks:
    """`meanings` is by event, or by `Notification/TYPE`. Those events are the ones that get installed."""

    settings_file: str
    meanings: Mapping[str, Meaning]
    timeout: int = 5
    question_tool: str | None = None
    # What the user must do before the agent runs a new hook.
    approval: str = "Sessions that are open now may need a restart."
    has_false_starts: bool = False

    @property
    def events(self) -> list[str]:
        return list(dict.fromkeys(name.partition("/")[0] for name in self.meanings))

    def signal(self, agent: str, event: HookEvent, cwd: str | None, now: int) -> Signal | None:
        name = event.hook_event_name
        meaning = self.meanings.get(f"{name}/{event.notification_type}") or self.meanings.get(name)
        if self.has_false_starts and event.transcript_path == "":
            return None
        if self.has_false_starts and meaning == START and event.prompt_is_empty:
            meaning = TOOL
        if meaning is None or (event.agent_id and meaning[0] in ("end", "idle", "close")):
            return None
        kind, outcome = meaning
        if meaning == WAIT and event.tool_name and event.tool_name == self.question_tool:
            kind = "question"
        at = event.sent_at or now
        # The agent's own time, where it gives one, is the same however often the event arrives.
        with suppress(ValueError):
            at = parse_instant(event.timestamp or "")
        turn_id = None if event.agent_id else event.prompt_id or event.turn_id or None
        subagent, tool = event.agent_id or None, event.tool_name or None
        return Signal(event.session_id, agent, kind, at, turn_id, cwd, outcome, subagent, tool)
