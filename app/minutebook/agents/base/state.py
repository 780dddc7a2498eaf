"""What a reader keeps between syncs.

It is stored with the file's checkpoint, so a field may be added but never renamed. An agent subclasses one
of these two for the fields that only it needs.
"""

from bisect import bisect_right
from typing import NamedTuple

from msgspec import Struct

from minutebook.common.values import TitleRank, storable
from minutebook.messages import Title
from minutebook.protocol import Outcome


class TurnEnd(NamedTuple):
    at: int
    outcome: Outcome
    turn_id: str | None
    started_at: int | None


class State(Struct, omit_defaults=True):
    # Counts by record type, so that `doctor` can show a change of format.
    unknown_types: dict[str, int] = {}
    # Set if it looks like a conversation and nothing in it is understood: the minute in which that began.
    not_understood_since: int | None = None
    # By id, the conversations in it whose records have no times, each with the minutes that it may span.
    timeless: dict[str, tuple[int, int]] = {}


class Thread(State):
    """One conversation: a session's main one, or a subagent's. Most files hold exactly one."""

    # The session that gets the minutes, which for a subagent is its parent.
    session_id: str | None = None
    subagent: bool = False
    # The thread's own id, where its subagents name it by that.
    thread_id: str | None = None
    lineage: str | None = None
    parent_session_id: str | None = None
    # The thread that its requests' ids come from. A fork may have copies of that one's, with other times.
    origin_id: str | None = None
    # For an agent that can also run inside an editor.
    in_terminal: bool = False
    source_type: str | None = None
    source_id: str | None = None
    first_cwd: str | None = None
    cwd: str | None = None
    branch: str | None = None
    recorded_project: str | None = None
    first_work_at: int | None = None
    # Held only until there is a session to give it to.
    title: Title | None = None
    # When the present unattended run began, and the start and end of each earlier one.
    unattended_since: int | None = None
    unattended: list[tuple[int, int]] = []
    # Set during a headless run. It was also set between the first and second of these instants, and so on.
    scripted: bool = False
    scripted_changes: list[int] = []
    # While a turn is open, the time of its latest record. `Tally` keeps this and the next two.
    silent_since: int | None = None
    # Silent minutes of this turn that count as running if an answer follows.
    unsettled_silence: list[int] = []
    # A slash command, which is an act if a turn follows.
    command_at: int | None = None
    # The latest turn. While it is known to be under way, also when it began and when it last showed life.
    turn_id: str | None = None
    turn_span: tuple[int, int] | None = None
    # No hook may have told of it, and a restarted server doesn't read its record again.
    last_end: TurnEnd | None = None

    def is_unattended_at(self, instant: int) -> bool:
        if self.unattended_since is not None and instant >= self.unattended_since:
            return True
        return any(start <= instant < end for start, end in self.unattended)

    def set_scripted(self, scripted: bool, instant: int) -> None:
        """Record that a headless run begins or ends, for an agent whose subagents' records don't say."""
        if scripted != self.scripted:
            self.scripted = scripted
            self.scripted_changes.append(instant)

    def is_scripted_at(self, instant: int) -> bool:
        return bisect_right(self.scripted_changes, instant) % 2 == 1

    def move_to(self, cwd: str | None, branch: str | None) -> None:
        if cwd:
            self.cwd = cwd
            self.first_cwd = self.first_cwd or cwd
        if branch is not None:
            self.branch = branch

    def offer_title(self, text: str | None, rank: TitleRank) -> None:
        if text and (self.title is None or rank >= self.title.rank):
            self.title = Title(storable(text), rank)
