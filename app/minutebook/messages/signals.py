"""What hooks, transcripts and status files say of a live session, in one vocabulary for all agents."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from minutebook.common.values import Name, PathText, ShortName
from minutebook.protocol import Outcome

EpochMs = Annotated[int, Meta(ge=0, le=2**47)]

Kind = Literal[
    "open",  # the agent has the session open
    "start",  # a turn began, or goes on
    "busy",  # the agent says that it is working, which also means that it isn't waiting
    "tool",  # a tool ran, so whoever called it isn't waiting
    "permission",
    "question",
    "end",  # a turn ended
    "idle",  # the agent says that no turn is running
    "close",  # the session is over; cleanly if the outcome is "completed"
]


class Signal(Struct, omit_defaults=True, gc=False):
    """One piece of news about a live session.

    `at` is by the clock of the agent's machine. Without a `cwd`, a signal never makes a session live.
    """

    session_id: Name
    agent: ShortName
    kind: Kind
    at: EpochMs
    turn_id: Name | None = None
    cwd: PathText | None = None
    outcome: Outcome = "completed"
    subagent: Name | None = None
    tool: Name | None = None
    # When this state began, if that was before `at`.
    since: EpochMs | None = None
    # On a wait for permission: this source won't see the approval, but only the tool's end.
    misses_approval: bool = False
    # On a turn's end: a subagent works on in the background.
    leaves_work: bool = False


class KnownSession(Struct):
    """All that the hooks last said of a session, oldest first. It is sent again and again."""

    signals: Annotated[list[Signal], Meta(min_length=1)]
    # Whether its process was just seen.
    is_alive: bool = False
