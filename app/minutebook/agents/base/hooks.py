"""What the agents' hooks mean."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from minutebook.common.clock import parse_instant
from minutebook.common.shells import Shell
from minutebook.common.values import MAX_PATH, Name, Text, storable_or_none
from minutebook.messages import EpochMs, Kind, Signal
from minutebook.protocol import Outcome

Meaning = tuple[Kind, Outcome]

OPEN: Meaning = "open", "completed"
START: Meaning = "start", "completed"
TOOL: Meaning = "tool", "completed"
PERMISSION: Meaning = "permission", "completed"
ASK: Meaning = "question", "completed"
DONE: Meaning = "end", "completed"
FAILED: Meaning = "end", "error"
INTERRUPTED: Meaning = "end", "cancelled"
IDLE: Meaning = "idle", "cancelled"
CLOSE: Meaning = "close", "completed"


class HookEvent(Struct):
    """The fields of a hook's payload that state depends on, and who sent it when."""

    session_id: str
    hook_event_name: Text
    """The event, as the agent names it."""
    cwd: str | None = None
    transcript_path: str | None = None
    """The session's transcript."""
    prompt_id: Text | None = None
    """The turn, as Claude Code names it."""
    turn_id: Text | None = None
    """The turn, as Codex names it."""
    agent_id: Text | None = None
    """The subagent that it is about."""
    tool_name: Text | None = None
    """The tool that it is about."""
    notification_type: Text | None = None
    """The kind of a `Notification` event."""
    timestamp: Text | None = None
    """When it happened, if the agent says."""
    prompt_is_empty: bool = False
    """Whether the prompt had no text. The text itself is never sent."""
    confirmation_type: Text | None = None
    """Gemini's word for the kind of tool that awaits approval."""
    has_background_subagent: bool = False
    """Whether a subagent works on after the turn."""
    sent_at: EpochMs | None = None
    """When the hook ran, in milliseconds since 1970."""
    machine: Name | None = None
    person: Name | None = None


@dataclass(frozen=True)
class Hooks:
    """An agent's hooks. `meanings` is by event, or by `Notification/TYPE`, and those events get installed."""

    settings_file: str
    meanings: Mapping[str, Meaning]
    # Where `settings_file` is, if not in the agent's main root.
    settings_folder: Callable[[], Path] | None = None
    # Set if that file is Minutebook's alone. It gives the file's text for the hook's command.
    whole_file: Callable[[str], str] | None = None
    # Set if an event lists its hooks with no groups around them. It is the `version` that the file must have.
    flat_version: int | None = None
    # Whether that file takes a `statusLine`, for `minutebook statusline`.
    takes_status_line: bool = False
    # The shell that runs them on Windows. If it `takes_shell`, that is so only when a hook's `shell` says it.
    windows_shell: Shell = "powershell"
    takes_shell: bool = False
    timeout: int = 5
    question_tool: str | None = None
    # Whether an event tells that a tool was approved. If not, only that tool's end does.
    reports_approval: bool = False
    # Tools that end as soon as they are approved, and those that run as a child of the agent.
    instant_tools: tuple[str, ...] = ()
    shell_tools: tuple[str, ...] = ()
    # The argument of a process that serves many terminals, and the variable that tells whose its child is.
    daemon_argument: str | None = None
    session_variable: str | None = None
    # What the user must do before the agent runs a new hook.
    approval: str = "Sessions that are open now may need a restart."
    # Whether it submits empty prompts, and reports sessions that have no transcript.
    has_false_starts: bool = False
    # Whether a subagent's events come under its own id, which is no session of ours.
    subagents_have_sessions: bool = False
    # Matches the transcripts' paths of other programs that run its hooks too.
    others_transcripts: re.Pattern[str] | None = None

    @property
    def events(self) -> list[str]:
        names = [name.partition("/")[0] for name in self.meanings]
        return list(dict.fromkeys(names))

    def signal(self, agent: str, event: HookEvent, now: int) -> Signal | None:
        """The event as a signal, or None if it says nothing of the session's state."""
        meaning = self._meaning(event)
        if meaning is None:
            return None
        kind, outcome = meaning
        if event.agent_id and kind in ("end", "idle", "close"):
            return None  # a subagent's end is not its session's
        turn_id = None if event.agent_id else event.prompt_id or event.turn_id
        return Signal(
            session_id=event.session_id,
            agent=agent,
            kind=kind,
            at=_happened_at(event, now),
            turn_id=turn_id or None,
            cwd=storable_or_none(event.cwd, MAX_PATH),
            outcome=outcome,
            subagent=event.agent_id or None,
            tool=event.tool_name or None,
            misses_approval=kind == "permission" and not self._shows_approval(event),
            leaves_work=kind == "end" and event.has_background_subagent,
        )

    def asks_for_shell(self, event: HookEvent) -> bool:
        tool = event.tool_name or event.confirmation_type
        return self._meaning(event) == PERMISSION and tool in self.shell_tools

    def _shows_approval(self, event: HookEvent) -> bool:
        return self.reports_approval or (event.tool_name or event.confirmation_type) in self.instant_tools

    def _meaning(self, event: HookEvent) -> Meaning | None:
        name = event.hook_event_name
        meaning = self.meanings.get(f"{name}/{event.notification_type}") or self.meanings.get(name)
        if self.subagents_have_sessions and event.agent_id == event.session_id:
            return None
        if self.others_transcripts and self.others_transcripts.search(event.transcript_path or ""):
            return None
        if self.has_false_starts and event.transcript_path == "":
            return None
        if self.has_false_starts and meaning == START and event.prompt_is_empty:
            return TOOL
        if meaning == PERMISSION and event.tool_name and event.tool_name == self.question_tool:
            return ASK
        return meaning


def _happened_at(event: HookEvent, now: int) -> int:
    # The agent's own time, where it gives one, is the same however often the event arrives.
    with suppress(ValueError):
        return parse_instant(event.timestamp or "")
    return event.sent_at or now
